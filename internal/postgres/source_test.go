package postgres

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/pgtest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/wwtest"
)

func TestASource(t *testing.T) {
	server := pgtest.Start(t, "wal_level=logical", "max_replication_slots=50", "max_wal_senders=50",
		"logical_decoding_work_mem=64kB")
	bed := wwtest.Start(t)
	maxRecordBytes = 1 << 20
	t.Cleanup(func() { maxRecordBytes = api.MaxRecordBytes })
	// This one has the server to itself, since the others wait until it has returned.
	t.Run("outlasts a crash of PostgreSQL", func(t *testing.T) { outlastsACrash(newWorld(t, server, bed)) })
	for name, story := range map[string]func(*world){
		"writes every type as row_to_json does": writesEveryType,
		"writes each change once through kills": writesEachChangeOnce,
		"hands a copy over to the stream":       handsOver,
		"finishes a copy that was cut short":    finishesACopy,
		"keeps large unchanged values":          keepsLargeValues,
		"follows changes of definition":         followsAlter,
		"follows partitions":                    followsPartitions,
		"takes up and leaves out tables":        changesTables,
		"confirms only what is acknowledged":    confirmsWhatIsAcknowledged,
		"is fenced by a second instance":        isFenced,
		"stops when its slot or Feed is lost":   stopsAtLosses,
		"minds records that have expired":       mindsExpiry,
		"refuses what it cannot follow":         refuses,
		"needs few rights":                      needsFewRights,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(newWorld(t, server, bed))
		})
	}
}

const orders = "CREATE TABLE orders (id int PRIMARY KEY, n int); INSERT INTO orders VALUES (1, 0), (2, 0)"

// large is text that PostgreSQL keeps out of line, since it does not compress.
const large = "(SELECT string_agg(md5(random()::text), ' ') FROM generate_series(1, 400))"

func (w *world) follow(tables ...string) *instance {
	w.Helper()
	running := w.start(w.config(tables...))
	w.settle(running)
	return running
}

func outlastsACrash(w *world) {
	w.sql(orders)
	running := w.follow("orders")
	w.sql("UPDATE orders SET n = 1 WHERE id = 1")
	w.settle(running)
	w.sql("UPDATE orders SET n = 2 WHERE id = 1")
	w.server.Restart() // which takes the slot back to an earlier position
	w.connect()
	w.sql("UPDATE orders SET n = 3 WHERE id = 1")
	w.settle(running)
	want := []string{`{"id":1,"n":0}`, `{"id":1,"n":1}`, `{"id":1,"n":2}`, `{"id":1,"n":3}`}
	require.Equal(w, want, w.history("orders")["1"])
}

func writesEveryType(w *world) {
	const table = `"Odd One"."All; Types"`
	script, err := os.ReadFile("testdata/types.sql")
	require.NoError(w, err)
	w.sql(string(script))
	for _, setting := range []string{"datestyle = 'SQL, DMY'", "timezone = 'Asia/Tokyo'", "extra_float_digits = -3"} {
		w.sql("ALTER DATABASE " + w.name + " SET " + setting)
	}
	running := w.follow(table)
	w.awaitEqual(running, "all_types", table)
	w.sql("UPDATE " + table + " SET price = price + 1")
	w.awaitEqual(running, "all_types", table)
	w.requireStreamed("all_types", 3)
}

func writesEachChangeOnce(w *world) {
	w.sql(orders, `CREATE TABLE lines (item text, "order" int, n int, PRIMARY KEY ("order", item))`)
	running := w.follow("orders", "lines")
	w.wcl("SPLIT FEED $.orders")
	running.kill()

	forgetful := w.config("orders", "lines")
	forgetful.Interval = time.Hour // so each run starts from the same position
	const bulk = 3 * maxQueuedChanges
	w.sql(
		"UPDATE orders SET n = 1 WHERE id = 1; INSERT INTO lines VALUES ('a/b', 1, 0), ('kayak', 1, 0)",
		"BEGIN; DELETE FROM orders; ROLLBACK",
		"UPDATE lines SET item = 'canoe' WHERE item = 'kayak'; DELETE FROM orders WHERE id = 2",
		fmt.Sprintf("INSERT INTO orders SELECT i, 0 FROM generate_series(10, %d) i; TRUNCATE orders; "+
			"INSERT INTO orders VALUES (1, 2)", 9+bulk),
	)
	for _, least := range []int{4, bulk, bulk + 100, 2*bulk + 6} {
		running = w.start(forgetful)
		w.awaitRecords(running, "orders", least)
		running.kill()
	}
	w.follow("orders", "lines")

	history := w.history("orders")
	require.Equal(w, []string{`{"id":1,"n":0}`, `{"id":1,"n":1}`, `-{"id":1}`, `{"id":1,"n":2}`}, history["1"])
	require.Equal(w, []string{`{"id":2,"n":0}`, `-{"id":2}`}, history["2"])
	for id := 10; id < 10+bulk; id++ {
		want := []string{fmt.Sprintf(`{"id":%d,"n":0}`, id), fmt.Sprintf(`-{"id":%d}`, id)}
		require.Equal(w, want, history[fmt.Sprint(id)])
	}
	require.Equal(w, map[string][]string{
		`1/"a/b"`: {`{"item":"a/b","order":1,"n":0}`},
		"1/kayak": {`{"item":"kayak","order":1,"n":0}`, `-{"order":1,"item":"kayak"}`},
		"1/canoe": {`{"item":"canoe","order":1,"n":0}`},
	}, w.history("lines"))
}

// A counter rises all through the first copy, and through one after an ALTER.
func handsOver(w *world) {
	w.sql(orders)
	running := w.start(w.config("orders"))
	countUntil := func(copied string) {
		w.until(running, func() error {
			for range 20 {
				w.sql("UPDATE orders SET n = n + 1 WHERE id = 1")
			}
			if !strings.Contains(strings.Join(w.history("orders")["2"], ""), copied) {
				return errors.New("not copied")
			}
			return nil
		})
	}
	countUntil(`"id":2`)
	w.sql("ALTER TABLE orders ADD city text DEFAULT 'Oslo'; UPDATE orders SET n = n + 1 WHERE id = 1")
	countUntil("Oslo")
	w.awaitEqual(running, "orders", "orders")
	first := 0
	for i, payload := range w.history("orders")["1"] {
		var n int
		_, err := fmt.Sscanf(payload, `{"id":1,"n":%d`, &n)
		require.NoError(w, err)
		if i == 0 {
			first = n
		}
		require.Equal(w, first+i, n)
	}
}

func finishesACopy(w *world) {
	w.sql("CREATE TABLE docs (id int PRIMARY KEY, body text)",
		"INSERT INTO docs SELECT i, 'small' FROM generate_series(1, 1000) i",
		fmt.Sprintf("INSERT INTO docs VALUES (1001, repeat('x', %d)), (1002, 'last')", maxRecordBytes))
	require.ErrorContains(w, w.start(w.config("docs")).wait(), `"1001" is over the limit of`)
	require.Contains(w, w.history("docs"), "1")

	w.sql("DELETE FROM docs WHERE id = 1", "UPDATE docs SET body = body || '!' WHERE id IN (2, 1001)",
		"UPDATE docs SET body = 'shrunk' WHERE id = 1001")
	w.awaitEqual(w.follow("docs"), "docs", "docs")
	for key, versions := range w.history("docs") {
		if key == "1" || key == "2" {
			require.Len(w, versions, 2, key)
		} else {
			require.Len(w, versions, 1, key)
		}
	}
}

func keepsLargeValues(w *world) {
	w.sql(`CREATE TABLE docs (id int PRIMARY KEY, n int, body text, meta jsonb,
		digest text GENERATED ALWAYS AS (md5(body) || n) STORED)`,
		"INSERT INTO docs VALUES (1, 0, "+large+", to_jsonb(ARRAY["+large+"]))")
	w.follow("docs").kill()
	var want []string
	for _, set := range []string{"n = 1", "body = " + large, "n = 2", "id = 2", "n = 3", "meta = NULL", "n = 4"} {
		w.sql("UPDATE docs SET " + set)
		if set == "id = 2" {
			want = append(want, `{"id":1}`)
		}
		want = append(want, w.ask("SELECT row_to_json(docs) FROM docs"))
	}
	running := w.follow("docs") // when the table no longer has the earlier values
	var got []string
	for _, r := range w.records("docs")[1:] {
		got = append(got, string(r.Payload))
	}
	require.Equal(w, want, got)
	require.Equal(w, "d", w.ask("SELECT relreplident FROM pg_class WHERE relname = 'docs'"))

	// A run that repeats another's work finds later records of the key than the one it needs.
	f := &feed{Name: w.name + ".docs", client: w.bed.Client}
	second := w.records("docs")[2]
	previous, err := f.search(w.Context(), []byte("1"), int64(second.Sequence))
	require.NoError(w, err)
	require.Equal(w, want[0], string(previous))

	w.sql("ALTER TABLE docs REPLICA IDENTITY FULL", "UPDATE docs SET n = 5", "UPDATE docs SET id = 3")
	w.awaitEqual(running, "docs", "docs")
	w.requireStreamed("docs", 1)
}

func followsAlter(w *world) {
	w.sql(orders, "CREATE TYPE mood AS ENUM ('sad')")
	running := w.follow("orders")
	for _, script := range []string{
		"ALTER TABLE orders ADD mood mood DEFAULT 'sad'",
		"UPDATE orders SET n = 7; ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'",
		"ALTER TABLE orders ALTER n TYPE int USING n + 1",
		"ALTER TABLE orders DROP mood; ALTER TABLE orders RENAME id TO number; DELETE FROM orders WHERE number = 1",
		"DROP TABLE orders; CREATE TABLE orders (id int PRIMARY KEY, n int); INSERT INTO orders VALUES (3, 3)",
	} {
		w.sql(script)
		w.awaitEqual(running, "orders", "orders")
	}
	w.settle(running)
	running.kill()

	w.sql("ALTER TABLE orders ADD a int", "UPDATE orders SET a = 1", "ALTER TABLE orders DROP a")
	running = w.follow("orders")
	require.Equal(w, []string{`{"id":3,"n":3}`, `{"id":3,"n":3,"a":1}`, `{"id":3,"n":3}`}, w.history("orders")["3"])

	w.sql("ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id, n)")
	require.ErrorContains(w, running.wait(), "has other columns than before")
	before := len(w.records("orders"))
	running = w.recopy("orders")
	w.awaitRecords(running, "orders", before+2)
	w.awaitEqual(running, "orders", "orders")
	require.Contains(w, w.history("orders"), "3/3")
}

func (w *world) recopy(tables ...string) *instance {
	config := w.config(tables...)
	config.Recopy = true
	return w.start(config)
}

func followsPartitions(w *world) {
	w.sql(`CREATE TABLE events (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF events FOR VALUES FROM (0) TO (10);
		CREATE TABLE high (note text, id int PRIMARY KEY);
		ALTER TABLE events ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
		CREATE TABLE later (LIKE events); INSERT INTO later VALUES (21, 'attached');
		INSERT INTO events VALUES (1, 'a'), (2, 'b'), (11, 'c')`)
	require.ErrorContains(w, w.start(w.config("events", "low")).wait(), "public.low is a partition of public.events")
	running := w.follow("events")
	w.sql("UPDATE events SET id = 12 WHERE id = 2", "UPDATE high SET note = "+large, "UPDATE high SET id = id + 5")
	w.awaitEqual(running, "events", "events")
	w.requireStreamed("events", 3)
	for _, script := range []string{
		"TRUNCATE low",
		"ALTER TABLE events ATTACH PARTITION later FOR VALUES FROM (20) TO (30)",
		"ALTER TABLE events DETACH PARTITION high",
	} {
		w.sql(script)
		w.awaitEqual(running, "events", "events")
	}
}

func changesTables(w *world) {
	w.sql(orders, "CREATE TABLE stock (LIKE orders INCLUDING ALL); INSERT INTO stock TABLE orders")
	w.follow("orders").kill()
	w.sql("UPDATE orders SET n = 1", "UPDATE stock SET n = 1")
	running := w.start(w.config("orders", "stock"))
	w.awaitEqual(running, "stock", "stock")
	w.settle(running)
	running.kill()
	require.Len(w, w.records("orders"), 4)
	require.Len(w, w.records("stock"), 2)

	w.sql("DELETE FROM orders WHERE id = 1")
	w.follow("stock").kill()
	w.awaitEqual(w.start(w.config("orders", "stock")), "orders", "orders")
	require.Len(w, w.records("orders"), 5)
}

func confirmsWhatIsAcknowledged(w *world) {
	w.sql(orders)
	running := w.follow("orders")
	w.sql("CREATE TABLE other AS SELECT generate_series(1, 1000)")
	w.settle(running) // though the table is idle

	running.kill()
	w.wcl("SET SCHEMA ON FEED $.orders VALUE JSONSCHEMA DEFINITION '{\"required\":[\"x\"]}' ENFORCED")
	w.sql("UPDATE orders SET n = 1")
	end := w.ask("pg_current_wal_flush_lsn()")
	require.ErrorIs(w, w.start(w.config("orders")).wait(), api.SchemaViolation)
	require.False(w, w.hasConfirmed(end))
	w.wcl("DROP SCHEMA ON FEED $.orders")
	w.follow("orders")
	require.Len(w, w.records("orders"), 4)
	w.requireStreamed("orders", 2)
}

func isFenced(w *world) {
	w.sql(orders)
	first := w.follow("orders")
	require.ErrorContains(w, w.start(w.config("ordres")).wait(), "there is no table ordres")
	elsewhere := w.config("orders")
	elsewhere.Domain, elsewhere.Name = w.name+"b", w.name
	require.ErrorContains(w, w.start(elsewhere).wait(), "in use for another Domain")
	w.sql("UPDATE orders SET n = 1")
	w.settle(first)

	second := w.start(w.config("orders"))
	w.sql("UPDATE orders SET n = 2")
	require.ErrorIs(w, first.wait(), ErrFenced)
	w.sql("UPDATE orders SET n = 3")
	w.settle(second)
	require.Len(w, w.records("orders"), 8)
}

func stopsAtLosses(w *world) {
	w.sql(orders)
	running := w.follow("orders")
	w.wcl("DROP FEED $.orders; CREATE FEED $.orders")
	require.ErrorContains(w, running.wait(), "was dropped or renamed; run the source again")
	running = w.start(w.config("orders"))
	w.awaitEqual(running, "orders", "orders")
	w.settle(running)
	running.kill()

	require.Eventually(w, func() bool {
		_, err := w.conn.Exec(w.Context(), "SELECT pg_drop_replication_slot($1)", "whitewater_"+w.name)
		return err == nil
	}, patience, 10*time.Millisecond)
	w.sql("DELETE FROM orders WHERE id = 1")
	require.ErrorContains(w, w.start(w.config("orders")).wait(), "is gone, so changes may have been missed")
	w.awaitEqual(w.recopy("orders"), "orders", "orders")
	require.Len(w, w.records("orders"), 3)
}

func mindsExpiry(w *world) {
	w.sql("CREATE TABLE docs (id int PRIMARY KEY, n int, body text); INSERT INTO docs VALUES (1, 0, " + large + ")")
	running := w.follow("docs")
	w.wcl("SET HISTORY POLICY ON FEED $.docs EXPIRE AFTER 1ms")
	w.until(running, func() error {
		if len(w.records("docs")) > 0 {
			return errors.New("not expired")
		}
		return nil
	})
	w.wcl("DROP HISTORY POLICY ON FEED $.docs")
	w.sql("UPDATE docs SET n = 1")
	w.awaitEqual(running, "docs", "docs")
	w.sql("TRUNCATE docs")
	require.ErrorContains(w, running.wait(), "rebuild the Feed's stores and Indexes with FORCE")
	w.awaitEqual(w.recopy("docs"), "docs", "docs")
}

func refuses(w *world) {
	for definition, want := range map[string]string{
		"TABLE t (id int)":                        "ADD PRIMARY KEY",
		"TABLE t (id int PRIMARY KEY DEFERRABLE)": "NOT DEFERRABLE",
		"UNLOGGED TABLE t (id int PRIMARY KEY)":   "SET LOGGED",
		"VIEW t AS SELECT 1":                      "is not a table",
		"TABLE t (id int PRIMARY KEY); ALTER TABLE t REPLICA IDENTITY NOTHING": "REPLICA IDENTITY DEFAULT",
		"TABLE t (a int, id int PRIMARY KEY GENERATED ALWAYS AS (a) STORED)":   "DROP EXPRESSION",
	} {
		w.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE " + definition)
		require.ErrorContains(w, w.start(w.config("t")).wait(), want)
	}
	w.sql(orders)
	w.wcl("CREATE DOMAIN $; CREATE FEED $.orders")
	theirs := api.FeedAppend{Feed: w.name + ".orders", Content: api.Content{Key: []byte("k"), Payload: []byte("mine")}}
	_, err := w.bed.Client.AppendToFeed(w.Context(), theirs)
	require.NoError(w, err)
	require.ErrorContains(w, w.start(w.config("orders")).wait(), "has records that this source did not write")
	require.Equal(w, "0", w.ask("SELECT count(*) FROM pg_publication"))
}

func needsFewRights(w *world) {
	w.sql(orders, "CREATE ROLE with_password; CREATE USER reader PASSWORD 'hunter2' IN ROLE with_password",
		"ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
	config := w.config("orders")
	config.URL = strings.Replace(w.url, "postgres@", "reader:hunter3@", 1)
	err := w.start(config).wait()
	require.ErrorContains(w, err, "PGPASSWORD")
	require.NotContains(w, err.Error(), "hunter")

	config.URL = strings.Replace(w.url, "postgres@", "reader:hunter2@", 1)
	for _, step := range [][2]string{
		{"needs REPLICATION", "ALTER USER reader REPLICATION"},
		{"GRANT SELECT ON public.orders", "GRANT SELECT ON orders TO reader"},
		{"BYPASSRLS", "ALTER USER reader BYPASSRLS"},
	} {
		require.ErrorContains(w, w.start(config).wait(), step[0])
		w.sql(step[1])
	}
	_, remedy, found := strings.Cut(w.start(config).wait().Error(), "a superuser run: ")
	require.True(w, found)
	w.sql(remedy)
	w.awaitEqual(w.start(config), "orders", "orders")
}

func TestAWrongWALLevelNamesTheRemedy(t *testing.T) {
	t.Parallel()
	source, err := New(Config{URL: pgtest.Start(t).URL, Tables: []string{"orders"}, Domain: "shop"})
	require.NoError(t, err)
	require.ErrorContains(t, source.Run(t.Context(), nil), "ALTER SYSTEM SET wal_level = logical")
}

func TestAMalformedURLIsNotRepeated(t *testing.T) {
	for _, url := range []string{
		"postgres://app:hunter2@db:port/shop", "postgres://app:hun@ter2@db/shop", "postgres://app:12/hunter2@db/shop",
		"postgres://app:hunter%2@db/shop", "postgres://db/shop?password=hunter2&sslmode=no", "app:hunter2@db",
		"host=db password=hun ter2",
	} {
		_, err := New(Config{URL: url, Tables: []string{"orders"}, Domain: "shop"})
		require.ErrorContains(t, err, "the URL is not of the form", url)
		require.NotContains(t, err.Error(), "ter2")
	}
}

func TestAURLCannotChangeHowValuesAreSpelled(t *testing.T) {
	config, err := parseURL("postgres://app@db/shop?TimeZone=Asia/Tokyo&DateStyle=German&search_path=sales")
	require.NoError(t, err)
	require.NotContains(t, config.RuntimeParams, "TimeZone")
	require.NotContains(t, config.RuntimeParams, "DateStyle")
	require.Subset(t, config.RuntimeParams, map[string]string{"timezone": "UTC", "search_path": "sales"})
}

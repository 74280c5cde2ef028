package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestAForwardPipeCopiesRecordsAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t,
		"CREATE SUBSCRIPTION @.s FROM @.in; CREATE PIPE @.p FROM SUBSCRIPTION @.s TO FEED @.out")
	d.put(t, d.name("@.in"), api.Content{Key: []byte("a"), Payload: []byte("1"), Metadata: map[string][]byte{"m": {0}}})
	d.catchUp("@.p")
	in := d.read("@.in")[0]
	out := d.read("@.out")[0]
	require.Equal(t, in.Key, out.Key)
	require.Equal(t, in.Payload, out.Payload)
	require.Equal(t, in.Metadata, out.Metadata)
	require.Equal(t, in.EventTime, out.EventTime)

	d.run("PAUSE PIPE @.p; PAUSE PIPE @.p")
	d.send("a", "2", "3")
	paused := d.await("@.p", func(now api.Pipe) bool { return now.State == api.PipeResting })
	require.Equal(t, []any{api.PipePaused, uint64(2), "1"}, []any{paused.Stage, *paused.Lag, payloads(d.read("@.out"))})
	d.move("@.p")
	d.run("RESUME PIPE @.p; RENAME PIPE @.p TO @.q")
	require.Equal(t, api.PipeCounts{Consumed: 3, Used: 3, Written: 3}, d.catchUp("@.q"))

	d.run("SEEK SUBSCRIPTION @.s TO BEGINNING")
	d.catchUp("@.q")
	demand := string(httpGet(t, d.endpoints[0]+api.RoutePipeDemand).body)
	require.Contains(t, demand, d.name(`{"pipe":"@.q","domain":"@","operation":"forward"`))

	d.run("DROP PIPE @.q")
	d.send("a", "4")
	d.run("CREATE PIPE @.q FROM SUBSCRIPTION @.s TO FEED @.out")
	d.catchUp("@.q")
	require.Equal(t, "1 2 3 1 2 3 4", payloads(d.read("@.out")))
}

func TestABadRecordIsCountedAndABlockedPipeSaysWhy(t *testing.T) {
	t.Parallel()
	d := oneRange(t).newDomain(t,
		`SET SCHEMA ON FEED @.out VALUE JSONSCHEMA DEFINITION '{"properties":{"n":{"maximum":10}}}' ENFORCED`)
	d.send("k", `{"n":9}`)
	d.run(`CREATE PIPE @.p FROM FEED @.in START AT NOW TO FEED @.out ` +
		`WHERE 'payload.n > 1' SELECT '{"n": payload.n, "k": key}'`)
	d.send("k", `{"n":1}`, `{"n":11}`, "not JSON", `{"n":2.5}`)
	counts := d.catchUp("@.p")
	require.Contains(t, counts.LastSkip, "not JSON")
	want := api.PipeCounts{
		Consumed: 4, Used: 1, Filtered: 1, Rejected: 2,
		Written: 1, Unreadable: 1, Refused: 1, Retryable: 2, LastSkip: counts.LastSkip,
	}
	require.Equal(t, want, counts)
	require.Equal(t, `{"n":2.5,"k":"k"}`, payloads(d.read("@.out")))

	d.run("SEAL FEED @.out")
	d.send("k", `{"n":3}`, `{"n":4}`)
	d.await("@.p", func(now api.Pipe) bool {
		return now.State == api.PipeBlocked && strings.Contains(now.Problem, "sealed") && *now.Lag == 2
	})
	d.run("DROP PIPE @.p; DROP FEED @.in")
}

func TestAReplayCarriesOutWhatTheJournalDecided(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "DEFINE STATESTORE @.rows KEYS mail")
	rows := d.textStore(d.name("@.rows"))
	_, err := rows.Put(t.Context(), "7", "Ann", client.Named("mail", api.TextValue("a@b")))
	require.NoError(t, err)
	d.send("k", `{"id":7,"mail":"a@b"}`, `{"id":8}`)
	// The entry is committed, and its match is written, but its miss cannot be.
	d.run("SEAL FEED @.bad; CREATE PIPE @.p FROM FEED @.in TO FEED @.out " +
		"ENRICH STATESTORE @.rows STRICT BY JSON id MISS QUARANTINE @.bad")
	blockedOnTheMiss := func(now api.Pipe) bool { return strings.Contains(now.Problem, d.name("@.bad")) }
	d.await("@.p", blockedOnTheMiss)
	_, err = rows.Put(t.Context(), "8", "Bo")
	require.NoError(t, err)
	d.move("@.p")
	d.await("@.p", blockedOnTheMiss)
	out := d.read("@.out")
	require.Len(t, out, 1, "a second lookup would have found the new row")
	want := map[string][]byte{
		"enrich.matched": []byte("true"),
		"enrich.seq":     []byte("1"),
		"enrich.payload": []byte("Ann"),
	}
	require.Equal(t, want, out[0].Metadata)

	d.run("DROP PIPE @.p; CREATE FEED @.named")
	plan := client.FromFeed(d.name("@.in")).
		Select(`string(row_raw)`).
		Enrich(rows.Name(), api.JSONField("mail"), d.name("@.named")).
		Named("mail").
		DropMisses()
	_, err = d.Pipe(d.name("@.p")).Define(t.Context(), plan)
	require.NoError(t, err)
	require.Equal(t, api.PipeCounts{Consumed: 2, Used: 1, Written: 1, Missed: 1}, d.catchUp("@.p"))
	require.Equal(t, `"Ann"`, payloads(d.read("@.named")))
}

func TestRevenuePerMinuteIsOneStatement(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "CREATE PIPE @.revenue FROM FEED @.in WINDOW 1m SUM JSON total")
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	d.sendAt(noon, `{"total":19.99}`)
	d.catchUp("@.revenue")
	d.move("@.revenue")
	d.sendAt(noon.Add(59*time.Second), `{"total":"0.02"}`)
	d.catchUp("@.revenue")
	windows := d.wwctl(t, "", "pipe", "windows", d.name("@.revenue")).ok(t)
	require.Regexp(t, `2020-01-01T12:00:00Z +2020-01-01T12:01:00Z +2 +20\.01`, windows)
	d.run("DROP PIPE @.revenue; DROP FEED @.in; DROP FEED @.out; DROP FEED @.bad; DROP DOMAIN @")
}

func TestAnIdleSourceClosesWindowsAndAFarFutureEventDoesNot(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "")
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	d.sendAt(noon, `{"n":4}`)
	d.sendAt(noon.AddDate(79, 0, 0), `{"n":1}`)
	d.run("CREATE PIPE @.p FROM FEED @.in WINDOW 100ms WATERMARK 100ms IDLE 500ms MAX JSON n EMIT TO FEED @.out;" +
		"CREATE PIPE @.patient FROM FEED @.in WINDOW 100ms WATERMARK 100ms IDLE 1h COUNT EMIT TO FEED @.bad")
	d.await("@.p", func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Written == 1 })
	require.Equal(t, "4", *decodeJSON[api.WindowResult](t, d.read("@.out")[0].Payload).Max)
	d.sendAt(noon, `{"n":5}`)
	require.Equal(t, api.PipeCounts{Consumed: 3, Used: 3, Written: 2, Future: 1}, d.catchUp("@.p"))
	revised := decodeJSON[api.WindowResult](t, d.read("@.out")[1].Payload)
	require.Equal(t, []any{"5", uint64(2), uint64(2)}, []any{*revised.Max, revised.Count, revised.Revision})
	require.Equal(t, api.PipeCounts{Consumed: 3, Used: 3, Future: 1}, d.catchUp("@.patient"))
}

func TestPipesOnOneSubscriptionDivideItsRecords(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "CREATE SUBSCRIPTION @.s FROM @.in DELIVERY DELAY 20ms;"+
		"CREATE PIPE @.a FROM SUBSCRIPTION @.s TO FEED @.out; CREATE PIPE @.b FROM SUBSCRIPTION @.s TO FEED @.out")
	sent := d.putNumbered(t, d.name("@.in"), 0, 40)
	d.catchUp("@.a")
	d.catchUp("@.b")
	require.ElementsMatch(t, sent, strings.Fields(payloads(d.read("@.out"))))
}

func TestAPipeOverADomainSkipsWhatItWrites(t *testing.T) {
	t.Parallel()
	d := oneRange(t).newDomain(t, "CREATE SUBSCRIPTION @.s FROM DOMAIN @; "+
		"CREATE PIPE @.p FROM SUBSCRIPTION @.s TO FEED @.out; CREATE FEED @.later")
	d.send("k", "1")
	d.put(t, d.name("@.later"), content("k", "2"))
	require.Equal(t, api.PipeCounts{Consumed: 2, Used: 2, Written: 2}, d.catchUp("@.p"))
}

// Packages expr and catalog test each cause. This checks that a refusal of each kind reaches the client.
func TestAWrongPipeIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	d := oneRange(t).newDomain(t, "CREATE PIPE @.p FROM FEED @.in TO FEED @.out")
	d.requireRefused("CREATE PIPE @.q FROM FEED @.in TO FEED @.out WHERE 'key +'", "WHERE is wrong")
	d.requireRefused("CREATE PIPE @.q FROM FEED @.in WINDOW 1m SLIDE 2m COUNT", "cannot slide")
	d.requireRefused("CREATE PIPE @.q FROM FEED @.out TO FEED @.in", "loop")
	d.requireRefused("MOVE PIPE COMPUTE @.p TO NODE nowhere", "node-1, node-2, node-3")

	other := d.newFeed(t)
	limited := testDomain{d.withRights(t, d.name("MANAGE ON NAMESPACE @.*")).testCluster, t, d.domain}
	limited.requireRefused("CREATE PIPE @.q FROM FEED @.in TO FEED "+other, "does not have write")
	limited.run("CREATE PIPE @.q FROM FEED @.in TO FEED @.bad")
}

func TestTheLargestRecordCanBePiped(t *testing.T) {
	d := oneRange(t).newDomain(t, "CREATE PIPE @.p FROM FEED @.in TO FEED @.out")
	producer := d.newProducer(t, client.ProducerConfig{Feed: d.name("@.in")})
	for _, size := range []int{1, api.MaxRecordBytes - 71, 1} {
		_, err := producer.Send(t.Context(), client.Message{Key: []byte("k"), Payload: make([]byte, size)})
		require.NoError(t, err)
	}
	_, err := producer.Flush(t.Context())
	require.NoError(t, err)
	require.Equal(t, api.PipeCounts{Consumed: 3, Used: 3, Written: 3}, d.catchUp("@.p"))
	// The journal has now been trimmed, and a successor still finds its place.
	d.move("@.p")
	d.send("k", "4")
	require.Equal(t, api.PipeCounts{Consumed: 4, Used: 4, Written: 4}, d.catchUp("@.p"))
	d.run("DROP PIPE @.p; DROP FEED @.in; DROP FEED @.out")
}

func TestWindowsCloseOverASealedFeedAndOverADomain(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "CREATE SUBSCRIPTION @.s FROM DOMAIN @; DEFINE STATESTORE @.panes KEYS pane, key")
	d.send("k", "1")
	d.put(t, d.name("@.bad"), content("l", "2"))
	d.run("SEAL FEED @.in; CREATE PIPE @.p FROM SUBSCRIPTION @.s TO STATESTORE @.panes " +
		"WINDOW 100ms MAX_LATE 1s BY KEY COUNT EMIT TO FEED @.out")
	d.await("@.p", func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Written == 2 })
	out := d.read("@.out")
	require.ElementsMatch(t, []string{"\x03k", "\x03l"}, []string{string(out[0].Key), string(out[1].Key)})
}

func TestWindowsOutliveTheTrimmingOfTheirJournal(t *testing.T) {
	t.Parallel()
	d := oneRange(t).newDomain(t,
		"CREATE PIPE @.p FROM FEED @.in WINDOW 1s WATERMARK 1s GRACE 1h IDLE 1h BY KEY COUNT EMIT TO FEED @.out")
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	d.sendAt(noon.Add(time.Minute), "")
	d.catchUp("@.p")
	// Each of these revises a window, and the results of so long a group fill the journal.
	producer := d.newProducer(t, client.ProducerConfig{Feed: d.name("@.in")})
	for range 1000 {
		_, err := producer.Send(t.Context(), client.Message{Key: make([]byte, api.MaxGroupBytes), EventTime: noon})
		require.NoError(t, err)
	}
	_, err := producer.Flush(t.Context())
	require.NoError(t, err)
	d.catchUp("@.p")
	d.sendAt(noon, "") // taken only once the journal has been trimmed
	d.catchUp("@.p")
	d.move("@.p")
	d.sendAt(noon.Add(time.Minute), "")
	d.sendAt(noon.Add(time.Hour), "")
	d.catchUp("@.p")
	last := d.fetchPage(t, api.Fetch{Feed: d.name("@.out"), Tail: true, Limit: 1}).Records[0]
	result := decodeJSON[api.WindowResult](t, last.Payload)
	require.Equal(t, []any{noon.Add(time.Minute), uint64(2)}, []any{result.Start.Time(), result.Count})
	d.run("DROP PIPE @.p; DROP FEED @.in; DROP FEED @.out")
}

func TestEnrichFindsRowsByTypedColumns(t *testing.T) {
	t.Parallel()
	d := oneRange(t).newDomain(t, "DEFINE STATESTORE @.rows COLUMNS id INTEGER, at TIMESTAMP PRIMARY KEY id KEYS at")
	row := api.RowOp{Kind: api.PutRow, Payload: []byte(`{"id":7,"at":"2026-01-31T08:00:00Z"}`)}
	must(d.Mutate(t.Context(), api.Mutate{Store: d.name("@.rows"), Ops: []api.RowOp{row}}))(t)
	d.send("k", `{"id":7}`, `{"id":"7"}`, `{"id":8}`, `{"id":"x"}`, `{"at":"2026-01-31T09:00:00+01:00"}`)
	d.run(`CREATE PIPE @.p FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.rows BY JSON id MISS DROP;
		CREATE PIPE @.q FROM FEED @.in TO FEED @.bad ENRICH STATESTORE @.rows NAMED at BY JSON at MISS DROP`)
	d.catchUp("@.p")
	require.Equal(t, `{"id":7} {"id":"7"}`, payloads(d.read("@.out")))
	d.catchUp("@.q")
	require.Equal(t, `{"at":"2026-01-31T09:00:00+01:00"}`, payloads(d.read("@.bad")))
}

func TestEnrichReadsAFieldAsTheTypeOfTheKeyThatItLooksUp(t *testing.T) {
	t.Parallel()
	d := oneRange(t).newDomain(t, `CREATE FEED @.people;
		DEFINE STATESTORE @.rows FROM FEED @.people KEYS id = JSON id, own = KEY, n = JSON text AS NUMBER;
		CREATE PIPE @.totals FROM FEED @.people BY id = JSON id COMPUTE n = COUNT`)
	d.put(t, d.name("@.people"), content("7", `{"id":7,"text":"7.0"}`))
	d.catchUp("@.totals")
	d.send("7", `{"n":7.0,"text":"7"}`)
	d.send("\xff", `{"n":7.5,"text":"seven"}`)
	lookups := []string{
		"@.rows BY JSON n", "@.rows NAMED id BY KEY", "@.rows NAMED own BY JSON n", "@.rows NAMED n BY JSON text",
		"@.totals BY JSON n", "@.totals BY KEY",
	}
	for i, lookup := range lookups {
		d.run(fmt.Sprintf("CREATE PIPE @.p%d FROM FEED @.in TO FEED @.out ENRICH STATESTORE %s MISS DROP", i, lookup))
	}
	for i, lookup := range lookups {
		want := api.PipeCounts{Consumed: 2, Used: 1, Written: 1, Missed: 1}
		require.Equal(t, want, d.catchUp(fmt.Sprint("@.p", i)), lookup)
	}
}

func TestEnrichWaitsForAStoreThatIsStillBuilding(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a large store")
	}
	t.Parallel()
	d := startCluster(t, nil).newDomain(t, "CREATE FEED @.many")
	producer := d.newProducer(t, client.ProducerConfig{Feed: d.name("@.many")})
	const rows = 400_000 // which take several times as long to build as a read waits
	for n := range rows + 1 {
		must(producer.Send(t.Context(), client.Message{Key: fmt.Append(nil, n)}))(t)
	}
	must(producer.Flush(t.Context()))(t)
	d.send(fmt.Sprint(rows), "the last row's")
	d.run("DEFINE STATESTORE @.rows FROM FEED @.many; " +
		"CREATE PIPE @.p FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.rows BY KEY MISS DROP")
	require.Equal(t, api.PipeCounts{Consumed: 1, Used: 1, Written: 1}, d.catchUp("@.p"))
}

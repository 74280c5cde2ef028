package integration

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

type textStore = client.Store[string, string]

func (tc testCluster) textStore(name string) textStore {
	return client.NewStore(tc.Client, name, codec.String(), codec.String())
}

// newStore defines a store in a Domain of its own.
func (tc testCluster) newStore(t *testing.T, definition string) textStore {
	t.Helper()
	domain := fmt.Sprint("d", names.Add(1))
	tc.wcl(t, "CREATE DOMAIN %[1]s; DEFINE STATESTORE %[1]s.rows %s", domain, definition)
	return tc.textStore(domain + ".rows")
}

// formatRows gives rows as "key=value key=value".
func formatRows(t *testing.T, rows iter.Seq2[client.Row[string, string], error]) string {
	t.Helper()
	var pairs []string
	for _, row := range collect(t, rows) {
		pairs = append(pairs, row.Key+"="+row.Value)
	}
	return strings.Join(pairs, " ")
}

func TestAManualStoreSpeaksTheProtocol(t *testing.T) {
	tc := oneRange(t)
	const (
		first  = `{"store":"$N","mutation_id":"6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03","op":`
		mutate = `{"store":"$N","mutation_id":"$ID","op":`
		ops    = `{"kind":"text","value":"ops"}`
		ann    = `{"kind":"put_row","key_base64":"YQ==","payload_base64":"QW5u",` +
			`"named":[{"name":"mail","values":[` + ops + `]}]}}`
		annRow = `{"key_base64":"YQ==","payload_base64":"QW5u",` +
			`"applied_seq":1,"applied_cursor":"00000000000000000001"}`
		invalid = `{"code":"request.invalid"}`
	)
	long := strings.Repeat("AAAA", 20<<10) + "AA=="
	tc.requireExchanges(t, tc.newStore(t, "KEYS team, mail UNIQUE").Name(),
		exchange{api.RouteStoreLookup, `{"store":"$N","key_base64":"YQ==","strict":true}`, 200,
			`{"found":false,"payload_base64":null,"applied_cursor":null,` +
				`"applied_seq":0,"committed_seq":0,"behind":false}`},
		exchange{api.RouteStoreIterate, `{"store":"$N"}`, 200, `{"rows":[],"next_key_base64":null,"pinned_seq":0}`},
		exchange{api.RouteStoreMutate, first + ann, 200,
			`{"sequence":1,"deduplicated":false,"mutation_id":"6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03"}`},
		exchange{api.RouteStoreMutate, first + ann, 200, `{"sequence":1,"deduplicated":true}`},
		exchange{api.RouteStoreMutate, first + `{"kind":"delete_row","key_base64":"YQ=="}}`,
			409, `{"code":"state_store.conflict"}`},
		exchange{api.RouteStoreMutate, mutate + strings.Replace(ann, "YQ==", "Yg==", 1),
			409, `{"code":"state_store.unique_collision"}`},
		exchange{api.RouteStoreMutate, mutate + `{"kind":"delete_row","key_base64":"eg=="}}`, 200, `{"sequence":2}`},
		exchange{api.RouteStoreMutate, mutate + `{"kind":"put_row","key_base64":"Yg==","payload":"Mw=="}}`, 400, `{}`},
		exchange{api.RouteStoreMutate, mutate + `{"kind":"put_row","key_base64":"Yg==","payload_base64":""}}`,
			200, `{"sequence":3}`},
		exchange{api.RouteStoreLookup, `{"store":"$N","key_base64":"Yg=="}`, 200,
			`{"found":true,"payload_base64":"","applied_cursor":"00000000000000000003",` +
				`"applied_seq":3,"committed_seq":3}`},
		exchange{api.RouteStoreGetBy, `{"store":"$N","named_key":"mail","values":[` + ops + `]}`,
			200, `{"rows":[` + annRow + `],"behind":false}`},
		exchange{api.RouteStoreGetBy,
			`{"store":"$N","named_key":"mail","values":[],"lower":{"value":` + ops + `},"limit":0}`,
			200, `{"rows":[` + annRow + `]}`},
		exchange{api.RouteStoreGetBy,
			`{"store":"$N","named_key":"mail","upper":{"value":` + ops + `,"inclusive":false}}`,
			200, `{"rows":[]}`},
		exchange{api.RouteStoreIterate, `{"store":"$N","limit":1}`,
			200, `{"rows":[` + annRow + `],"next_key_base64":"YQ==","next_after_key_base64":"YQ=="}`},
		exchange{api.RouteStoreIterate, `{"store":"$N","limit":1,"after_key_base64":"YQ=="}`,
			200, `{"next_key_base64":"Yg=="}`},
		exchange{api.RouteStoreIterate, `{"store":"$N","limit":5000,"after_key_base64":null}`,
			200, `{"next_key_base64":null,"pinned_seq":3}`},

		exchange{api.RouteStoreLookup, `{"store":"$N.x","key_base64":"YQ=="}`,
			400, `{"cause":"StateStore does not exist: $N.x"}`},
		exchange{api.RouteStoreLookup, `{"store":"$N","key_base64":""}`, 400, invalid},
		exchange{api.RouteStoreLookup, `{"store":"$N","key_base64":"!"}`, 400, invalid},
		exchange{api.RouteStoreLookup, `{"store":"$N","key_base64":"` + long + `"}`, 400, invalid},
		exchange{api.RouteStoreGetBy, `{"store":"$N","named_key":"nope","values":[` + ops + `]}`, 400, invalid},
		exchange{api.RouteStoreGetBy, `{"store":"$N","named_key":"mail"}`, 400, invalid},
		exchange{api.RouteStoreGetBy,
			`{"store":"$N","named_key":"mail","values":[` + ops + `],"lower":{"value":` + ops + `}}`,
			400, invalid},
		exchange{api.RouteStoreGetBy, `{"store":"$N","named_key":"mail","values":[` + ops + `],"after":"AAAAAAAA"}`,
			400, `{"code":"cursor.invalid"}`},
		exchange{api.RouteStoreGetBy,
			`{"store":"$N","named_key":"mail","lower":{"value":` + ops + `},"upper":{"value":{"kind":"null"}}}`,
			409, `{"code":"state_store.conflict"}`},
		exchange{api.RouteStoreMutate, mutate + strings.Replace(ann, "mail", "nope", 1), 400, invalid},
		exchange{api.RouteStoreMutate, `{"store":"$N","op":` + ann, 400, invalid},
		exchange{api.RouteStoreMutate, mutate + `{"kind":"put_row","key_base64":""}}`,
			413, `{"code":"state_store.too_large"}`},
		exchange{api.RouteStoreMutate, mutate + `{"kind":"delete_row","key_base64":"` + long + `"}}`,
			413, `{"code":"state_store.too_large"}`},
		exchange{api.RouteStoreSync, `{"store":"$N"}`, 400, `{}`},
		exchange{api.RouteStoreRebuild, `{"store":"$N","token":null}`, 400, `{}`},

		exchange{api.RouteStoreClear, `{"store":"$N","mutation_id":"$ID"}`, 200, `{"sequence":4}`},
		exchange{api.RouteStoreMutate, first + ann, 200, `{"sequence":1,"deduplicated":true}`},
		exchange{api.RouteStoreGetBy, `{"store":"$N","named_key":"mail","values":[` + ops + `]}`, 200, `{"rows":[]}`},
	)
}

func TestRowsKeepTheirStoreThroughARenameAndEndWithADrop(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	store := tc.newStore(t, "")
	must(store.Put(ctx, "k", "v"))(t)
	_, err := tc.Execute(ctx, "DEFINE STATESTORE "+store.Name())
	require.ErrorContains(t, err, "already exists")
	tc.wcl(t, "RENAME STATESTORE %[1]s TO %[1]s2", store.Name())
	renamed := tc.textStore(store.Name() + "2")
	require.Equal(t, "v", must(renamed.Get(ctx, "k"))(t))

	require.Contains(t, string(tc.wcl(t, "DROP STATESTORE %s", renamed.Name()).Results[0].Data), `"stage":"dropped"`)
	_, err = renamed.Get(ctx, "k")
	require.ErrorContains(t, err, "StateStore does not exist")
	tc.wcl(t, "DEFINE STATESTORE %s", renamed.Name())
	_, err = renamed.Get(ctx, "k")
	require.ErrorIs(t, err, client.ErrNoRow)
}

func TestAMutationIsAllOrNothing(t *testing.T) {
	ctx := t.Context()
	store := oneRange(t).newStore(t, "")
	first := must(store.Apply(ctx, store.PutOp("a", "1"), store.PutOp("b", "1", client.IfAbsent())))(t)
	require.EqualValues(t, 2, first)
	_, err := store.Apply(ctx, store.DeleteOp("a"), store.PutOp("b", "2", client.IfUnchangedSince(first-1)))
	require.ErrorIs(t, err, api.ConditionFailed)
	require.ErrorContains(t, err, "ops[1]")
	require.EqualValues(t, 3, must(store.Put(ctx, "b", "3", client.IfUnchangedSince(first)))(t))
	want := []*client.Row[string, string]{
		{Key: "b", Value: "3", Sequence: 3},
		nil,
		{Key: "a", Value: "1", Sequence: 1},
	}
	require.Equal(t, want,
		must(store.FindMany(ctx, "b", "x", "a"))(t))
	require.Equal(t, "none", must(store.GetOrDefault(ctx, "x", "none"))(t))
}

func TestTheLargestRowsCanBeWrittenAndPagedThrough(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	store := tc.newStore(t, "KEYS tag")
	payload := strings.Repeat("x", api.MaxRowBytes)
	tag := api.IntValue(1)
	_, err := store.Put(ctx, "k", payload+"x")
	require.ErrorIs(t, err, api.StoreTooLarge)
	for i := range 5 {
		key := fmt.Sprint(i, strings.Repeat("k", api.MaxRowKeyBytes-11))
		must(store.Put(ctx, key, payload, client.Named("tag", tag)))(t)
	}
	require.Len(t, collect(t, store.FindBy(ctx, "tag", tag)), 5)
	require.Len(t, must(tc.Iterate(ctx, api.Iterate{StoreRead: api.StoreRead{Store: store.Name()}}))(t).Rows, 1)
	byTag := api.GetBy{StoreRead: api.StoreRead{Store: store.Name()}, NamedKey: "tag", Values: []api.Value{tag}}
	_, err = tc.GetBy(ctx, byTag)
	require.ErrorContains(t, err, "lower the limit", "a caller that cannot page must not get a short answer")
	tc.wcl(t, "DROP STATESTORE %s", store.Name())
}

func TestAnUpserterKeepsOrderAndReportsOnlyTheRowsAtFault(t *testing.T) {
	ctx := t.Context()
	store := oneRange(t).newStore(t, "KEYS n UNIQUE")
	rows := store.NewUpserter()
	defer rows.Close()
	for i := range 2500 {
		n := client.Named("n", api.IntValue(int64(i%1200)))
		require.NoError(t, rows.Upsert(fmt.Sprintf("k%04d", i%1200), fmt.Sprint(i), n))
		if i == 1500 {
			require.NoError(t, rows.Upsert("rival", "", client.Named("n", api.IntValue(7))))
		}
	}
	var refused *client.Refusals
	require.ErrorAs(t, rows.Flush(ctx), &refused)
	require.ErrorIs(t, refused, api.UniqueCollision)
	require.Equal(t, [2]int64{1, 1501}, [2]int64{int64(refused.Count), refused.First[0].Index})
	require.NoError(t, rows.Flush(ctx))

	require.Len(t, collect(t, store.All(ctx)), 1200)
	require.Len(t, collect(t, store.FindBetween(ctx, "n", &api.Bound{Value: api.IntValue(50)}, nil)), 1150)
	require.Equal(t, "k0099=2499 k0100=1300", formatRows(t, store.Range(ctx, "k0099", "k0101")))
	require.Len(t, collect(t, store.Scan(ctx, api.Iterate{Prefix: []byte("k11")})), 100)
	rows.Close()
	require.ErrorIs(t, rows.Upsert("late", ""), api.ProducerClosed)
}

func TestATableIsFoundByItsColumns(t *testing.T) {
	type key struct{ Order, Line int }
	type line struct {
		Order int    `json:"order"`
		Line  int    `json:"line"`
		Item  string `json:"item,omitempty"`
	}
	tc := oneRange(t)
	ctx := t.Context()
	name := tc.newStore(t, "COLUMNS order INTEGER, line INTEGER, item STRING NOT NULL "+
		"PRIMARY KEY order, line KEYS item").Name()
	require.Equal(t, []string{"order", "line"}, must(tc.DescribeStore(ctx, name))(t).Schema.PrimaryKey)
	lines := client.NewTable(tc.Client, name, func(l line) key { return key{l.Order, l.Line} })
	for _, l := range []line{{9, 10, "a"}, {10, 1, "b"}, {9, 2, "b"}, {-1, 1, "c"}} {
		must(lines.Put(ctx, key{l.Order, l.Line}, l))(t)
	}
	_, err := lines.Put(ctx, key{1, 1}, line{1, 1, ""})
	require.ErrorContains(t, err, "the column item is missing")
	_, err = lines.Put(ctx, key{1, 1}, line{1, 2, "a"})
	require.ErrorIs(t, err, api.SchemaViolation)

	keys := func(rows iter.Seq2[client.Row[key, line], error]) (keys []key) {
		for _, row := range collect(t, rows) {
			keys = append(keys, row.Key)
		}
		return keys
	}
	require.Equal(t, []key{{9, 2}, {9, 10}}, keys(client.Leading(ctx, lines, 9)))
	require.Equal(t, []key{{-1, 1}, {9, 2}}, keys(lines.Range(ctx, key{-5, 0}, key{9, 10})))
	require.Equal(t, []key{{9, 2}, {10, 1}}, keys(lines.FindBy(ctx, "item", api.TextValue("b"))))
	require.Equal(t, line{Item: "b"}, must(lines.Select("item").Get(ctx, key{10, 1}))(t))
	_, err = lines.Select("colour").Get(ctx, key{10, 1})
	require.ErrorContains(t, err, `no column "colour"`)
}

func TestANamedKeyReadsAQueryAsItsColumnsType(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	store := tc.newStore(t, "COLUMNS code STRING, at TIMESTAMP KEYS code, at")
	must(store.Apply(
		ctx,
		store.PutOp("full", `{"code":"1042","at":"1970-01-01T00:00:01Z"}`),
		store.PutOp("blank", `{"code":""}`),
		store.PutOp("bare", `{}`),
	))(t)
	find := func(request api.GetBy) (keys []string) {
		request.Store = store.Name()
		for _, row := range must(tc.GetBy(ctx, request))(t).Rows {
			keys = append(keys, string(row.Key))
		}
		return keys
	}
	second := api.TextValue("1970-01-01T00:00:01Z")
	require.Equal(t, []string{"full"}, find(api.GetBy{NamedKey: "code", Values: []api.Value{api.IntValue(1042)}}))
	require.Equal(t, []string{"bare"}, find(api.GetBy{NamedKey: "code", Values: []api.Value{{Kind: api.ValueNull}}}))
	require.Equal(t, []string{"full"}, find(api.GetBy{NamedKey: "at", Values: []api.Value{second}}))
	require.Equal(t, []string{"full"}, find(api.GetBy{NamedKey: "at", Values: []api.Value{api.IntValue(1e9)}}))
	epoch := &api.Bound{Value: api.TextValue("1970-01-01T00:00:00Z")}
	require.Equal(t, []string{"full"}, find(api.GetBy{NamedKey: "at", Lower: epoch}))
}

func TestAChangelogIsASnapshotAndThenChanges(t *testing.T) {
	store := oneRange(t).newStore(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(store.Apply(ctx, store.PutOp("b", "0"), store.PutOp("a", "1"), store.PutOp("b", "")))(t)
	snapshot := collect(t, store.Changes(ctx, ""))
	require.Len(t, snapshot, 2)

	var seen []string
	next := []client.Op{store.PutOp("a", "2"), store.PutOp("c", "3"), store.DeleteOp("b")}
	for change, err := range store.Follow(ctx, snapshot[0].Cursor) {
		require.NoError(t, err)
		seen = append(seen, fmt.Sprintf("%s %s %q>%q", change.Kind, change.Key, change.Previous, change.Value))
		if len(next) == 0 {
			break
		}
		op := next[0]
		next = next[1:]
		go func() { _, _ = store.Apply(ctx, op) }() // the reader is waiting by then, or is about to be
	}
	require.Equal(t, []string{`snapshot b "">""`, `update a "1">"2"`, `insert c "">"3"`, `delete b "">""`}, seen)
}

func TestWwctlWorksWithStores(t *testing.T) {
	tc := oneRange(t)
	table := tc.newStore(t, "COLUMNS city STRING, n INTEGER, note STRING PRIMARY KEY city, n").Name()
	lines := "\uFEFF{\"city\":\"7\",\"n\":1}\r\n\r\n{\"city\":\"7\",\"n\":\"two\"}\r\n{\"city\":\"8\",\"n\":3}"
	loaded := tc.wwctl(t, lines, "store", "load", table)
	require.NotZero(t, loaded.status)
	require.Contains(t, loaded.stderr, "line 3: the column n is of type integer")
	require.Contains(t, loaded.stderr, "refused 1 row, and wrote 2")
	scanned := tc.wwctl(t, "", "store", "scan", table, "7", "--columns", "n", "--payload-only").ok(t)
	require.Equal(t, "{\"n\":1}\n", scanned)
	tc.wwctl(t, "", "store", "delete", table, "8", "3").ok(t)
	require.Contains(t, tc.wwctl(t, "", "store", "get", table, "8", "3").stderr, "has no row")
	require.Contains(t, tc.wwctl(t, "", "store", "get", table, "8").stderr, "the primary key has 2 columns")
}

func TestIndexNodesWithFullDisksRefuseRowsAndSayWhy(t *testing.T) {
	tc := startCluster(t, func(_ int, s *cluster.Services) { s.Index.MinFreeBytes = math.MaxUint64 })
	store := tc.newStore(t, "")
	tc.requireExchanges(t, store.Name(),
		exchange{api.RouteStoreClear, `{"store":"$N","mutation_id":"$ID"}`,
			503, `{"code":"storage.disk_full","outcome":"try_again"}`},
		exchange{api.RouteStoreIterate, `{"store":"$N"}`, 200, `{"rows":[],"pinned_seq":0}`})
	tc.wcl(t, "DROP STATESTORE %s", store.Name())
}

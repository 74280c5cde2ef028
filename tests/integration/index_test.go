package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

func (tc testCluster) textIndex(name string) client.Index[string, string] {
	return client.NewIndex(tc.Client, name, codec.String(), codec.String()).Strict(2 * time.Second)
}

func tombstone(key string) api.Content {
	return api.Content{Key: []byte(key), Metadata: map[string][]byte{api.Tombstone: []byte("true")}}
}

func (tc testCluster) awaitGeneration(t *testing.T, index string, generation uint64) {
	t.Helper()
	eventually(t, func() error {
		row, err := tc.DescribeIndex(t.Context(), index)
		if err == nil && (row.Stage.Active == nil || row.Stage.Active.Generation != generation) {
			err = fmt.Errorf("it is at %+v", row.Stage)
		}
		return err
	})
}

func TestAnIndexSpeaksTheProtocol(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	index := feed + ".by"
	tc.wcl(t, "CREATE INDEX %s ON %s FIELDS JSON n, KEY", index, feed)
	tc.awaitGeneration(t, index, 1)
	require.EqualValues(t, "genesis", *must(tc.DescribeIndex(t.Context(), index))(t).AppliedCursor)
	const one, all = `{"kind":"i64","value":1}`, `{"index":"$N","mode":"prefix","strict":true,"wait_ms":9999`
	tc.requireExchanges(t, index,
		exchange{api.RouteIndexQuery, all + `}`, 200,
			`{"rows":[],"applied_cursor":null,"target_cursor":null,"behind":false,"generation":1}`})

	cursor := tc.put(t, feed, content("a", `{"n":1}`)).Cursor
	rows := `"rows":[{"key_base64":"YQ==","payload_base64":"eyJuIjoxfQ==","conflicted":false}]`
	tc.requireExchanges(t, index,
		exchange{api.RouteIndexQuery, all + `}`, 200,
			fmt.Sprintf(`{%s,"index":"$N","applied_cursor":%[2]q,"target_cursor":%[2]q,"truncated":false}`,
				rows, cursor)},
		exchange{api.RouteIndexQuery, all + `,"limit":1}`, 200, `{"truncated":true,"next":null}`},
		exchange{api.RouteIndexQuery,
			`{"index":"$N","mode":"range","lower":{"value":` + one + `},"upper":{"value":` + one + `},"strict":true}`,
			200, `{` + rows + `}`},
		exchange{api.RouteIndexQuery, all + `,"leading":[` + one + `],"partial_text":"a"}`, 200, `{` + rows + `}`},
		exchange{api.RouteIndexQuery, all + `,"limit":0}`, 400, `{}`},
		exchange{api.RouteIndexQuery, all + `,"limit":1001}`, 400, `{}`},
		exchange{api.RouteIndexQuery, all + `,"leading":[` + one + `,` + one + `]}`, 400, `{}`},
		exchange{api.RouteIndexQuery, `{"index":"$N","mode":"exact","values":[` + one + `]}`, 400, `{}`},
		exchange{api.RouteIndexQuery, `{"index":"$N","mode":"range","lower":{"value":` + one + `}}`, 400, `{}`},
		exchange{api.RouteIndexQuery, `{"index":"$N.x","mode":"prefix"}`, 404, `{"code":"index_not_found"}`},
		exchange{api.RouteWCL, `{"script":"GET INDEX $N.x EQ 1"}`, 404, `{"code":"index_not_found"}`},
		exchange{api.RouteWCL, `{"script":"GET INDEX $N PREFIX 1; REBUILD INDEX $N"}`, 400, `{}`},
		exchange{api.RouteWCL, `{"script":"SEEK READER r TO BEGINNING; GET INDEX $N PREFIX 1"}`, 400,
			`{"code":"` + string(api.NotAllowed) + `"}`},
	)
	typed := httpPost(t, tc.endpoints[0]+api.RouteCommands, strings.NewReader(
		`{"commands":[{"command":"get_index","index":"`+index+`","strict":true,`+
			`"predicate":{"exact":{"values":[{"I64":1},{"Bytes":[97]}]}}}]}`))
	require.Contains(t, string(typed.body), rows)

	demand := decodeJSON[api.IndexDemand](t, httpGet(t, tc.endpoints[0]+api.RouteIndexDemand).body)
	domain, _, _ := strings.Cut(feed, ".")
	counters := api.IndexCounters{
		Queries:          6,
		ExactQueries:     1,
		PrefixQueries:    4,
		RangeQueries:     1,
		RowsReturned:     5,
		TruncatedQueries: 1,
	}
	require.Equal(t, api.IndexDomainDemand{Indexes: 1, IndexCounters: counters}, demand.Domains[domain])
}

func TestAStrictReadSeesEveryAppendBeforeIt(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newFeed(t)
		ctx := t.Context()
		tc.wcl(t, "CREATE INDEX %[1]s.by ON %[1]s FIELDS JSON n; "+
			"DEFINE STATESTORE %[1]s.latest FROM FEED %[1]s KEYS n = JSON n", feed)
		index := tc.textIndex(feed + ".by")
		store := tc.textStore(feed + ".latest").Strict(2 * time.Second)
		for n := range 30 {
			key := fmt.Sprint("k", n%7)
			payload := fmt.Sprintf(`{"n":%d}`, n)
			tc.put(t, feed, content(key, payload))
			require.Equal(t, key+"="+payload, formatRows(t, index.Query(ctx, client.Equal(api.IntValue(int64(n))))))
			require.Equal(t, key+"="+payload, formatRows(t, store.FindBy(ctx, "n", api.IntValue(int64(n)))))
		}
		tc.put(t, feed, content("k0", "not JSON"))
		tc.put(t, feed, tombstone("k1"))
		upTo23 := client.Prefix().Between(api.Value{}, api.IntValue(23))
		require.Equal(t, `k0=not JSON k2={"n":23}`, formatRows(t, index.Query(ctx, upTo23)))
		require.Len(t, collect(t, store.All(ctx)), 6)
		_, err := store.Put(ctx, "k", "v")
		require.ErrorIs(t, err, api.NotAllowed)
	})
}

func TestRecordsThatLoseAUniqueClaimAreCountedAndListed(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	for _, record := range [][2]string{{"a", "x"}, {"b", "y"}, {"b", "x"}, {"c", "x"}, {"d", "x"}, {"d", "xz"}} {
		tc.put(t, feed, content(record[0], `{"m":"`+record[1]+`"}`))
	}
	tc.wcl(t, "CREATE UNIQUE INDEX %[1]s.by ON %[1]s FIELDS JSON m", feed)
	winners := tc.textIndex(feed+".by").Query(ctx, client.Prefix().StartingWith(""))
	require.Equal(t, `a={"m":"x"} d={"m":"xz"}`, formatRows(t, winners))

	request := api.InspectCollisions{Kind: api.KindIndex, Name: feed + ".by", Limit: new(int64(1))}
	page := must(tc.Collisions(ctx, request))(t)
	require.EqualValues(t, 3, page.Total)
	want := api.Collision{
		Key:    []byte("b"),
		Values: []api.Value{api.TextValue("x")},
		Holder: []byte("a"),
		Cursor: tc.readAll(t, feed)[2].Cursor,
	}
	require.Equal(t, want, page.Collisions[0])
	request.After = *page.Next
	page = must(tc.Collisions(ctx, request))(t)
	require.Equal(t, "c", string(page.Collisions[0].Key))
	require.Nil(t, page.Next)
}

func TestTheOldGenerationIsServedThroughARebuild(t *testing.T) {
	tc := manyRanges(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	index := feed + ".by"
	store := tc.textStore(feed + ".latest")
	tc.wcl(t, "CREATE INDEX %s ON %s FIELDS KEY; DEFINE STATESTORE %s FROM FEED %[2]s", index, feed, store.Name())
	p := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	for i := range 3000 {
		must(p.Send(ctx, client.Message{Key: fmt.Append(nil, i%1500), Payload: []byte("v")}))(t)
	}
	must(p.Flush(ctx))(t)
	tc.awaitGeneration(t, index, 1)
	require.Len(t, collect(t, tc.textIndex(index).Query(ctx, client.Predicate{})), 1500)

	require.EqualValues(t, 2, must(tc.RebuildIndex(ctx, index, false))(t).Stage.Building.Generation)
	match := api.Match{Values: []api.Value{api.BytesValue([]byte("1499"))}}
	query := api.QueryIndex{Index: index, Mode: api.ModeExact, Match: match}
	for generation := uint64(1); generation < 2; {
		answer := httpPost(t, tc.endpoints[0]+api.RouteIndexQuery, jsonOf(t, query))
		page := decodeJSON[api.IndexRows](t, answer.body)
		require.Len(t, page.Rows, 1, "%s", answer.body)
		generation = page.Generation
	}

	eventually(t, func() error { // until the first build is over, a rebuild has nothing to do
		_, err := tc.RebuildStore(ctx, store.Name(), false)
		if row, _, _ := store.Find(ctx, "0"); row.Sequence <= 3000 {
			err = errors.Join(err, fmt.Errorf("the row is at sequence %d", row.Sequence))
		}
		return err
	})
	before := must(tc.SyncStore(ctx, store.Name()))(t)
	last := &tc.readAll(t, feed)[2999].Cursor
	require.Equal(t, api.Synced{StoreID: before.StoreID, Frontier: last, Complete: true}, before)

	tc.wcl(t, "DROP FEED %s", feed)
	require.Equal(t, "v", must(store.Get(ctx, "7"))(t))
	_, stale := store.Strict(time.Second).Get(ctx, "7")
	require.ErrorIs(t, stale, api.SourceLost)
	tc.requireExchanges(t, store.Name(),
		exchange{api.RouteStoreSync, `{"store":"$N"}`, 409, `{}`},
		exchange{api.RouteStoreRebuild, `{"store":"$N"}`, 409, `{}`})
}

func TestRightsOnAStoreOrAnIndexAreByItsName(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	store := tc.newStore(t, "")
	domain, _, _ := strings.Cut(store.Name(), ".")
	reader := tc.withRights(t, "READ ON NAMESPACE "+store.Name()).textStore(store.Name())
	must(store.Put(ctx, "k", "v"))(t)
	require.Equal(t, "v", must(reader.Get(ctx, "k"))(t))
	_, err := reader.Put(ctx, "k", "w")
	require.ErrorIs(t, err, api.Unauthorized)
	manager := tc.withRights(t, "MANAGE ON NAMESPACE "+domain+".*")
	_, err = manager.Execute(ctx, "DEFINE STATESTORE "+domain+".peek FROM FEED "+feed)
	require.ErrorIs(t, err, api.Unauthorized, "a store must not be a way to read another Domain's Feed")
}

func TestAnEnforcedSchemaRefusesRecordsOnBothPaths(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	domain, _, _ := strings.Cut(feed, ".")
	tc.wcl(t, `SET SCHEMA ON DOMAIN %s KEY AVRO VALUE JSONSCHEMA DEFINITION '{"required":["id"]}' ENFORCED; `+
		`SET SCHEMA ON FEED %s KEY TEXT`, domain, feed)
	described := must(tc.DescribeFeed(ctx, feed))(t)
	require.Nil(t, described.Schema.Value)
	require.Equal(t, "text", described.EffectiveSchema.Key.Format)
	require.Equal(t, "jsonschema", described.EffectiveSchema.Value.Format)

	tc.put(t, feed, content("k", `{"id":1}`))
	tc.put(t, feed, tombstone("k"))
	_, err := tc.AppendToFeed(ctx, api.FeedAppend{Feed: feed, Content: content("k", `{}`)})
	require.ErrorIs(t, err, api.SchemaViolation)
	p := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	must(p.Send(ctx, client.Message{Key: []byte("k"), Payload: []byte(`{}`)}))(t)
	_, err = p.Flush(ctx)
	require.ErrorContains(t, err, "'id'")
	require.Len(t, tc.readAll(t, feed), 2)

	_, err = tc.Execute(ctx, `SET SCHEMA ON FEED `+feed+` VALUE JSONSCHEMA DEFINITION '{"type":7}' ENFORCED`)
	require.ErrorContains(t, err, "not a JSON Schema")
	tc.wcl(t, "DROP SCHEMA ON DOMAIN %s", domain)
	tc.put(t, feed, content("k", `{}`))
	require.ErrorIs(t, tc.ClearSchema(ctx, api.Scope{Kind: api.KindDomain, Name: domain}), api.NotFound)
}

func TestTheExamplesOfStoresRunAsWritten(t *testing.T) {
	tc := startCluster(t, nil)
	ran := 0
	for _, block := range codeBlock.FindAllStringSubmatch(readDocs(t, "stores.md"), -1) {
		for line := range strings.SplitSeq(block[2], "\n") {
			if words := strings.Fields(strings.ReplaceAll(line, "''", "\x00")); block[1] == "sql" {
				tc.runExample(t, line)
			} else if words[0] == "wwctl" {
				for i := range words {
					words[i] = strings.Trim(words[i], "'\x00")
				}
				run := tc.wwctl(t, "", words[1:]...)
				run.ok(t)
				require.NotContains(t, run.stderr, "no such rows", line)
				ran++
			}
		}
	}
	require.Greater(t, ran, 5)
	rows := tc.textIndex("shop.orders.bycity").Query(t.Context(), client.Predicate{})
	require.Empty(t, formatRows(t, rows), "the tombstone deletes the row")
}

func TestAReadThatLacksAnAcknowledgedRecordSaysThatItIsBehind(t *testing.T) {
	tc := manyRanges(t)
	feed := tc.newFeed(t)
	tc.wcl(t, "DEFINE STATESTORE %[1]s.rows FROM FEED %[1]s", feed)
	for n := range 20 {
		key := fmt.Sprint(n)
		tc.put(t, feed, content(key, "v"))
		lookup := api.Lookup{
			StoreRead: api.StoreRead{Store: feed + ".rows"},
			RowKey:    api.RowKey{Key: []byte(key)},
		}
		row := decodeOK[api.LookedUp](t, post(t, tc, api.RouteStoreLookup, lookup))
		require.True(t, row.Found || row.Behind)
	}
}

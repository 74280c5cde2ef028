package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// plumbing is a Domain with the Feeds in, out and bad. In its scripts, @ stands for its name.
type plumbing struct {
	bed
	t      *testing.T
	domain string
}

func (b bed) newPlumbing(t *testing.T, script string) plumbing {
	t.Helper()
	p := plumbing{b, t, fmt.Sprint("d", names.Add(1))}
	p.run("CREATE DOMAIN @; CREATE FEED @.in; CREATE FEED @.out; CREATE FEED @.bad;" + script)
	return p
}

func (p plumbing) name(text string) string { return strings.ReplaceAll(text, "@", p.domain) }

func (p plumbing) run(script string) {
	p.t.Helper()
	p.wcl(p.t, "%s", p.name(script))
}

func (p plumbing) refuses(script, why string) {
	p.t.Helper()
	_, err := p.Execute(p.t.Context(), p.name(script))
	require.ErrorContains(p.t, err, why, script)
}

func (p plumbing) send(key string, payloads ...string) {
	p.t.Helper()
	for _, payload := range payloads {
		p.put(p.t, p.name("@.in"), content(key, payload))
	}
}

func (p plumbing) sendAt(at time.Time, payload string) {
	p.t.Helper()
	p.put(p.t, p.name("@.in"), api.Content{Key: []byte("k"), Payload: []byte(payload), EventTime: new(api.NanosOf(at))})
}

func (p plumbing) read(feed string) []api.Record { return p.all(p.t, p.name(feed)) }

func (p plumbing) catchUp(pipe string) api.PipeCounts {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), 3*time.Minute)
	defer cancel()
	last, err := p.Pipe(p.name(pipe)).CatchUp(ctx)
	require.NoError(p.t, err, "%+v", last.PipeProgress)
	return *last.Counts
}

func (p plumbing) await(pipe string, holds func(api.Pipe) bool) (now api.Pipe) {
	p.t.Helper()
	eventually(p.t, func() (err error) {
		if now, err = p.Pipe(p.name(pipe)).Describe(p.t.Context()); err == nil && !holds(now) {
			err = fmt.Errorf("it stands at %+v", now.PipeProgress)
		}
		return err
	})
	return now
}

func (p plumbing) move(pipe string) {
	p.t.Helper()
	owner := *p.await(pipe, func(now api.Pipe) bool { return now.ComputeOwner != nil }).ComputeOwner
	p.run("MOVE PIPE COMPUTE " + pipe + " TO NODE " + map[bool]string{true: "node-2", false: "node-1"}[owner == "node-1"])
}

func TestAForwardPipeCopiesRecordsAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	p := manyRanges(t).newPlumbing(t, "CREATE SUBSCRIPTION @.s FROM @.in; CREATE PIPE @.p FROM SUBSCRIPTION @.s TO FEED @.out")
	p.put(t, p.name("@.in"), api.Content{Key: []byte("a"), Payload: []byte("1"), Metadata: map[string][]byte{"m": {0}}})
	p.catchUp("@.p")
	in, out := p.read("@.in")[0], p.read("@.out")[0]
	require.Equal(t, []any{in.Key, in.Payload, in.Metadata, in.EventTime}, []any{out.Key, out.Payload, out.Metadata, out.EventTime})

	p.run("PAUSE PIPE @.p; PAUSE PIPE @.p")
	p.send("a", "2", "3")
	paused := p.await("@.p", func(now api.Pipe) bool { return now.State == api.PipeResting })
	require.Equal(t, []any{api.PipePaused, uint64(2), "1"}, []any{paused.Stage, *paused.Lag, payloads(p.read("@.out"))})
	p.move("@.p")
	p.run("RESUME PIPE @.p; RENAME PIPE @.p TO @.q")
	require.Equal(t, api.PipeCounts{Consumed: 3, Written: 3}, p.catchUp("@.q"))

	p.run("SEEK SUBSCRIPTION @.s TO BEGINNING")
	p.catchUp("@.q")
	p.refuses("DROP SUBSCRIPTION @.s", p.name("@.q"))
	p.refuses("DROP FEED @.out", p.name("@.q"))
	require.Contains(t, string(raw(t, http.MethodGet, p.endpoints[0]+api.RoutePipeDemand, nil).body), p.name(`{"pipe":"@.q","domain":"@","operation":"forward"`))

	p.run("DROP PIPE @.q")
	p.send("a", "4")
	p.run("CREATE PIPE @.q FROM SUBSCRIPTION @.s TO FEED @.out")
	p.catchUp("@.q")
	require.Equal(t, "1 2 3 1 2 3 4", payloads(p.read("@.out")))
}

func TestABadRecordIsCountedAndABlockedPipeSaysWhy(t *testing.T) {
	t.Parallel()
	p := oneRange(t).newPlumbing(t, `SET SCHEMA ON FEED @.out VALUE JSONSCHEMA DEFINITION '{"properties":{"n":{"maximum":10}}}' ENFORCED`)
	p.send("k", `{"n":9}`)
	p.run(`CREATE PIPE @.p FROM FEED @.in START AT NOW TO FEED @.out WHERE 'payload.n > 1' SELECT '{"n": payload.n, "k": key}'`)
	p.send("k", `{"n":1}`, `{"n":11}`, "not JSON", `{"n":2.5}`)
	counts := p.catchUp("@.p")
	require.Contains(t, counts.LastSkip, "not JSON")
	require.Equal(t, api.PipeCounts{Consumed: 4, Written: 1, Filtered: 1, Unreadable: 1, Refused: 1, LastSkip: counts.LastSkip}, counts)
	require.Equal(t, `{"k":"k","n":2.5}`, payloads(p.read("@.out")))

	p.run("SEAL FEED @.out")
	p.send("k", `{"n":3}`, `{"n":4}`)
	p.await("@.p", func(now api.Pipe) bool {
		return now.State == api.PipeBlocked && strings.Contains(now.Problem, "sealed") && *now.Lag == 2
	})
	p.run("DROP PIPE @.p; DROP FEED @.in")
}

func TestAReplayCarriesOutWhatTheJournalDecided(t *testing.T) {
	t.Parallel()
	p := manyRanges(t).newPlumbing(t, "DEFINE STATESTORE @.rows KEYS mail")
	rows := p.textStore(p.name("@.rows"))
	_, err := rows.Put(t.Context(), "7", "Ann", client.Named("mail", api.TextValue("a@b")))
	require.NoError(t, err)
	p.send("k", `{"id":7,"mail":"a@b"}`, `{"id":8}`)
	// The entry is committed, and its match is written, but its miss cannot be.
	p.run("SEAL FEED @.bad; CREATE PIPE @.p FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.rows STRICT BY JSON id MISS QUARANTINE @.bad")
	blockedOnTheMiss := func(now api.Pipe) bool { return strings.Contains(now.Problem, p.name("@.bad")) }
	p.await("@.p", blockedOnTheMiss)
	_, err = rows.Put(t.Context(), "8", "Bo")
	require.NoError(t, err)
	p.move("@.p")
	p.await("@.p", blockedOnTheMiss)
	out := p.read("@.out")
	require.Len(t, out, 1, "a second lookup would have found the new row")
	require.Equal(t, map[string][]byte{"enrich.matched": []byte("true"), "enrich.seq": []byte("1"), "enrich.payload": []byte("Ann")}, out[0].Metadata)

	p.run("DROP PIPE @.p; CREATE FEED @.named")
	plan := client.FromFeed(p.name("@.in")).Select(`string(row_raw)`).Enrich(rows.Name(), api.JSONField("mail"), p.name("@.named")).Named("mail").DropMisses()
	_, err = p.Pipe(p.name("@.p")).Define(t.Context(), plan)
	require.NoError(t, err)
	require.Equal(t, api.PipeCounts{Consumed: 2, Written: 1, Missed: 1}, p.catchUp("@.p"))
	require.Equal(t, `"Ann"`, payloads(p.read("@.named")))
}

func TestRevenuePerMinuteIsOneStatement(t *testing.T) {
	t.Parallel()
	p := manyRanges(t).newPlumbing(t, "CREATE PIPE @.revenue FROM FEED @.in WINDOW 1m SUM JSON total")
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	p.sendAt(noon, `{"total":19.99}`)
	p.catchUp("@.revenue")
	p.move("@.revenue")
	p.sendAt(noon.Add(59*time.Second), `{"total":"0.02"}`)
	p.catchUp("@.revenue")
	require.Regexp(t, `2020-01-01T12:00:00Z +2020-01-01T12:01:00Z +2 +20\.01`, p.wwctl(t, "", "pipe", "windows", p.name("@.revenue")).ok(t))
	p.run("DROP PIPE @.revenue; DROP FEED @.in; DROP FEED @.out; DROP FEED @.bad; DROP DOMAIN @")
}

func TestAnIdleSourceClosesWindowsAndAFarFutureEventDoesNot(t *testing.T) {
	t.Parallel()
	p := manyRanges(t).newPlumbing(t, "")
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	p.sendAt(noon, `{"n":4}`)
	p.sendAt(noon.AddDate(79, 0, 0), `{"n":1}`)
	p.run("CREATE PIPE @.p FROM FEED @.in WINDOW 100ms WATERMARK 100ms IDLE 500ms MAX JSON n EMIT TO FEED @.out;" +
		"CREATE PIPE @.patient FROM FEED @.in WINDOW 100ms WATERMARK 100ms IDLE 1h COUNT EMIT TO FEED @.bad")
	p.await("@.p", func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Written == 1 })
	require.Equal(t, "4", *decoded[api.WindowResult](t, p.read("@.out")[0].Payload).Max)
	p.sendAt(noon, `{"n":5}`)
	require.Equal(t, api.PipeCounts{Consumed: 3, Written: 1, Late: 1, Future: 1}, p.catchUp("@.p"))
	require.Equal(t, api.PipeCounts{Consumed: 3, Future: 1}, p.catchUp("@.patient"))
}

func TestPipesOnOneSubscriptionDivideItsRecords(t *testing.T) {
	t.Parallel()
	p := manyRanges(t).newPlumbing(t, "CREATE SUBSCRIPTION @.s FROM @.in DELIVERY DELAY 20ms;"+
		"CREATE PIPE @.a FROM SUBSCRIPTION @.s TO FEED @.out; CREATE PIPE @.b FROM SUBSCRIPTION @.s TO FEED @.out")
	sent := p.putNumbered(t, p.name("@.in"), 0, 40)
	p.catchUp("@.a")
	p.catchUp("@.b")
	require.ElementsMatch(t, sent, strings.Fields(payloads(p.read("@.out"))))
}

func TestAPipeOverADomainSkipsWhatItWrites(t *testing.T) {
	t.Parallel()
	p := oneRange(t).newPlumbing(t, "CREATE SUBSCRIPTION @.s FROM DOMAIN @; CREATE PIPE @.p FROM SUBSCRIPTION @.s TO FEED @.out; CREATE FEED @.later")
	p.send("k", "1")
	p.put(t, p.name("@.later"), content("k", "2"))
	require.Equal(t, api.PipeCounts{Consumed: 2, Written: 2}, p.catchUp("@.p"))
	p.refuses("CREATE PIPE @.back FROM FEED @.out TO FEED @.bad", "loop")
	p.run("CREATE DOMAIN @x; CREATE FEED @x.far; CREATE PIPE @.across FROM FEED @.out TO FEED @x.far")
	p.refuses("RENAME FEED @x.far TO @.near", "loop")
}

func TestAWrongPipeIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	p := oneRange(t).newPlumbing(t, "DEFINE STATESTORE @.plain; CREATE PIPE @.p FROM FEED @.in TO FEED @.out")
	for clauses, why := range map[string]string{
		"TO FEED @.in":                                  "loop",
		"TO FEED @.none":                                "not found",
		"TO FEED @.out WHERE 'key +'":                   "WHERE is wrong",
		"TO FEED @.out WHERE 'key'":                     "not bool",
		"TO FEED @.out SELECT 'row.name'":               "undeclared reference to 'row'",
		"TO STATESTORE @.plain WINDOW 1m COUNT":         "KEYS key, pane",
		"WINDOW 1m COUNT EMIT TO FEED @.out":            "never close",
		"WINDOW 1m SLIDE 2m COUNT":                      "cannot slide",
		"WINDOW 1m GRACE 1s COUNT":                      "need a WATERMARK",
		"WINDOW 1m INGEST MAX_LATE 1s COUNT":            "ingest time",
		"WINDOW 1m MAX_LATE 5s EXPIRE 5s COUNT":         "EXPIRE longer",
		"WINDOW 1m MAX_LATE 1s WATERMARK 1s COUNT":      "choose one",
		"TO FEED @.out ENRICH STATESTORE @.none BY KEY": "not found",
	} {
		p.refuses("CREATE PIPE @.q FROM FEED @.in "+clauses, why)
	}
	p.refuses("CREATE PIPE @.p FROM FEED @.in TO FEED @.bad", "already exists")
	p.refuses("CREATE PIPE @.q FROM FEED @.out TO FEED @.in", "loop")
	p.refuses("MOVE PIPE COMPUTE @.p TO NODE nowhere", "node-1, node-2, node-3")

	other := p.newFeed(t)
	limited := plumbing{p.withRights(t, p.name("MANAGE ON NAMESPACE @.*")).bed, t, p.domain}
	limited.refuses("CREATE PIPE @.q FROM FEED @.in TO FEED "+other, "does not have write")
	limited.run("CREATE PIPE @.q FROM FEED @.in TO FEED @.bad")
}

func TestTheLargestRecordCanBePiped(t *testing.T) {
	p := oneRange(t).newPlumbing(t, "CREATE PIPE @.p FROM FEED @.in TO FEED @.out")
	producer := p.newProducer(t, client.ProducerConfig{Feed: p.name("@.in")})
	for _, size := range []int{1, api.MaxRecordBytes - 71, 1} {
		_, err := producer.Send(t.Context(), client.Message{Key: []byte("k"), Payload: make([]byte, size)})
		require.NoError(t, err)
	}
	_, err := producer.Flush(t.Context())
	require.NoError(t, err)
	require.Equal(t, api.PipeCounts{Consumed: 3, Written: 3}, p.catchUp("@.p"))
	// The journal has now been trimmed, and a successor still finds its place.
	p.move("@.p")
	p.send("k", "4")
	require.Equal(t, api.PipeCounts{Consumed: 4, Written: 4}, p.catchUp("@.p"))
	p.run("DROP PIPE @.p; DROP FEED @.in; DROP FEED @.out")
}

func TestWindowsCloseOverASealedFeedAndOverADomain(t *testing.T) {
	t.Parallel()
	p := manyRanges(t).newPlumbing(t, "CREATE SUBSCRIPTION @.s FROM DOMAIN @; DEFINE STATESTORE @.panes KEYS pane, key")
	p.send("k", "1")
	p.put(t, p.name("@.bad"), content("l", "2"))
	p.run("SEAL FEED @.in; CREATE PIPE @.p FROM SUBSCRIPTION @.s TO STATESTORE @.panes WINDOW 100ms MAX_LATE 1s BY KEY COUNT EMIT TO FEED @.out")
	p.await("@.p", func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Written == 2 })
	out := p.read("@.out")
	require.ElementsMatch(t, []string{"\x03k", "\x03l"}, []string{string(out[0].Key), string(out[1].Key)})
}

func TestWindowsOutliveTheTrimmingOfTheirJournal(t *testing.T) {
	t.Parallel()
	p := oneRange(t).newPlumbing(t, "CREATE PIPE @.p FROM FEED @.in WINDOW 1s WATERMARK 1s GRACE 1h IDLE 1h BY KEY COUNT EMIT TO FEED @.out")
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	p.sendAt(noon.Add(time.Minute), "")
	p.catchUp("@.p")
	// Each of these revises a window, and the results of so long a group fill the journal.
	producer := p.newProducer(t, client.ProducerConfig{Feed: p.name("@.in")})
	for range 1000 {
		_, err := producer.Send(t.Context(), client.Message{Key: make([]byte, api.MaxGroupBytes), EventTime: noon})
		require.NoError(t, err)
	}
	_, err := producer.Flush(t.Context())
	require.NoError(t, err)
	p.catchUp("@.p")
	p.sendAt(noon, "") // taken only once the journal has been trimmed
	p.catchUp("@.p")
	p.move("@.p")
	p.sendAt(noon.Add(time.Minute), "")
	p.sendAt(noon.Add(time.Hour), "")
	p.catchUp("@.p")
	last := p.page(t, api.Fetch{Feed: p.name("@.out"), Tail: true, Limit: 1}).Records[0]
	result := decoded[api.WindowResult](t, last.Payload)
	require.Equal(t, []any{noon.Add(time.Minute), uint64(2)}, []any{result.Start.Time(), result.Count})
	p.run("DROP PIPE @.p; DROP FEED @.in; DROP FEED @.out")
}

func TestEnrichFindsRowsByTypedColumns(t *testing.T) {
	t.Parallel()
	p := oneRange(t).newPlumbing(t, `DEFINE STATESTORE @.rows COLUMNS id INTEGER, at TIMESTAMP PRIMARY KEY id KEYS at;
		DEFINE STATESTORE @.lines COLUMNS id INTEGER, line INTEGER PRIMARY KEY id, line`)
	yields(p.Mutate(t.Context(), api.Mutate{Store: p.name("@.rows"), Ops: []api.RowOp{{Kind: api.PutRow, Payload: []byte(`{"id":7,"at":"2026-01-31T08:00:00Z"}`)}}}))(t)
	p.send("k", `{"id":7}`, `{"id":"7"}`, `{"id":8}`, `{"id":"x"}`, `{"at":"2026-01-31T09:00:00+01:00"}`)
	p.run(`CREATE PIPE @.p FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.rows BY JSON id MISS DROP;
		CREATE PIPE @.q FROM FEED @.in TO FEED @.bad ENRICH STATESTORE @.rows NAMED at BY JSON at MISS DROP`)
	p.catchUp("@.p")
	require.Equal(t, `{"id":7} {"id":"7"}`, payloads(p.read("@.out")))
	p.catchUp("@.q")
	require.Equal(t, `{"at":"2026-01-31T09:00:00+01:00"}`, payloads(p.read("@.bad")))
	p.refuses("CREATE PIPE @.r FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.lines BY JSON id", "has 2 columns")
}

func TestEnrichWaitsForAStoreThatIsStillBuilding(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a large store")
	}
	t.Parallel()
	p := ownBed(t, nil).newPlumbing(t, "CREATE FEED @.many")
	producer := p.newProducer(t, client.ProducerConfig{Feed: p.name("@.many")})
	const rows = 400_000 // which take several times as long to build as a read waits
	for n := range rows + 1 {
		yields(producer.Send(t.Context(), client.Message{Key: fmt.Append(nil, n)}))(t)
	}
	yields(producer.Flush(t.Context()))(t)
	p.send(fmt.Sprint(rows), "the last row's")
	p.run("DEFINE STATESTORE @.rows FROM FEED @.many; CREATE PIPE @.p FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.rows BY KEY MISS DROP")
	require.Equal(t, api.PipeCounts{Consumed: 1, Written: 1}, p.catchUp("@.p"))
}

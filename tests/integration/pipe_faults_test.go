//go:build unix

package integration

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

var pipeRecords = flag.Int("pipe-records", 20_000, "how many records the fault suite sends through each kind of Pipe")

// salesPipes all read the sales, but for the view, which follows a store that one of them fills.
var salesPipes = map[string]string{
	"@.forward": `FROM FEED @.in TO FEED @.copy`,
	"@.enrich":  `FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.shops BY JSON shop MISS QUARANTINE @.bad`,
	"@.window":  `FROM FEED @.in WINDOW 5s WATERMARK 1d IDLE 1d BY JSON shop SUM JSON total EMIT TO FEED @.totals`,
	"@.daily": `FROM FEED @.in TIME JSON due WINDOW 1d ZONE 'Europe/Oslo' BY till = JSON till
		COMPUTE sales = COUNT, total = SUM JSON total, most = MAX JSON n, shops = DISTINCT JSON shop`,
	"@.running": `FROM FEED @.in BY shop = JSON shop
		COMPUTE sales = COUNT, total = SUM JSON total, oldest = FIRST JSON n, newest = LAST JSON n`,
	"@.sessions": `FROM FEED @.in WHERE 'payload.n % 5000 < 3000' SESSION 1s WATERMARK 1s
		BY shop = JSON shop COMPUTE sales = COUNT`,
	"@.once": `FROM FEED @.in DEDUPLICATE BY JSON receipt WITHIN 1s SELECT 'payload.n' TO FEED @.unique`,
	"@.join": `FROM FEED @.in JOIN FEED @.payments ON JSON n = JSON sale WITHIN 1s
		SELECT '[payload.n, row.sale]' TO FEED @.paid`,
	"@.each": `FROM FEED @.in EACH 'payload.items' TO FEED @.lines
		KEY 'key + "/" + item.sku' METADATA '{"sale": string(payload.n)}' DELETE WHEN 'item.left == 0'`,
	"@.view": `FROM STATESTORE @.stock BY sku = JSON sku
		COMPUTE shops = COUNT, units = SUM JSON left, most = MAX JSON left`,
	"@.tips": `FROM FEED @.in SELECT '{"n": payload.n, "tip": payload.tip + 1}' TO FEED @.tipped`,
}

func TestPipesTakeEffectOnceWhileProcessesDieAndTheSourceSplits(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{ExtraServices: []harness.Service{harness.Index, harness.Pipes}})
	d := tc.newDomain(t, `CREATE FEED @.payments; CREATE FEED @.copy; CREATE FEED @.totals; CREATE FEED @.unique;
		CREATE FEED @.paid; CREATE FEED @.lines; CREATE FEED @.tipped;
		DEFINE STATESTORE @.shops; DEFINE STATESTORE @.stock FROM FEED @.lines CHANGELOG BYTES 1073741824`)
	stopFlickering := d.openShops()
	defer stopFlickering()
	for name, definition := range salesPipes {
		d.run("CREATE PIPE " + name + " " + definition)
	}

	// Each fault strikes during a part of its own, so that a long run has them from its start to its end.
	faults := harness.PipeFaults()
	load := d.newSalesLoad(1 + *faultRounds*len(faults))
	defer load.sending.Wait()
	load.sendPart()
	tc.outlastALease(d, "@.enrich")
	mendedFrom := 0
	nextPart := func() {
		load.awaitPart()
		if load.begun == load.parts {
			return
		}
		if load.begun == load.parts/2 {
			d.replaceAndRetry()
			mendedFrom = load.first(load.begun)
		}
		load.sendPart()
		eventually(t, func() error { _, err := d.SplitFeed(t.Context(), d.name("@.in")); return err })
	}
	nextPart()
	tc.injectAll(t, faults, nextPart)
	stopFlickering()

	for _, check := range []struct {
		pipe string
		run  func(testDomain, api.PipeCounts)
	}{
		{"forward", testDomain.checkForward}, {"enrich", testDomain.checkEnrich},
		{"daily", testDomain.checkDaily}, {"running", testDomain.checkRunning}, {"sessions", testDomain.checkSessions},
		{"once", testDomain.checkOnce}, {"join", testDomain.checkJoin},
		{"each", testDomain.checkEach}, {"view", testDomain.checkView},
		{"tips", func(d testDomain, _ api.PipeCounts) { d.checkTips(mendedFrom) }},
		{"window", testDomain.checkWindow}, // which comes last, since it writes one more record
	} {
		t.Run(check.pipe, func(t *testing.T) {
			d := testDomain{d.testCluster, t, d.domain}
			counts := d.catchUp("@." + check.pipe)
			t.Logf("%+v", counts)
			require.Equal(t, counts.Consumed, counts.Used+counts.Filtered+counts.Missed+counts.Rejected)
			check.run(d, counts)
		})
	}
}

// openShops gives even shops a row and odd ones none, but for the last, whose row comes and goes until stop is called.
func (d testDomain) openShops() (stop func()) {
	rows := d.textStore(d.name("@.shops"))
	for shop := 0; shop < shops; shop += 2 {
		_, err := rows.Put(d.t.Context(), strconv.Itoa(shop), fmt.Sprint("shop ", shop))
		require.NoError(d.t, err)
	}
	running, cancel := context.WithCancel(d.t.Context())
	var flickering sync.WaitGroup
	flickering.Go(func() {
		for process.Sleep(running, 20*time.Millisecond) { // these may fail: only the flicker matters
			_, _ = rows.Put(running, strconv.Itoa(shops-1), fmt.Sprint("shop ", shops-1))
			_, _ = rows.Delete(running, strconv.Itoa(shops-1))
		}
	})
	return func() {
		cancel()
		flickering.Wait()
	}
}

// outlastALease has a Pipe's worker sleep through losing it, and wake with a batch in hand.
func (tc faultCluster) outlastALease(d testDomain, pipe string) {
	before := d.await(pipe, func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Consumed > 0 })
	sleeper := tc.nodes.Host(*before.ComputeOwner).Processes(harness.Pipes)
	require.NoError(d.t, sleeper.Freeze())
	d.await(pipe, func(now api.Pipe) bool {
		return now.ComputeEpoch > before.ComputeEpoch && now.State == api.PipeRunning
	})
	require.NoError(d.t, sleeper.Thaw())
}

// replaceAndRetry replaces each Pipe that has state with one that must keep it. It then mends the one that rejects
// records, and has it retry them.
func (d testDomain) replaceAndRetry() {
	for _, name := range []string{"@.daily", "@.running", "@.sessions", "@.view"} {
		d.run("CREATE OR REPLACE PIPE " + name + " " + salesPipes[name] + " LIMIT BYTES 500000000")
	}
	for _, name := range []string{"@.once", "@.join"} {
		d.run("CREATE OR REPLACE PIPE " + name + " " + salesPipes[name] + " WHERE 'payload.n >= 0'")
	}
	d.await("@.tips", func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Retryable > 0 })
	d.run(`CREATE OR REPLACE PIPE @.tips FROM FEED @.in TO FEED @.tipped
		SELECT '{"n": payload.n, "tip": number(payload.tip) + 1, "mended": true}'; RETRY PIPE @.tips`)
}

// salesLoad writes the sales and their payments, a part at a time.
type salesLoad struct {
	testDomain
	sales, payments *client.Producer
	parts, begun    int
	sending         sync.WaitGroup
}

func (d testDomain) newSalesLoad(parts int) *salesLoad {
	producer := func(feed string) *client.Producer {
		return d.newProducer(d.t, client.ProducerConfig{Feed: d.name(feed), RetryFor: 3 * time.Minute})
	}
	return &salesLoad{testDomain: d, sales: producer("@.in"), payments: producer("@.payments"), parts: parts}
}

func (l *salesLoad) first(part int) int { return *pipeRecords * part / l.parts }

// sendPart begins the next part. Its pauses make even a small one last into a fault.
func (l *salesLoad) sendPart() {
	const pauses, pause = 100, 20 * time.Millisecond
	ctx, from, to := l.t.Context(), l.first(l.begun), l.first(l.begun+1)
	l.begun++
	l.sending.Go(func() {
		for n := from; n < to; n++ {
			_, err := l.sales.Send(ctx, sale(n).message())
			if payment, paid := sale(n).payment(); paid && err == nil {
				_, err = l.payments.Send(ctx, payment)
			}
			if !assert.NoError(l.t, err) {
				return
			}
			if n%max((to-from)/pauses, 1) == 0 {
				process.Sleep(ctx, pause)
			}
		}
	})
}

// awaitPart waits until the part is written, and each Pipe has a worker and no more than a part's worth to do.
func (l *salesLoad) awaitPart() {
	l.sending.Wait()
	must(l.sales.Flush(l.t.Context()))(l.t)
	must(l.payments.Flush(l.t.Context()))(l.t)
	for name := range salesPipes {
		l.await(name, func(now api.Pipe) bool {
			return now.State == api.PipeRunning && now.Lag != nil && *now.Lag <= uint64(l.first(1))
		})
	}
}

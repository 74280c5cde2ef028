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
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

var pipeRecords = flag.Int("pipe-records", 20_000, "how many records the fault suite sends through each kind of Pipe")

// Sale n is made by one of the shops, n milliseconds into 2020, for n cents. Even shops have a
// row and odd ones none, but for the last, whose row comes and goes.
const shops = 100

var salesBegin = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func sale(n int) client.Message {
	return client.Message{
		Key: strconv.AppendInt(nil, int64(n%shops), 10), EventTime: salesBegin.Add(time.Duration(n) * time.Millisecond),
		Payload: fmt.Appendf(nil, `{"n":%d,"shop":%d,"total":%d.%02d}`, n, n%shops, n/100, n%100),
	}
}

func TestPipesTakeEffectOnceWhileProcessesDieAndTheSourceSplits(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{Also: []rig.Service{rig.Index, rig.Pipes}})
	p := r.newPlumbing(t, `CREATE FEED @.copy; CREATE FEED @.totals; DEFINE STATESTORE @.shops`)
	rows := p.textStore(p.name("@.shops"))
	for shop := 0; shop < shops; shop += 2 {
		_, err := rows.Put(t.Context(), strconv.Itoa(shop), fmt.Sprint("shop ", shop))
		require.NoError(t, err)
	}
	p.run(`CREATE PIPE @.forward FROM FEED @.in TO FEED @.copy;
		CREATE PIPE @.enrich FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.shops BY JSON shop MISS QUARANTINE @.bad;
		CREATE PIPE @.window FROM FEED @.in WINDOW 5s WATERMARK 1d IDLE 1d BY JSON shop SUM JSON total EMIT TO FEED @.totals`)

	faulting, faultsOver := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer faultsOver()
	working.Go(func() {
		for process.Sleep(faulting, 20*time.Millisecond) { // these may fail: only the flicker matters
			_, _ = rows.Put(faulting, strconv.Itoa(shops-1), fmt.Sprint("shop ", shops-1))
			_, _ = rows.Delete(faulting, strconv.Itoa(shops-1))
		}
	})
	producer := p.newProducer(t, client.ProducerConfig{Feed: p.name("@.in"), RetryFor: 3 * time.Minute})
	working.Go(func() {
		for n := range *pipeRecords {
			if _, err := producer.Send(t.Context(), sale(n)); !assert.NoError(t, err) {
				return
			}
			if n%max(*pipeRecords/1000, 1) == 0 {
				process.Sleep(faulting, time.Duration(*faultRounds)*20*time.Millisecond) // so that the load outlasts the faults
			}
		}
	})

	// A worker sleeps through losing its lease, and wakes with a batch in hand.
	before := p.await("@.enrich", func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Consumed > 0 })
	sleeper := r.nodes.Host(*before.ComputeOwner).Processes(rig.Pipes)
	require.NoError(t, sleeper.Freeze())
	p.await("@.enrich", func(now api.Pipe) bool { return now.ComputeEpoch > before.ComputeEpoch && now.State == api.PipeRunning })
	require.NoError(t, sleeper.Thaw())
	r.inflictAll(t, rig.PipeFaults(), func() {
		eventually(t, func() error { _, err := p.SplitFeed(t.Context(), p.name("@.in")); return err })
	})
	faultsOver()
	working.Wait()
	_, err := producer.Flush(t.Context())
	require.NoError(t, err)

	for _, pipe := range []string{"@.forward", "@.enrich", "@.window"} {
		require.EqualValues(t, *pipeRecords, p.catchUp(pipe).Consumed)
	}
	p.checkSales(func(int, string, api.Record) {}, "@.copy")
	p.checkSales(func(n int, feed string, record api.Record) {
		matched, row := feed == "@.out", string(record.Metadata[api.EnrichPayload])
		if shop := n % shops; shop != shops-1 && matched != (shop%2 == 0) || matched != (row == fmt.Sprint("shop ", shop)) {
			t.Fatalf("sale %d is in %s with the row %q", n, feed, row)
		}
	}, "@.out", "@.bad")
	p.sendAt(salesBegin.AddDate(1, 0, 0), "{}")
	p.catchUp("@.window")
	p.checkTotals()
}

// checkSales requires each sale to be in exactly one of the Feeds, unchanged and in its key's order.
func (p plumbing) checkSales(also func(n int, feed string, record api.Record), feeds ...string) {
	seen := make([]bool, *pipeRecords)
	for _, feed := range feeds {
		var next [shops]int
		for record, err := range p.Records(p.t.Context(), api.StreamRead{Feed: p.name(feed)}) {
			require.NoError(p.t, err)
			n := int(record.EventTime.Time().Sub(salesBegin).Milliseconds())
			if want := sale(n); seen[n] || n < next[n%shops] || string(want.Payload) != string(record.Payload) || string(want.Key) != string(record.Key) {
				p.t.Fatalf("sale %d in %s is repeated, out of order or changed: %s", n, feed, record.Payload)
			}
			seen[n], next[n%shops] = true, n
			also(n, feed, record)
		}
	}
	var missing []int
	for n, there := range seen {
		if !there {
			missing = append(missing, n)
		}
	}
	if len(missing) > 0 {
		p.t.Fatalf("%d sales are missing from %v, from %d to %d", len(missing), feeds, missing[0], missing[len(missing)-1])
	}
}

func (p plumbing) checkTotals() {
	type window struct{ shop, start int }
	type total struct{ count, cents int }
	want, got := map[window]total{}, map[window]total{}
	for n := range *pipeRecords {
		w := window{n % shops, n / 5000 * 5000}
		want[w] = total{want[w].count + 1, want[w].cents + n}
	}
	for _, record := range p.read("@.totals") {
		result := decoded[api.WindowResult](p.t, record.Payload)
		w := window{decoded[int](p.t, result.Group), int(result.Start.Time().Sub(salesBegin).Milliseconds())}
		_, repeated := got[w]
		require.False(p.t, repeated, "%s", record.Payload)
		got[w] = total{int(result.Count), int(decoded[float64](p.t, []byte(*result.Sum+"e2")))}
	}
	require.Equal(p.t, want, got)
	for open, err := range p.Pipe(p.name("@.window")).Windows(p.t.Context()) {
		p.t.Fatalf("the store still has %+v (%v)", open, err)
	}
}

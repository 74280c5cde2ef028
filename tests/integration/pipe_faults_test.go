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
	tc := startFaultCluster(t, harness.Config{ExtraServices: []harness.Service{harness.Index, harness.Pipes}})
	d := tc.newDomain(t, `CREATE FEED @.copy; CREATE FEED @.totals; DEFINE STATESTORE @.shops`)
	rows := d.textStore(d.name("@.shops"))
	for shop := 0; shop < shops; shop += 2 {
		_, err := rows.Put(t.Context(), strconv.Itoa(shop), fmt.Sprint("shop ", shop))
		require.NoError(t, err)
	}
	d.run(`CREATE PIPE @.forward FROM FEED @.in TO FEED @.copy;
		CREATE PIPE @.enrich FROM FEED @.in TO FEED @.out ENRICH STATESTORE @.shops BY JSON shop MISS QUARANTINE @.bad;
		CREATE PIPE @.window FROM FEED @.in
			WINDOW 5s WATERMARK 1d IDLE 1d BY JSON shop SUM JSON total EMIT TO FEED @.totals`)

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
	producer := d.newProducer(t, client.ProducerConfig{Feed: d.name("@.in"), RetryFor: 3 * time.Minute})
	working.Go(func() {
		for n := range *pipeRecords {
			if _, err := producer.Send(t.Context(), sale(n)); !assert.NoError(t, err) {
				return
			}
			if n%max(*pipeRecords/1000, 1) == 0 {
				// The pause makes the load outlast the faults.
				process.Sleep(faulting, time.Duration(*faultRounds)*20*time.Millisecond)
			}
		}
	})

	// A worker sleeps through losing its lease, and wakes with a batch in hand.
	before := d.await("@.enrich", func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Consumed > 0 })
	sleeper := tc.nodes.Host(*before.ComputeOwner).Processes(harness.Pipes)
	require.NoError(t, sleeper.Freeze())
	d.await("@.enrich", func(now api.Pipe) bool {
		return now.ComputeEpoch > before.ComputeEpoch && now.State == api.PipeRunning
	})
	require.NoError(t, sleeper.Thaw())
	tc.injectAll(t, harness.PipeFaults(), func() {
		eventually(t, func() error { _, err := d.SplitFeed(t.Context(), d.name("@.in")); return err })
	})
	faultsOver()
	working.Wait()
	_, err := producer.Flush(t.Context())
	require.NoError(t, err)

	for _, pipe := range []string{"@.forward", "@.enrich", "@.window"} {
		require.EqualValues(t, *pipeRecords, d.catchUp(pipe).Consumed)
	}
	d.checkSales(func(int, string, api.Record) {}, "@.copy")
	d.checkSales(func(n int, feed string, record api.Record) {
		matched := feed == "@.out"
		row := string(record.Metadata[api.EnrichPayload])
		shop := n % shops
		wrongFeed := shop != shops-1 && matched != (shop%2 == 0)
		wrongRow := matched != (row == fmt.Sprint("shop ", shop))
		if wrongFeed || wrongRow {
			t.Fatalf("sale %d is in %s with the row %q", n, feed, row)
		}
	}, "@.out", "@.bad")
	d.sendAt(salesBegin.AddDate(1, 0, 0), `{"total":"none"}`) // which only moves the watermark
	d.await("@.window", func(now api.Pipe) bool { return now.Watermark.Time().After(salesBegin.AddDate(0, 6, 0)) })
	d.catchUp("@.window")
	d.checkTotals()
}

// checkSales requires each sale to be in exactly one of the Feeds, unchanged and in its key's order.
func (d testDomain) checkSales(also func(n int, feed string, record api.Record), feeds ...string) {
	seen := make([]bool, *pipeRecords)
	for _, feed := range feeds {
		var next [shops]int
		for record, err := range d.Records(d.t.Context(), api.StreamRead{Feed: d.name(feed)}) {
			require.NoError(d.t, err)
			n := int(record.EventTime.Time().Sub(salesBegin).Milliseconds())
			want := sale(n)
			changed := string(want.Payload) != string(record.Payload) || string(want.Key) != string(record.Key)
			if seen[n] || n < next[n%shops] || changed {
				d.t.Fatalf("sale %d in %s is repeated, out of order or changed: %s", n, feed, record.Payload)
			}
			seen[n] = true
			next[n%shops] = n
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
		d.t.Fatalf("%d sales are missing from %v, from %d to %d",
			len(missing), feeds, missing[0], missing[len(missing)-1])
	}
}

func (d testDomain) checkTotals() {
	type window struct{ shop, start int }
	type total struct{ count, cents int }
	want := map[window]total{}
	got := map[window]total{}
	for n := range *pipeRecords {
		w := window{n % shops, n / 5000 * 5000}
		want[w] = total{want[w].count + 1, want[w].cents + n}
	}
	for _, record := range d.read("@.totals") {
		result := decodeJSON[api.WindowResult](d.t, record.Payload)
		w := window{decodeJSON[int](d.t, result.Group), int(result.Start.Time().Sub(salesBegin).Milliseconds())}
		_, repeated := got[w]
		require.False(d.t, repeated, "%s", record.Payload)
		got[w] = total{int(result.Count), int(decodeJSON[float64](d.t, []byte(*result.Sum+"e2")))}
	}
	require.Equal(d.t, want, got)
	for open, err := range d.Pipe(d.name("@.window")).Windows(d.t.Context()) {
		d.t.Fatalf("the store still has %+v (%v)", open, err)
	}
}

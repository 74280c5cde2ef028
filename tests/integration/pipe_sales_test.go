//go:build unix

package integration

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// This file has the records of pipe_faults_test.go, and a plain computation of what each of its Pipes must give.

// sale n is made by one of the shops, n milliseconds into 2020, for n cents.
type sale int

const shops = 100

var salesBegin = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func allSales() iter.Seq[sale] {
	return func(yield func(sale) bool) {
		for n := 0; n < *pipeRecords && yield(sale(n)); {
			n++
		}
	}
}

func (s sale) shop() int     { return int(s % shops) }
func (s sale) key() string   { return strconv.Itoa(s.shop()) }
func (s sale) till() int     { return int(s % 7) }
func (s sale) at() time.Time { return salesBegin.Add(time.Duration(s) * time.Millisecond) }

// due goes round and round the days about one on which Oslo's clocks change.
func (s sale) due() time.Time { return time.Date(2021, 3, 27, 0, int(s%4321), 0, 0, time.UTC) }

// repeats says that it has the receipt of its shop's last sale.
func (s sale) repeats() bool { return s/shops%5 == 4 }

// tipIsText makes the first definition of its Pipe reject it.
func (s sale) tipIsText() bool { return s%3 == 1 }

// item says how many of something a shop has left.
type item struct {
	SKU  string `json:"sku"`
	Left int    `json:"left"`
}

func (s sale) items() []item {
	items := make([]item, s%3)
	for i := range items {
		items[i] = item{fmt.Sprint("s", (int(s/shops)+i)%20), (int(s) + i) % 11}
	}
	return items
}

func inCents(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func (s sale) message() client.Message {
	receipt, tip := s, strconv.Itoa(s.till())
	if s.repeats() {
		receipt -= shops
	}
	if s.tipIsText() {
		tip = strconv.Quote(tip)
	}
	items, _ := json.Marshal(s.items())
	const payload = `{"n":%d,"shop":%d,"total":%s,"till":%d,"due":%d,"receipt":%d,"tip":%s,"items":%s}`
	return client.Message{
		Key: []byte(s.key()), EventTime: s.at(),
		Payload: fmt.Appendf(nil, payload, s, s.shop(), inCents(int(s)), s.till(), s.due().Unix(), receipt, tip, items),
	}
}

// paidAfter is from 1.1 s before the sale to 1.1 s after it, so some payments are too far off to be joined.
func (s sale) paidAfter() time.Duration { return time.Duration(s%23-11) * 100 * time.Millisecond }

func (s sale) payment() (_ client.Message, paid bool) {
	return client.Message{
		Key: []byte(strconv.Itoa(s.till())), EventTime: s.at().Add(s.paidAfter()),
		Payload: fmt.Appendf(nil, `{"sale":%d}`, s),
	}, s%4 != 0
}

// byKey is the records of a Feed, as text.
type byKey map[string][]string

func (b byKey) add(key, format string, values ...any) {
	b[key] = append(b[key], fmt.Sprintf(format, values...))
}

func (b byKey) count() (n uint64) {
	for _, records := range b {
		n += uint64(len(records))
	}
	return n
}

func (b byKey) sorted() byKey {
	for _, records := range b {
		slices.Sort(records)
	}
	return b
}

func (d testDomain) readByKey(feed string, spell func(api.Record) string) byKey {
	got := byKey{}
	for record, err := range d.Records(d.t.Context(), api.StreamRead{Feed: d.name(feed)}) {
		require.NoError(d.t, err)
		got.add(string(record.Key), "%s", spell(record))
	}
	return got
}

func justPayload(r api.Record) string { return string(r.Payload) }

// requireSame names the first difference, where require.Equal would print a million records.
func (d testDomain) requireSame(what string, want, got []string) {
	for i := range min(len(want), len(got)) {
		if want[i] != got[i] {
			d.t.Fatalf("number %d of %s is %s, and should be %s", i, what, got[i], want[i])
		}
	}
	require.Equal(d.t, len(want), len(got), what)
}

func (d testDomain) requireRecords(want, got byKey) {
	for key := range want {
		d.requireSame("key "+key, want[key], got[key])
	}
	require.Equal(d.t, want.count(), got.count())
}

func (d testDomain) requireTable(pipe string, want []string) {
	var got []string
	for _, row := range collect(d.t, d.Pipe(d.name(pipe)).Totals(d.t.Context())) {
		got = append(got, string(row))
	}
	slices.Sort(want)
	slices.Sort(got)
	d.requireSame("the rows", want, got)
}

// requireCounts takes it that the sales which were not used were filtered.
func (d testDomain) requireCounts(got api.PipeCounts, used, written uint64) {
	all := uint64(*pipeRecords)
	require.Equal(d.t, api.PipeCounts{Consumed: all, Used: used, Filtered: all - used, Written: written}, got)
}

// salesTotal is of some sales, which are added in order.
type salesTotal struct {
	count, cents int
	first, last  sale
	shops        map[int]bool
}

// totalsBy totals the sales that have a group.
func totalsBy[Group comparable](groupOf func(sale) (Group, bool)) map[Group]*salesTotal {
	totals := map[Group]*salesTotal{}
	for s := range allSales() {
		group, counted := groupOf(s)
		if !counted {
			continue
		}
		if totals[group] == nil {
			totals[group] = &salesTotal{first: s, shops: map[int]bool{}}
		}
		t := totals[group]
		t.count, t.cents, t.last, t.shops[s.shop()] = t.count+1, t.cents+int(s), s, true
	}
	return totals
}

func windowMembers(start, end time.Time) string {
	const layout = time.RFC3339Nano
	return fmt.Sprintf(`"window_start":%q,"window_end":%q`, start.Format(layout), end.Format(layout))
}

func (d testDomain) checkDaily(counts api.PipeCounts) {
	oslo := must(time.LoadLocation("Europe/Oslo"))(d.t)
	type group struct{ till, day int }
	var want []string
	for g, t := range totalsBy(func(s sale) (group, bool) { return group{s.till(), s.due().In(oslo).Day()}, true }) {
		start := time.Date(2021, 3, g.day, 0, 0, 0, 0, oslo)
		want = append(want, fmt.Sprintf(`{"till":%d,%s,"sales":%d,"total":%s,"most":%d,"shops":%d}`,
			g.till, windowMembers(start, start.AddDate(0, 0, 1)), t.count, inCents(t.cents), t.last, len(t.shops)))
	}
	d.requireTable("@.daily", want)
	d.requireCounts(counts, uint64(*pipeRecords), 0)
}

func (d testDomain) checkRunning(counts api.PipeCounts) {
	var want []string
	for shop, t := range totalsBy(func(s sale) (int, bool) { return s.shop(), true }) {
		want = append(want, fmt.Sprintf(`{"shop":%d,"sales":%d,"total":%s,"oldest":%d,"newest":%d}`,
			shop, t.count, inCents(t.cents), t.first, t.last))
	}
	d.requireTable("@.running", want)
	d.requireCounts(counts, uint64(*pipeRecords), 0)
}

// checkSessions has one for each shop in every five seconds, since WHERE leaves out the last two.
func (d testDomain) checkSessions(counts api.PipeCounts) {
	var want []string
	var used uint64
	for _, t := range totalsBy(func(s sale) ([2]sale, bool) { return [2]sale{s % shops, s / 5000}, s%5000 < 3000 }) {
		used += uint64(t.count)
		want = append(want, fmt.Sprintf(`{"shop":%d,%s,"sales":%d}`,
			t.first.shop(), windowMembers(t.first.at(), t.last.at().Add(time.Second)), t.count))
	}
	d.requireTable("@.sessions", want)
	d.requireCounts(counts, used, 0)
}

func (d testDomain) checkOnce(counts api.PipeCounts) {
	want := byKey{}
	for s := range allSales() {
		if !s.repeats() {
			want.add(s.key(), "%d", s)
		}
	}
	d.requireRecords(want, d.readByKey("@.unique", justPayload))
	d.requireCounts(counts, want.count(), want.count())
}

func (d testDomain) checkJoin(counts api.PipeCounts) {
	want := byKey{}
	var payments uint64
	for s := range allSales() {
		if _, paid := s.payment(); paid {
			payments++
			if s.paidAfter().Abs() <= time.Second {
				want.add(s.key(), "[%d,%[1]d]", s)
			}
		}
	}
	d.requireRecords(want.sorted(), d.readByKey("@.paid", justPayload).sorted())
	// A sale without a partner is used for as long as it waits.
	sales, pairs, waiting := uint64(*pipeRecords), want.count(), counts.Waiting
	require.Equal(d.t, api.PipeCounts{
		Consumed: sales + payments, Used: payments + pairs + waiting, Missed: sales - pairs - waiting,
		Waiting: waiting, Written: pairs,
	}, counts)
}

func (d testDomain) checkEach(counts api.PipeCounts) {
	want := byKey{}
	var used uint64
	for s := range allSales() {
		used += uint64(min(len(s.items()), 1))
		for _, it := range s.items() {
			want.add(s.key()+"/"+it.SKU, `%d {"sku":%q,"left":%d} %t`, s, it.SKU, it.Left, it.Left == 0)
		}
	}
	d.requireRecords(want, d.readByKey("@.lines", func(r api.Record) string {
		return fmt.Sprintf("%s %s %t", r.Metadata["sale"], r.Payload, string(r.Metadata[api.Tombstone]) == "true")
	}))
	d.requireCounts(counts, used, want.count())
}

func (d testDomain) checkView(api.PipeCounts) {
	stock := map[string]map[int]int{}
	for s := range allSales() {
		for _, it := range s.items() {
			if stock[it.SKU] == nil {
				stock[it.SKU] = map[int]int{}
			}
			stock[it.SKU][s.shop()] = it.Left
		}
	}
	var want []string
	for sku, byShop := range stock {
		maps.DeleteFunc(byShop, func(_, left int) bool { return left == 0 })
		units, most := 0, 0
		for _, left := range byShop {
			units, most = units+left, max(most, left)
		}
		want = append(want, fmt.Sprintf(`{"sku":%q,"shops":%d,"units":%d,"most":%d}`, sku, len(byShop), units, most))
	}
	d.catchUp("@.each")
	rows := d.textStore(d.name("@.stock")).Strict(time.Second)
	eventually(d.t, func() error { _, err := rows.Count(d.t.Context(), api.Iterate{}); return err })
	require.Zero(d.t, d.catchUp("@.view").Rejected)
	d.requireTable("@.view", want)
}

// checkTips takes the first sale that was written after the Pipe was mended.
func (d testDomain) checkTips(mendedFrom int) {
	pipe := d.Pipe(d.name("@.tips"))
	d.await("@.tips", func(now api.Pipe) bool { return now.Counts != nil && !now.Retrying })
	require.NoError(d.t, pipe.Retry(d.t.Context())) // for those of a batch that was under way
	counts := *d.await("@.tips", func(now api.Pipe) bool {
		return now.Counts != nil && !now.Retrying && now.Counts.Retryable == 0
	}).Counts

	want := byKey{}
	for s := range allSales() {
		want.add(s.key(), `{"n":%d,"tip":%d}`, s, s.till()+1)
	}
	d.requireRecords(want.sorted(), d.readByKey("@.tipped", func(r api.Record) string {
		plain := strings.Replace(string(r.Payload), `,"mended":true`, "", 1)
		s := sale(r.EventTime.Time().Sub(salesBegin).Milliseconds())
		if plain == string(r.Payload) && int(s) >= mendedFrom {
			d.t.Fatalf("sale %d met the old definition", s)
		}
		return plain
	}).sorted())

	rejects := d.readByKey("@.tips.rejects", justPayload).sorted()
	for key, records := range rejects {
		require.Equal(d.t, len(records), len(slices.Compact(records)), "a sale of shop %s was rejected twice", key)
	}
	all := uint64(*pipeRecords)
	require.Equal(d.t, api.PipeCounts{
		Consumed: all, Used: all, Written: all, Retried: rejects.count(), LastSkip: counts.LastSkip,
	}, counts)
}

func (d testDomain) checkForward(counts api.PipeCounts) {
	d.checkSales(func(int, string, api.Record) {}, "@.copy")
	d.requireCounts(counts, uint64(*pipeRecords), uint64(*pipeRecords))
}

func (d testDomain) checkEnrich(counts api.PipeCounts) {
	d.checkSales(func(n int, feed string, record api.Record) {
		matched := feed == "@.out"
		row := string(record.Metadata[api.EnrichPayload])
		shop := n % shops
		wrongFeed := shop != shops-1 && matched != (shop%2 == 0)
		wrongRow := matched != (row == fmt.Sprint("shop ", shop))
		if wrongFeed || wrongRow {
			d.t.Fatalf("sale %d is in %s with the row %q", n, feed, row)
		}
	}, "@.out", "@.bad")
	require.EqualValues(d.t, *pipeRecords, counts.Consumed)
}

// checkSales requires each sale to be in exactly one of the Feeds, unchanged and in its key's order.
func (d testDomain) checkSales(also func(n int, feed string, record api.Record), feeds ...string) {
	seen := make([]bool, *pipeRecords)
	for _, feed := range feeds {
		var next [shops]int
		for record, err := range d.Records(d.t.Context(), api.StreamRead{Feed: d.name(feed)}) {
			require.NoError(d.t, err)
			n := int(record.EventTime.Time().Sub(salesBegin).Milliseconds())
			want := sale(n).message()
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

func (d testDomain) checkWindow(counts api.PipeCounts) {
	require.EqualValues(d.t, *pipeRecords, counts.Consumed)
	d.sendAt(salesBegin.AddDate(1, 0, 0), `{"total":"none"}`) // which only moves the watermark
	d.await("@.window", func(now api.Pipe) bool { return now.Watermark.Time().After(salesBegin.AddDate(0, 6, 0)) })
	d.catchUp("@.window")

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

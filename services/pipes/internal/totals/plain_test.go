package totals

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// The plain computation keeps every event, and works in fractions. It shares no code with the Totals.

const (
	reversibleColumns = ` BY g = JSON g COMPUTE n = COUNT, sum = SUM JSON v, avg = AVG JSON v, min = MIN JSON v,
		max = MAX JSON v, distinct = DISTINCT JSON v, p90 = PERCENTILE 90 JSON v, top = TOP 3 JSON v`
	edgeColumns = ", first = FIRST JSON v, last = LAST JSON v"
)

// plainRow spells each column. Numbers are rounded to 20 decimals, and times are nanoseconds.
type plainRow map[string]string

func (p plainRow) name() string { return p["g"] + "@" + p[api.WindowStart] }

func spell(v any) string {
	switch v := v.(type) {
	case json.Number:
		return spell(fraction(v))
	case *big.Rat:
		return v.FloatString(20)
	case int:
		return spell(big.NewRat(int64(v), 1))
	case []any:
		var all []string
		for _, element := range v {
			all = append(all, spell(element))
		}
		return strings.Join(all, ",")
	}
	return fmt.Sprintf("%#v", v)
}

func fraction(n json.Number) *big.Rat {
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

func members(t *testing.T, payload string) (object map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(payload))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&object), payload)
	return object
}

func parseRows(t *testing.T, payloads map[string]string) map[string]plainRow {
	rows := map[string]plainRow{}
	for _, payload := range payloads {
		row := plainRow{}
		for name, v := range members(t, payload) {
			if row[name] = spell(v); name == api.WindowStart || name == api.WindowEnd {
				row[name] = fmt.Sprint(instant(v.(string)))
			}
		}
		require.NotContains(t, rows, row.name())
		rows[row.name()] = row
	}
	return rows
}

// total takes one row's events, in the order of their times.
func total(t *testing.T, events []event, edges bool) plainRow {
	var values []*big.Rat
	for _, e := range events {
		if v, ok := members(t, e.payload)["v"].(json.Number); ok {
			values = append(values, fraction(v))
		}
	}
	columns := map[string]any{"n": len(events), "distinct": 0}
	if n := len(values); n > 0 {
		columns["first"], columns["last"] = values[0], values[n-1]
		slices.SortFunc(values, (*big.Rat).Cmp)
		sum, top := new(big.Rat), []any{}
		for _, v := range slices.Backward(values) {
			sum.Add(sum, v)
			top = append(top, v)
		}
		place := 9 * (n - 1)
		low, high := values[place/10], values[(place+9)/10]
		rise := new(big.Rat).Sub(high, low)
		columns["p90"] = rise.Add(low, rise.Mul(rise, big.NewRat(int64(place%10), 10)))
		columns["sum"], columns["avg"] = sum, new(big.Rat).Quo(sum, big.NewRat(int64(n), 1))
		columns["min"], columns["max"], columns["top"] = values[0], values[n-1], top[:min(n, 3)]
		columns["distinct"] = len(slices.CompactFunc(values, func(a, b *big.Rat) bool { return a.Cmp(b) == 0 }))
	}
	names := "n sum avg min max distinct p90 top"
	if edges {
		names += " first last"
	}
	row := plainRow{}
	for name := range strings.FieldsSeq(names) {
		row[name] = spell(columns[name])
	}
	return row
}

// cutter puts one group's events, which are in the order of their times, in windows. The zero span is no window.
type cutter func(events []event) map[span][]event

func byTime(windows func(at time.Time) []time.Time, end func(start time.Time) time.Time) cutter {
	return func(events []event) map[span][]event {
		cut := map[span][]event{}
		for _, e := range events {
			for _, start := range windows(time.Unix(0, e.at)) {
				w := span{start.UnixNano(), end(start).UnixNano()}
				cut[w] = append(cut[w], e)
			}
		}
		return cut
	}
}

func hopping(width, slide time.Duration) cutter {
	return byTime(func(at time.Time) (starts []time.Time) {
		for start := at.Truncate(slide); start.Add(width).After(at); start = start.Add(-slide) {
			starts = append(starts, start)
		}
		return starts
	}, func(start time.Time) time.Time { return start.Add(width) })
}

func inOslo(months, days int) cutter {
	zone, _ := time.LoadLocation("Europe/Oslo")
	return byTime(func(at time.Time) []time.Time {
		year, month, day := at.In(zone).Date()
		return []time.Time{time.Date(year, month, max(day*days, 1), 0, 0, 0, 0, zone)}
	}, func(start time.Time) time.Time { return start.AddDate(0, months, days) })
}

func sessions(gap time.Duration) cutter {
	return func(events []event) map[span][]event {
		cut, first := map[span][]event{}, 0
		for i, e := range events {
			if end := e.at + int64(gap); i == len(events)-1 || events[i+1].at > end {
				cut[span{events[first].at, end}], first = events[first:i+1], i+1
			}
		}
		return cut
	}
}

func plainTable(t *testing.T, events []event, cut cutter, edges bool) map[string]plainRow {
	groups := map[string][]event{}
	for _, e := range slices.SortedStableFunc(slices.Values(events), func(a, b event) int {
		return cmp.Compare(a.at, b.at)
	}) {
		group := spell(members(t, e.payload)["g"])
		groups[group] = append(groups[group], e)
	}
	rows := map[string]plainRow{}
	for group, all := range groups {
		for w, events := range cut(all) {
			row := total(t, events, edges)
			if row["g"] = group; w != (span{}) {
				row[api.WindowStart], row[api.WindowEnd] = fmt.Sprint(w.start), fmt.Sprint(w.end)
			}
			rows[row.name()] = row
		}
	}
	return rows
}

// untidyEvents run for some days from before 1970, or from before Oslo's clocks change. In a view, some are removed.
func untidyEvents(r *rig, random *rand.Rand) (events, kept []event) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	at := instant(pick("1969-12-29T00:00:00Z", "2024-03-28T00:00:00Z", "2024-10-25T00:00:00Z"))
	for range 150 {
		at += random.Int64N(3) * int64(time.Hour)
		group := pick(``, `"g":null,`, `"g":4,`, `"g":4.0,`, `"g":"4",`, `"g":4.5,`)
		n := random.IntN(9) - 3
		v := pick("null", "%d", "%d.0", "%d.25", "%de-7", "%d.1e3", "%d.12345678901234567891")
		e := event{
			at: at - random.Int64N(9)*int64(time.Hour), key: pick("a", "b", "c"),
			payload: "{" + group + `"v":` + strings.Replace(v, "%d", fmt.Sprint(n), 1) + "}",
		}
		if r.definition.View && len(kept) > 0 && random.IntN(5) < 2 {
			i := random.IntN(len(kept))
			e = kept[i]
			kept = slices.Delete(kept, i, i+1)
			e.removes = true
		} else {
			kept = append(kept, e)
		}
		r.now += random.Int64N(40 * second)
		events = append(events, r.write(e)...)
	}
	r.now += int64(1000 * time.Hour) // so that every window closes
	return events, kept
}

// readRoughly makes small Steps, and restarts and compacts between them.
func (r *rig) readRoughly(events []event, random *rand.Rand) {
	for done := false; !done; {
		events, done = r.step(events, r.now, 1+random.IntN(12))
		if random.IntN(4) == 0 {
			r.compact()
		}
		if random.IntN(3) == 0 {
			_, bytes := r.Size()
			r.restart()
			_, restored := r.Size()
			require.Equal(r.t, bytes, restored)
		}
	}
}

// followed is what a store of the emitted records would hold.
func (r *rig) followed() map[string]string {
	rows := map[string]string{}
	for _, content := range r.emitted {
		if rows[string(content.Key)] = string(content.Payload); content.Metadata[api.Tombstone] != nil {
			delete(rows, string(content.Key))
		}
	}
	return rows
}

func TestTotalsAreThoseOfAPlainComputationThroughAnyRestart(t *testing.T) {
	const view, closes = "a view", " WATERMARK 2h GRACE 1h"
	for _, c := range []struct {
		window string
		cut    cutter
		modes  []string
	}{
		{"", func(all []event) map[span][]event { return map[span][]event{{}: all} }, []string{"", view}},
		{"WINDOW 6h", hopping(6*time.Hour, 6*time.Hour), []string{"", view, closes}},
		{"WINDOW 8h SLIDE 3h", hopping(8*time.Hour, 3*time.Hour), []string{"", view}},
		{"WINDOW 1d ZONE 'Europe/Oslo'", inOslo(0, 1), []string{"", view, closes}},
		{"WINDOW 1 MONTH ZONE 'Europe/Oslo'", inOslo(1, 0), []string{"", closes}},
		{"SESSION 4h", sessions(4 * time.Hour), []string{"", closes}},
	} {
		for _, mode := range c.modes {
			for seed := range uint64(3) {
				t.Run(fmt.Sprint(c.window, " ", mode, " seed ", seed), func(t *testing.T) {
					random := rand.New(rand.NewPCG(seed, uint64(len(c.window+mode))))
					clauses := c.window + mode + reversibleColumns + edgeColumns
					if mode == view {
						clauses = c.window + reversibleColumns
					}
					r, calm := newRig(t, clauses+" EMIT TO FEED a.out"), newRig(t, clauses+" EMIT TO FEED a.out")
					r.definition.View = mode == view
					r.restart()
					events, kept := untidyEvents(r, random)
					r.readRoughly(events, random)

					if mode == closes {
						calm.now = r.now
						calm.read(events...)
						require.Equal(t, calm.emitted, r.emitted)
						require.Len(t, r.used, len(events)-r.late())
						kept = r.used
					}
					require.Equal(t, plainTable(t, kept, c.cut, mode != view), parseRows(t, r.rows))
					require.Equal(t, slices.Sorted(maps.Values(r.rows)), slices.Sorted(maps.Values(r.followed())))
				})
			}
		}
	}
}

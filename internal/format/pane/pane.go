// Package pane is what a window leaves for its readers: the rows of its store, and its results.
// A pane is one window of time. Workers write these forms and clients read them, and the
// protocol fixes their bytes.
//
// The package touches no clock, disk or socket.
package pane

import (
	"encoding/json"
	"math"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Never is a time that does not come.
const Never = math.MaxInt64

// After adds a duration to a time, neither negative. A sum that would overflow is Never.
func After[Time, Duration ~int64](t Time, d Duration) Time { return t + min(Time(d), Never-t) }

// Number is that of the pane which begins at a time. Those before 1970 count down from -2, since -1 is Late.
func Number(w api.Windowing, start int64) int64 {
	if start < 0 {
		return start/int64(w.Step()) + Late
	}
	return start / int64(w.Step())
}

// Start undoes Number.
func Start(w api.Windowing, pane int64) int64 {
	if pane < 0 {
		pane -= Late
	}
	return pane * int64(w.Step())
}

// End is when a pane ends. That is Never if it would overflow.
func End(w api.Windowing, pane int64) int64 {
	return min(Start(w, pane), Never-int64(w.Width)) + int64(w.Width)
}

// Result is the row as its readers see it, but for StoreSequence and Revision.
func (r Row) Result(w api.Windowing) api.WindowResult {
	result := api.WindowResult{Group: r.Group.json(), Pane: r.Pane, Count: r.Count}
	if r.Pane == Late {
		return result
	}
	result.Start, result.End = api.Nanos(Start(w, r.Pane)), api.Nanos(End(w, r.Pane))
	if r.Nulls == r.Count {
		return result
	}
	amount := &r.Amount
	switch w.Aggregation.Kind {
	case api.Sum:
		result.Sum = amount
	case api.Average:
		result.Sum = amount
		result.Average = new(average(r.Amount, r.Count-r.Nulls))
	case api.Min:
		result.Min = amount
	case api.Max:
		result.Max = amount
	default:
	}
	return result
}

func (g Group) json() []byte {
	var text []byte // strings and bytes always encode
	switch v := g.Value(); v.Kind {
	case api.ValueText, api.ValueTimestamp:
		text, _ = json.Marshal(v.Data)
	case api.ValueBytes:
		text, _ = json.Marshal([]byte(v.Data))
	default:
		text = []byte(v.String())
	}
	return text
}

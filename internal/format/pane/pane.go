// Package pane is what a window leaves for its readers: the rows of its store, and its results.
// A pane is one window of time. Workers write these forms and clients read them, and the
// protocol fixes their bytes.
//
// The package touches no clock, disk or socket.
package pane

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Never is a time that does not come.
const Never = math.MaxInt64

// After adds a duration to a time, neither negative. A sum that would overflow is Never.
func After[Time, Duration ~int64](t Time, d Duration) Time { return t + min(Time(d), Never-t) }

// End is when a pane ends.
func End(w api.Windowing, pane int64) int64 { return After(pane*int64(w.Step()), w.Width) }

// Result is the row as its readers see it, but for StoreSequence and Revision.
func (r Row) Result(w api.Windowing) api.WindowResult {
	result := api.WindowResult{Group: r.Group.json(), Pane: r.Pane, Count: r.Count}
	if r.Pane == Late {
		return result
	}
	result.Start = api.Nanos(r.Pane * int64(w.Step()))
	result.End = api.Nanos(End(w, r.Pane))
	amount := new(r.Amount.String())
	switch w.Aggregation.Kind {
	case api.Sum:
		result.Sum = amount
	case api.Average:
		result.Sum = amount
		result.Average = new(strconv.FormatFloat(r.Amount.dividedBy(r.Count), 'f', -1, 64))
	case api.Min:
		result.Min = amount
	case api.Max:
		result.Max = amount
	case api.Count:
	}
	return result
}

func (g Group) json() []byte {
	var text []byte // strings and bytes always encode
	switch v := g.Value(); v.Kind {
	case api.ValueText:
		text, _ = json.Marshal(v.Data)
	case api.ValueBytes:
		text, _ = json.Marshal([]byte(v.Data))
	default:
		text = []byte(v.String())
	}
	return text
}

package client

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// Running keeps totals that have no window. Like Months and Session, it needs a named aggregate:
//
//	client.FromFeed("cab.trips").Running().Group("borough", api.JSONField("borough")).Count("trips")
func (s PipeSource) Running() WindowPlan { return s.Window(0) }

// Months totals the records in windows of so many calendar months.
func (s PipeSource) Months(n int) WindowPlan {
	w := s.Running()
	w.options.Months = n
	return w
}

// Session totals each group's records in windows that end once a gap has passed without one.
func (s PipeSource) Session(gap time.Duration) WindowPlan {
	w := s.Running()
	w.options.Session = gap
	return w
}

// Zone names the time zone, such as Europe/Oslo, in which days and months begin. It needs a named aggregate.
func (w WindowPlan) Zone(name string) WindowPlan {
	w.plan.command.Operation.Zone = name
	return w
}

// Group adds a column that the named aggregates are grouped by.
func (w WindowPlan) Group(name string, field api.Field) WindowPlan {
	return w.with(api.Compute{By: []api.Grouping{{Name: name, Field: field}}})
}

// Count adds a column that counts the records.
func (w WindowPlan) Count(name string) WindowPlan {
	return w.aggregate(api.Aggregate{Name: name, Kind: api.Count})
}

// Compute adds a column with an aggregate of a field, such as api.Sum or api.Distinct.
func (w WindowPlan) Compute(name string, kind api.AggregationKind, field api.Field) WindowPlan {
	return w.aggregate(api.Aggregate{Name: name, Kind: kind, Field: &field})
}

// Percentile adds a column with the value that a percentage of a field's values lie below.
func (w WindowPlan) Percentile(name string, percent float64, field api.Field) WindowPlan {
	return w.aggregate(api.Aggregate{Name: name, Kind: api.Percentile, Field: &field, Percent: percent})
}

// Top adds a column with a field's n greatest values.
func (w WindowPlan) Top(name string, n int, field api.Field) WindowPlan {
	return w.aggregate(api.Aggregate{Name: name, Kind: api.Top, Field: &field, N: n})
}

func (w WindowPlan) aggregate(a api.Aggregate) WindowPlan {
	return w.with(api.Compute{Aggregates: []api.Aggregate{a}})
}

// with adds columns. They take the place of the unnamed count that a window begins with.
func (w WindowPlan) with(more api.Compute) WindowPlan {
	had := cmp.Or(w.plan.command.Operation.Compute, &api.Compute{})
	w.plan.command.Operation.Compute = &api.Compute{
		By: slices.Concat(had.By, more.By), Aggregates: slices.Concat(had.Aggregates, more.Aggregates),
	}
	if w.options.Aggregation.Kind == api.Count {
		w.options.Aggregation = api.Aggregation{}
	}
	return w
}

// Totals yields the rows of a COMPUTE's table, by group and then by time. NewTable reads them into a type of your own,
// and by key.
func (p Pipe) Totals(ctx context.Context) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		pipe, err := p.Describe(ctx)
		if err == nil && pipe.Operation.Compute == nil {
			err = api.Disallow("Pipe %s has no COMPUTE", p.Name).WithRemedy("read its windows, or its output Feed")
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for row, err := range NewStore(p.client, pipe.OutputStore, codec.Bytes(), codec.Bytes()).All(ctx) {
			if !yield(row.Value, err) {
				return
			}
		}
	}
}

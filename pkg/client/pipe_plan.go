package client

import (
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// PipePlan is a definition that lacks only its name. Begin one with FromFeed or FromSubscription:
//
//	client.FromFeed("shop.orders").Where("payload.total > 100").Forward("shop.large")
//
// Plans are values: each method returns a changed copy.
type PipePlan interface {
	Command(name string) api.DefinePipe
}

type pipePlan struct{ command api.DefinePipe }

// Command implements PipePlan.
func (p pipePlan) Command(name string) api.DefinePipe {
	p.command.Name = name
	return p.command
}

// PipeSource is the start of a PipePlan.
type PipeSource struct{ command api.DefinePipe }

// FromSubscription consumes a Subscription from where it stands.
func FromSubscription(name string) PipeSource { return PipeSource{api.DefinePipe{Subscription: name}} }

// FromFeed reads a Feed from its beginning, through a Subscription that the Pipe makes for itself.
func FromFeed(name string) PipeSource { return PipeSource{api.DefinePipe{Feed: name}} }

// StartAt says where FromFeed begins.
func (s PipeSource) StartAt(start api.Start) PipeSource {
	s.command.Start = start
	return s
}

// IfNotExists makes defining the Pipe again harmless.
func (s PipeSource) IfNotExists() PipeSource {
	s.command.IfNotExists = true
	return s
}

// OrReplace gives a Pipe that exists this definition. It keeps its position and its state, or is refused.
func (s PipeSource) OrReplace() PipeSource {
	s.command.OrReplace = true
	return s
}

// RejectsTo names the Feed for the records that cannot be used. By default the Pipe makes one when it needs it.
func (s PipeSource) RejectsTo(feed string) PipeSource {
	s.command.RejectsFeed = feed
	return s
}

// Time takes each record's event time from a field.
func (s PipeSource) Time(field api.Field) PipeSource {
	s.command.Operation.TimeField = &field
	return s
}

// Where keeps only the records for which a CEL condition is true.
func (s PipeSource) Where(condition string) PipeSource {
	s.command.Operation.Where = condition
	return s
}

// Select makes each output's payload with a CEL expression. A window has none.
func (s PipeSource) Select(expression string) PipeSource {
	s.command.Operation.Select = expression
	return s
}

// Each makes one output for each element of the list that a CEL expression gives. Later clauses see it as item.
func (s PipeSource) Each(list string) PipeSource {
	s.command.Operation.Each = list
	return s
}

// Key makes each output's key with a CEL expression.
func (s PipeSource) Key(expression string) PipeSource {
	s.command.Operation.OutputKey = expression
	return s
}

// Metadata lays the map that a CEL expression gives over each output's metadata.
func (s PipeSource) Metadata(expression string) PipeSource {
	s.command.Operation.Metadata = expression
	return s
}

// DeleteWhen makes the output a tombstone if a CEL condition is true.
func (s PipeSource) DeleteWhen(condition string) PipeSource {
	s.command.Operation.DeleteWhen = condition
	return s
}

// Forward copies the records to a Feed.
func (s PipeSource) Forward(to string) PipePlan {
	s.command.Operation.Kind = api.OperationForward
	s.command.OutputFeed = to
	return pipePlan(s)
}

// Enrich copies the records to a Feed, each with the store's row whose key is its field. By default a miss is
// forwarded.
func (s PipeSource) Enrich(store string, by api.Field, to string) EnrichPlan {
	s.command.Operation.Kind = api.OperationEnrich
	s.command.Operation.Key = &by
	s.command.OutputStore = store
	s.command.OutputFeed = to
	return EnrichPlan{plan: pipePlan(s)}
}

// Window counts the records in windows of event time. By default there is one group, and no window closes.
func (s PipeSource) Window(width time.Duration) WindowPlan {
	s.command.Operation.Kind = api.OperationWindow
	return WindowPlan{pipePlan(s), api.Windowing{Width: width, Aggregation: api.Aggregation{Kind: api.Count}}}
}

// EnrichPlan is a PipePlan that enriches.
type EnrichPlan struct {
	plan    pipePlan
	options api.Enrichment
}

// Command implements PipePlan.
func (e EnrichPlan) Command(name string) api.DefinePipe {
	e.plan.command.Operation.Enrichment = &e.options
	return e.plan.Command(name)
}

// Named looks up through a named key.
func (e EnrichPlan) Named(key string) EnrichPlan {
	e.options.Named = &key
	return e
}

// Strict blocks the Pipe if the store's Feed is dropped. With or without it, a lookup waits for the store to catch up.
func (e EnrichPlan) Strict() EnrichPlan {
	e.options.Freshness = api.LookupStrict
	return e
}

// DropMisses writes nothing for a record that finds no row.
func (e EnrichPlan) DropMisses() EnrichPlan {
	e.options.OnMiss = api.MissDrop
	return e
}

// QuarantineMisses writes a record that finds no row to another Feed.
func (e EnrichPlan) QuarantineMisses(feed string) EnrichPlan {
	e.options.OnMiss = api.MissQuarantine
	e.plan.command.QuarantineFeed = feed
	return e
}

// WindowPlan is a PipePlan that totals. docs/totals.md gives the rules of its options.
type WindowPlan struct {
	plan    pipePlan
	options api.Windowing
}

// Command implements PipePlan.
func (w WindowPlan) Command(name string) api.DefinePipe {
	w.plan.command.Operation.Windowing = &w.options
	return w.plan.Command(name)
}

// By groups the records by a field.
func (w WindowPlan) By(field api.Field) WindowPlan {
	w.plan.command.Operation.Key = &field
	return w
}

// Of computes the api.Sum, api.Average, api.Min or api.Max of a field, beside the count.
func (w WindowPlan) Of(kind api.AggregationKind, field api.Field) WindowPlan {
	w.options.Aggregation = api.Aggregation{Kind: kind, Value: &field}
	return w
}

// Slide begins a window this often, so that they overlap.
func (w WindowPlan) Slide(d time.Duration) WindowPlan {
	w.options.Slide = &d
	return w
}

// ByIngestTime picks windows by ingest time.
func (w WindowPlan) ByIngestTime() WindowPlan {
	w.options.Time = api.IngestTime
	return w
}

// MaxLate closes a window this long after its end, by the clock.
func (w WindowPlan) MaxLate(d time.Duration) WindowPlan {
	w.options.MaxLate = &d
	return w
}

// Watermark closes a window once an event is this far past its end.
func (w WindowPlan) Watermark(d time.Duration) WindowPlan {
	w.options.Watermark = &d
	return w
}

// Grace lets records revise a closed window until the watermark is this far past it.
func (w WindowPlan) Grace(d time.Duration) WindowPlan {
	w.options.Grace = &d
	return w
}

// Idle is the silence after which the watermark moves with the clock.
func (w WindowPlan) Idle(d time.Duration) WindowPlan {
	w.options.Idle = &d
	return w
}

// Expire deletes a window this long after its end.
func (w WindowPlan) Expire(d time.Duration) WindowPlan {
	w.options.Expire = &d
	return w
}

// LimitKeys bounds the groups that have rows.
func (w WindowPlan) LimitKeys(n int64) WindowPlan {
	w.options.KeyLimit = &n
	return w
}

// LimitBytes bounds the bytes of the rows.
func (w WindowPlan) LimitBytes(n int64) WindowPlan {
	w.options.ByteLimit = &n
	return w
}

// Into names the store of the open windows. After FromFeed it may be left out.
func (w WindowPlan) Into(store string) WindowPlan {
	w.plan.command.OutputStore = store
	return w
}

// EmitTo writes each window's api.WindowResult to a Feed as it closes.
func (w WindowPlan) EmitTo(feed string) WindowPlan {
	w.plan.command.EmitFeed = feed
	return w
}

package api

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"
)

// The limits of Pipes.
const (
	MaxPipePathBytes   = 512
	MaxExpressionBytes = 4096
	// MaxWindowOverlap bounds the hopping windows that one record falls in.
	MaxWindowOverlap = 1000
	// MaxGroupBytes bounds the value that a window groups by.
	MaxGroupBytes = 16 << 10
	// MaxWindowGroups and MaxWindowBytes are the highest that a window's limits may be.
	MaxWindowGroups = 10_000_000
	MaxWindowBytes  = 1 << 30
	// DefaultWindowBytes stands in for a byte limit that is not set.
	DefaultWindowBytes = 256 << 20
	// DefaultWindowIdle stands in for an idle time that is not set.
	DefaultWindowIdle = time.Minute
)

// The metadata that Pipes add to records.
const (
	EnrichMatched    = "enrich.matched"
	EnrichSequence   = "enrich.seq"
	EnrichPayload    = "enrich.payload"
	EnrichQuarantine = "enrich.quarantine"
	WindowEmitted    = "window.emitted"
)

// OperationKind is one of the three things that a Pipe can do.
type OperationKind string

// The operations.
const (
	OperationForward OperationKind = "forward"
	OperationEnrich  OperationKind = "enrich"
	OperationWindow  OperationKind = "window"
)

// Operation is what a Pipe does with each record.
type Operation struct {
	Kind OperationKind `json:"operation"`
	// Key gives the value that enrich looks up, or that a window groups by. A window without one has one group.
	Key *Field `json:"key,omitempty"`
	// Where keeps only the records for which it is true, and Select makes the output's payload. Both are CEL.
	Where  string `json:"where,omitempty"`
	Select string `json:"select,omitempty"`
	*Enrichment
	*Windowing
}

// MarshalJSON keeps an Operation from faster encoders, one of which looks in the wrong
// place to see whether a field behind an embedded pointer is empty.
func (o Operation) MarshalJSON() ([]byte, error) {
	type plain Operation
	return json.Marshal(plain(o))
}

// LookupFreshness says whether enrich waits for a store to catch up with its Feed.
type LookupFreshness string

// The kinds of LookupFreshness.
const (
	LookupLatest LookupFreshness = "latest"
	LookupStrict LookupFreshness = "strict"
)

// MissPolicy is what becomes of a record that finds no row.
type MissPolicy string

// The policies.
const (
	MissForward    MissPolicy = "forward"
	MissDrop       MissPolicy = "drop"
	MissQuarantine MissPolicy = "quarantine"
)

// Enrichment holds the options of enrich.
type Enrichment struct {
	Freshness LookupFreshness `json:"freshness,omitempty"`
	// Named, if set, looks up through that named key instead of the primary key.
	Named  *string    `json:"named"`
	OnMiss MissPolicy `json:"on_miss,omitempty"`
	// QuarantineFeedID is set in a Pipe's row.
	QuarantineFeedID *uuid.UUID `json:"quarantine_feed_id"`
}

// WindowTime says which of a record's times picks its window.
type WindowTime string

// The kinds of WindowTime.
const (
	EventTime  WindowTime = "event"
	IngestTime WindowTime = "ingest"
)

// Windowing holds the options of a window. docs/pipes.md gives their rules.
type Windowing struct {
	Width time.Duration `json:"window_ns"`
	// Slide is how far apart windows begin. It defaults to the Width.
	Slide       *time.Duration `json:"slide_ns"`
	Aggregation Aggregation    `json:"aggregation"`
	Time        WindowTime     `json:"time,omitempty"`
	MaxLate     *time.Duration `json:"max_late_ns"`
	Watermark   *time.Duration `json:"watermark_ns"`
	Grace       *time.Duration `json:"grace_ns"`
	// Idle is the silence after which the watermark moves with the clock.
	Idle      *time.Duration `json:"idle_ns"`
	Expire    *time.Duration `json:"expire_ns"`
	KeyLimit  *int64         `json:"key_limit"`
	ByteLimit *int64         `json:"byte_limit"`
}

// Step is how far apart windows begin. Pane n begins at n Steps after 1970.
func (w Windowing) Step() time.Duration { return *cmp.Or(w.Slide, &w.Width) }

// AggregationKind is what a window computes.
type AggregationKind string

// The aggregations.
const (
	Count   AggregationKind = "count"
	Sum     AggregationKind = "sum"
	Average AggregationKind = "average"
	Min     AggregationKind = "min"
	Max     AggregationKind = "max"
)

// Aggregation has a Value unless it is a Count.
type Aggregation struct {
	Kind  AggregationKind `json:"aggregation"`
	Value *Field          `json:"value,omitempty"`
}

// WindowResult is the payload of an emitted record: one group's totals in one window.
type WindowResult struct {
	// Group is a string, number or boolean; base64 for bytes; null if there is no grouping.
	Group json.RawMessage `json:"group"`
	Pane  int64           `json:"pane"`
	Start Nanos           `json:"pane_start_ns"`
	End   Nanos           `json:"pane_end_ns"`
	Count uint64          `json:"count"`
	// Sum, Min and Max are exact decimals.
	Sum           *string `json:"sum"`
	Average       *string `json:"average"`
	Min           *string `json:"min,omitempty"`
	Max           *string `json:"max,omitempty"`
	StoreSequence uint64  `json:"store_seq"`
	// Revision rises each time that a record within grace changes the result.
	Revision uint64 `json:"revision"`
}

// WithDefaults returns a copy that has the options of its Kind, filled in, and no others.
func (o Operation) WithDefaults() Operation {
	enrichment := *cmp.Or(o.Enrichment, &Enrichment{})
	windowing := *cmp.Or(o.Windowing, &Windowing{})
	o.Enrichment, o.Windowing = nil, nil
	switch o.Kind {
	case OperationEnrich:
		o.Enrichment = &Enrichment{
			Freshness: cmp.Or(enrichment.Freshness, LookupLatest),
			Named:     enrichment.Named,
			OnMiss:    cmp.Or(enrichment.OnMiss, MissForward),
		}
	case OperationWindow:
		windowing.Time = cmp.Or(windowing.Time, EventTime)
		o.Windowing = &windowing
	default:
		o.Key = nil
	}
	return o
}

// check takes an Operation that has its defaults.
func (o Operation) check() error {
	switch {
	case max(len(o.Where), len(o.Select)) > MaxExpressionBytes:
		return Disallow("an expression is %d bytes long", max(len(o.Where), len(o.Select))).
			WithRemedy("keep each to %d", MaxExpressionBytes)
	case o.Key != nil && o.Key.Check(MaxPipePathBytes) != nil:
		return o.Key.Check(MaxPipePathBytes)
	case o.Kind == OperationForward:
		return nil
	case o.Kind == OperationEnrich && o.Key == nil:
		return Disallow("enrich has no key to look up").WithRemedy(`give one, such as {"kind":"key"}`)
	case o.Kind == OperationEnrich:
		return o.Enrichment.check()
	case o.Kind == OperationWindow && o.Select != "":
		return Disallow("a window has no SELECT").WithRemedy("reshape its results with a second Pipe")
	case o.Kind == OperationWindow:
		return cmp.Or(o.Aggregation.check(), o.Windowing.check())
	}
	return Disallow("%.32q is not an operation", o.Kind).WithRemedy("use forward, enrich or window")
}

func (e Enrichment) check() error {
	switch {
	case e.Freshness != LookupLatest && e.Freshness != LookupStrict:
		return Disallow("%.32q is not a freshness", e.Freshness).WithRemedy("use latest or strict")
	case !slices.Contains([]MissPolicy{MissForward, MissDrop, MissQuarantine}, e.OnMiss):
		return Disallow("%.32q is not a policy for a miss", e.OnMiss).WithRemedy("use forward, drop or quarantine")
	case e.Named != nil && !namedKeyPattern.MatchString(*e.Named):
		return Disallow("%.80q cannot be a named key", *e.Named).
			WithRemedy("use up to 64 lower-case letters, digits and underscores, a letter first")
	}
	return nil
}

func (a Aggregation) check() error {
	switch {
	case a.Kind == Count:
		return nil
	case !slices.Contains([]AggregationKind{Sum, Average, Min, Max}, a.Kind):
		return Disallow("%.32q is not an aggregation", a.Kind).WithRemedy("use count, sum, average, min or max")
	case a.Value == nil:
		return Disallow("%s has no value", a.Kind).WithRemedy("name the field that holds it")
	}
	return a.Value.Check(MaxPipePathBytes)
}

func (w Windowing) check() error {
	for _, d := range []*time.Duration{&w.Width, w.Slide, w.MaxLate, w.Watermark, w.Grace, w.Idle, w.Expire} {
		if d != nil && *d <= 0 {
			return Disallow("the window has a duration of %v", *d).
				WithRemedy("make window_ns, and each other that is given, above zero")
		}
	}
	held := cmp.Or(w.MaxLate, w.Grace)
	switch {
	case w.Time != EventTime && w.Time != IngestTime:
		return Disallow("%.32q is not a kind of time", w.Time).WithRemedy("use event or ingest")
	case w.Step() > w.Width || (w.Width-1)/w.Step() >= MaxWindowOverlap:
		return Disallow("a window of %v cannot slide by %v", w.Width, w.Step()).
			WithRemedy("slide by at most its width, and at least 1/%d of that", MaxWindowOverlap)
	case w.Time == IngestTime && cmp.Or(w.MaxLate, w.Watermark) != nil:
		return Disallow("no record is late by ingest time").
			WithRemedy("go by event time, or leave MAX_LATE and WATERMARK out")
	case w.MaxLate != nil && w.Watermark != nil:
		return Disallow("MAX_LATE and WATERMARK are two rules for lateness").WithRemedy("choose one")
	case w.Watermark == nil && cmp.Or(w.Grace, w.Idle) != nil:
		return Disallow("GRACE and IDLE need a WATERMARK").WithRemedy("add one, or leave them out")
	case w.Expire != nil && held != nil && *w.Expire <= *held:
		return Disallow("windows would expire after %v, but take records for %v", *w.Expire, *held).
			WithRemedy("make EXPIRE longer than MAX_LATE and GRACE")
	case w.KeyLimit != nil && (*w.KeyLimit <= 0 || *w.KeyLimit > MaxWindowGroups):
		return Disallow("the key limit is %d", *w.KeyLimit).WithRemedy("use from 1 to %d", MaxWindowGroups)
	case w.ByteLimit != nil && (*w.ByteLimit <= 0 || *w.ByteLimit > MaxWindowBytes):
		return Disallow("the byte limit is %d", *w.ByteLimit).WithRemedy("use from 1 to %d", MaxWindowBytes)
	}
	return nil
}

package api

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// The limits of windows.
const (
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

// The metadata of a window's results.
const (
	WindowEmitted  = "window.emitted"
	WindowRevision = "window.revision"
)

// WindowTime says which of a record's times picks its window.
type WindowTime string

// The kinds of WindowTime.
const (
	EventTime  WindowTime = "event"
	IngestTime WindowTime = "ingest"
)

// Windowing holds the options of a window. docs/totals.md gives their rules.
type Windowing struct {
	// One of Width, Months and Session is set, or none for totals that run for ever.
	Width  time.Duration `json:"window_ns"`
	Months int           `json:"window_months,omitempty"`
	// Session is the silence that ends a group's window.
	Session time.Duration `json:"session_ns,omitempty"`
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

// Windowed reports whether time is cut into windows at all.
func (w Windowing) Windowed() bool { return w.Width != 0 || w.Months != 0 || w.Session != 0 }

// Overlap is the most windows that one record falls in.
func (w Windowing) Overlap() int {
	if w.Width <= 0 {
		return 1
	}
	return int((w.Width-1)/w.Step()) + 1
}

// AggregationKind is what a window computes.
type AggregationKind string

// The aggregations.
const (
	Count   AggregationKind = "count"
	Sum     AggregationKind = "sum"
	Average AggregationKind = "average"
	Min     AggregationKind = "min"
	Max     AggregationKind = "max"
	// These need a Compute.
	First      AggregationKind = "first"
	Last       AggregationKind = "last"
	Distinct   AggregationKind = "distinct"
	Percentile AggregationKind = "percentile"
	Top        AggregationKind = "top"
)

// Aggregation has a Value unless it is a Count.
type Aggregation struct {
	Kind  AggregationKind `json:"aggregation"`
	Value *Field          `json:"value,omitempty"`
}

// WindowResult is the payload of an emitted record: one group's totals in one window.
type WindowResult struct {
	// Group is a string, number or boolean; base64 for bytes; null if it is that, or there is no grouping.
	Group json.RawMessage `json:"group"`
	Pane  int64           `json:"pane"`
	Start Nanos           `json:"pane_start_ns"`
	End   Nanos           `json:"pane_end_ns"`
	Count uint64          `json:"count"`
	// Sum, Min and Max are exact decimals. They are nil if no record had a value.
	Sum           *string `json:"sum"`
	Average       *string `json:"average"`
	Min           *string `json:"min,omitempty"`
	Max           *string `json:"max,omitempty"`
	StoreSequence uint64  `json:"store_seq"`
	// Revision rises each time that a record changes a result that has been emitted.
	Revision uint64 `json:"revision"`
}

// checkTotals takes a window that has its defaults.
func (o Operation) checkTotals() error {
	if err := cmp.Or(o.Windowing.check(), o.checkShape()); err != nil {
		return err
	}
	if o.Compute != nil {
		return o.checkCompute()
	}
	return o.Aggregation.check()
}

// checkShape refuses windows that are cut in two ways, or in none where one is needed.
func (o Operation) checkShape() error {
	const maxMonths = 1200
	switch {
	case o.Width != 0 && (o.Months != 0 || o.Session != 0) || o.Months != 0 && o.Session != 0:
		return Disallow("the totals have two kinds of window").WithRemedy("choose a duration, months or SESSION")
	case o.Months < 0 || o.Months > maxMonths:
		return Disallow("the window is %d months long", o.Months).WithRemedy("use from 1 to %d", maxMonths)
	case o.Compute == nil && (o.Months != 0 || o.Session != 0 || o.Zone != ""):
		return Disallow("ZONE, SESSION and months need totals that have names").
			WithRemedy("write them as in BY city = JSON city COMPUTE orders = COUNT")
	case o.Compute == nil && o.Width == 0:
		return Disallow("the window has a duration of 0s").
			WithRemedy("make window_ns above zero or, for totals that run for ever, write COMPUTE name = aggregate")
	case o.Slide != nil && o.Width == 0:
		return Disallow("only a window of a fixed duration can slide").WithRemedy("leave SLIDE out")
	case !o.Windowed() && cmp.Or(o.MaxLate, o.Watermark, o.Expire) != nil:
		return Disallow("totals without a window never close or expire").
			WithRemedy("add WINDOW or SESSION, or leave WATERMARK, MAX_LATE and EXPIRE out")
	}
	return nil
}

// checkEmits refuses a window that has no result to emit.
func (o Operation) checkEmits() error {
	if o.Compute == nil && o.MaxLate == nil && o.Watermark == nil {
		return Disallow("these windows never close, so they cannot be emitted").
			WithRemedy("go by event time, with MAX_LATE or WATERMARK")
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
	durations := []*time.Duration{&w.Width, &w.Session, w.Slide, w.MaxLate, w.Watermark, w.Grace, w.Idle, w.Expire}
	for _, d := range durations {
		if d != nil && (*d < 0 || *d == 0 && d != &w.Width && d != &w.Session) {
			return Disallow("the window has a duration of %v", *d).
				WithRemedy("make window_ns, and each other that is given, above zero")
		}
	}
	held := cmp.Or(w.MaxLate, w.Grace)
	switch {
	case w.Time != EventTime && w.Time != IngestTime:
		return Disallow("%.32q is not a kind of time", w.Time).WithRemedy("use event or ingest")
	case w.Width > 0 && (w.Step() > w.Width || w.Overlap() > MaxWindowOverlap):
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

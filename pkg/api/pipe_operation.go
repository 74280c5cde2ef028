package api

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/google/uuid"
)

// The limits of Pipes.
const (
	MaxPipePathBytes   = 512
	MaxExpressionBytes = 4096
)

// The metadata that Pipes add to records.
const (
	EnrichMatched    = "enrich.matched"
	EnrichSequence   = "enrich.seq"
	EnrichPayload    = "enrich.payload"
	EnrichQuarantine = "enrich.quarantine"
)

// OperationKind is the chief thing that a Pipe does.
type OperationKind string

// The operations.
const (
	OperationForward OperationKind = "forward"
	OperationEnrich  OperationKind = "enrich"
	OperationWindow  OperationKind = "window"
)

// Operation is what a Pipe does with each record. Its fields are in the order in which a record meets them.
type Operation struct {
	// Kind is OperationWindow for all that totals, and otherwise OperationEnrich for all that looks rows up.
	Kind OperationKind `json:"operation"`
	// Key gives the value that enrich looks up, or that a window without a Compute groups by.
	Key *Field `json:"key,omitempty"`
	// TimeField, if set, gives the event time in place of the record's own.
	TimeField *Field `json:"time_field,omitempty"`
	// Zone is that of days and months, and of times that name none.
	Zone        string         `json:"zone,omitempty"`
	Deduplicate *Deduplication `json:"deduplicate,omitempty"`
	Join        *Join          `json:"join,omitempty"`

	// These are CEL. Where keeps only the records for which it is true, and Each gives a list to make outputs of.
	Where string `json:"where,omitempty"`
	Each  string `json:"each,omitempty"`
	// Select, OutputKey and Metadata make those parts of an output, and DeleteWhen makes it a tombstone.
	Select     string `json:"select,omitempty"`
	OutputKey  string `json:"output_key,omitempty"`
	Metadata   string `json:"metadata,omitempty"`
	DeleteWhen string `json:"delete_when,omitempty"`

	Compute *Compute `json:"compute,omitempty"`
	*Enrichment
	*Windowing
}

// Enriches reports whether records are looked up in a store, as they may be before a Compute.
func (o Operation) Enriches() bool {
	return o.Kind == OperationEnrich || o.Kind == OperationWindow && o.Compute != nil && o.Enrichment != nil
}

// Expressions lists the texts that are CEL. Those that were not given are left out.
func (o Operation) Expressions() []string {
	all := []string{o.Where, o.Each, o.Select, o.OutputKey, o.Metadata, o.DeleteWhen}
	return slices.DeleteFunc(all, func(text string) bool { return text == "" })
}

// OnMissing is the policy for a record that finds no row or no partner. It is empty if none is looked for.
func (o Operation) OnMissing() MissPolicy {
	switch {
	case o.Join != nil:
		return cmp.Or(o.Join.OnMiss, MissDrop)
	case o.Enriches():
		return o.WithDefaults().OnMiss
	}
	return ""
}

// MarshalJSON keeps an Operation from faster encoders, one of which looks in the wrong
// place to see whether a field behind an embedded pointer is empty.
func (o Operation) MarshalJSON() ([]byte, error) {
	type plain Operation
	return json.Marshal(plain(o))
}

// LookupFreshness is a word of the protocol. With either, enrich waits for a store to catch up with its Feed.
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

// WithDefaults returns a copy that has the options of its Kind, filled in, and no others.
func (o Operation) WithDefaults() Operation {
	enriches := o.Enriches()
	enrichment := *cmp.Or(o.Enrichment, &Enrichment{})
	windowing := *cmp.Or(o.Windowing, &Windowing{})
	o.Enrichment, o.Windowing = nil, nil
	if enriches {
		o.Enrichment = &Enrichment{
			Freshness: cmp.Or(enrichment.Freshness, LookupLatest),
			Named:     enrichment.Named,
			OnMiss:    cmp.Or(enrichment.OnMiss, MissForward),
		}
	}
	if o.Kind == OperationWindow {
		windowing.Time = cmp.Or(windowing.Time, EventTime)
		o.Windowing = &windowing
	} else if !enriches {
		o.Key = nil
	}
	return o
}

// check takes an Operation that has its defaults.
func (o Operation) check() error {
	if err := cmp.Or(o.checkSizes(), o.checkCombination()); err != nil {
		return err
	}
	if o.Enriches() {
		if err := o.Enrichment.check(); err != nil {
			return err
		}
	}
	if o.Kind == OperationWindow {
		return o.checkTotals()
	}
	return nil
}

func (o Operation) checkSizes() error {
	for _, text := range o.Expressions() {
		if len(text) > MaxExpressionBytes {
			return Disallow("an expression is %d bytes long", len(text)).
				WithRemedy("keep each to %d", MaxExpressionBytes)
		}
	}
	for _, field := range []*Field{o.Key, o.TimeField} {
		if field != nil && field.Check(MaxPipePathBytes) != nil {
			return field.Check(MaxPipePathBytes)
		}
	}
	return nil
}

// checkCombination refuses clauses that make no sense together.
func (o Operation) checkCombination() error {
	totals := o.Kind == OperationWindow
	switch {
	case !slices.Contains([]OperationKind{OperationForward, OperationEnrich, OperationWindow}, o.Kind):
		return Disallow("%.32q is not an operation", o.Kind).WithRemedy("use forward, enrich or window")
	case o.Enriches() && o.Key == nil:
		return Disallow("enrich has no key to look up").WithRemedy(`give one, such as {"kind":"key"}`)
	case o.Enriches() && o.Join != nil:
		return Disallow("ENRICH and JOIN would both give the row").WithRemedy("do one of them in a second Pipe")
	case !totals && o.Compute != nil:
		return Disallow("%s computes no totals", o.Kind).WithRemedy("make the operation a window")
	case totals && o.OutputKey+o.Metadata+o.DeleteWhen != "":
		return Disallow("KEY, METADATA and DELETE WHEN do not apply to totals").
			WithRemedy("reshape the results with a second Pipe")
	case totals && o.Compute == nil && (o.Select != "" || o.Each != "" || o.Join != nil):
		return Disallow("a window has no SELECT, EACH or JOIN unless its totals are named").
			WithRemedy("write them as COMPUTE name = aggregate")
	case totals && o.TimeField != nil && o.Time == IngestTime:
		return Disallow("TIME and INGEST are two kinds of time").WithRemedy("choose one")
	case o.TimeField != nil && o.TimeField.Type != "" && o.TimeField.Type != AsTimestamp:
		return Disallow("TIME is read as a timestamp, not as %s", o.TimeField.Type).WithRemedy("leave AS out")
	}
	return nil
}

func (e Enrichment) check() error {
	switch {
	case e.Freshness != LookupLatest && e.Freshness != LookupStrict:
		return Disallow("%.32q is not a freshness", e.Freshness).WithRemedy("use latest or strict")
	case !slices.Contains([]MissPolicy{MissForward, MissDrop, MissQuarantine}, e.OnMiss):
		return Disallow("%.32q is not a policy for a miss", e.OnMiss).WithRemedy("use forward, drop or quarantine")
	case e.Named != nil:
		return checkKeyName(*e.Named)
	}
	return nil
}

package operate

import (
	"strconv"

	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// One Step looks up at most maxLookups distinct values, of about maxLookupBytes together.
const (
	maxLookups     = 8 * api.MaxRows
	maxLookupBytes = 1 << 20
)

// noLookup stands for the Lookup of a value that no row can have.
const noLookup = -1

// Enrich is one Step's worth of enrichment: what it needs to know, and what then comes of it.
type Enrich struct {
	op     api.Operation
	rules  expr.Rules
	inputs []Input
	// lookupOf gives each Input's place in Lookups, or noLookup.
	lookupOf []int
	// Lookups are for the runner to answer. It must answer the first.
	Lookups []Lookup
}

// Lookup asks for the row that has a value: as a named key's tuple, or else as its key, in Data.
type Lookup struct {
	Value api.Value

	Answered bool
	Found    bool
	Payload  []byte
	// Sequence is the store's at the time.
	Sequence uint64
}

// PlanEnrich finds what the first of the Inputs need looked up.
func PlanEnrich(op api.Operation, rules expr.Rules, inputs []Input) *Enrich {
	e := &Enrich{op: op, rules: rules, inputs: inputs}
	places := map[api.Value]int{}
	bytes := 0
	for _, in := range inputs[:min(len(inputs), maxStepItems)] {
		record := extract.Record{Content: in.Content(in.At)}
		field, _ := record.Value(*op.Key)
		value, possible := e.lookupValue(field)
		place, known := places[value]
		switch {
		case !possible:
			place = noLookup
		case known:
		case len(e.Lookups) == maxLookups || bytes >= maxLookupBytes:
			return e
		default:
			place = len(e.Lookups)
			places[value] = place
			bytes += len(value.Data)
			e.Lookups = append(e.Lookups, Lookup{Value: value})
		}
		e.lookupOf = append(e.lookupOf, place)
	}
	return e
}

// lookupValue turns a field into what is looked up, and reports whether any row could have that.
func (e *Enrich) lookupValue(v api.Value) (value api.Value, possible bool) {
	switch {
	case v.Kind == api.ValueNull || len(v.Data) > api.MaxRowKeyBytes:
		return v, false
	case e.op.Named != nil:
		return v, true
	case v.Kind == api.ValueBool || v.Kind == api.ValueInt:
		v.Data = v.String()
	}
	return api.Value{Kind: api.ValueBytes, Data: v.Data}, v.Data != ""
}

// Apply decides the records up to the first whose Lookup was not answered.
func (e *Enrich) Apply(s *Step) {
	d := enricher{Enrich: e, step: s, metadata: map[string][]byte{}}
	used := 0
	for i, place := range e.lookupOf {
		lookup := Lookup{Answered: true}
		if place != noLookup {
			lookup = e.Lookups[place]
		}
		if s.full() || !lookup.Answered {
			break
		}
		if room := d.decide(e.inputs[i], lookup); !room {
			break
		}
		used++
	}
	s.consume(e.inputs[:used])
}

// enricher decides records one by one, and reuses its buffers between them.
type enricher struct {
	*Enrich
	step     *Step
	scope    expr.Scope
	metadata map[string][]byte
	digits   []byte
}

var yes, no = []byte("true"), []byte("false")

// decide applies WHERE, SELECT and the miss policy to one record. It reports false if the Step has no room for it.
func (d *enricher) decide(in Input, lookup Lookup) (room bool) {
	d.scope = in.scope()
	d.scope.Row = lookup.Payload
	d.scope.Matched = lookup.Found
	diverted := !lookup.Found && d.op.OnMiss != api.MissForward
	// A miss that its policy drops or quarantines is not put to a condition on the row that it lacks.
	skipsWhere := diverted && d.rules.WhereUsesRow
	if !skipsWhere && !d.step.keeps(d.rules, in, &d.scope) {
		return true
	}
	room = d.write(in, lookup, diverted)
	if room && !lookup.Found {
		d.step.counts().Missed++
	}
	return room
}

func (d *enricher) write(in Input, lookup Lookup, diverted bool) (room bool) {
	content := d.scope.Content
	content.Metadata = d.marked(content.Metadata, lookup)
	content.EventTime = &d.scope.Event
	if diverted {
		if d.op.OnMiss != api.MissQuarantine {
			return true
		}
		content.Metadata[api.EnrichQuarantine] = yes
		return d.step.write(journal.Quarantine, in, content)
	}
	payload, err := d.rules.Payload(&d.scope)
	if err != nil {
		d.step.skip(&d.step.counts().Unreadable, in, err)
		return true
	}
	content.Payload = payload
	return d.step.write(journal.Output, in, content)
}

// marked is the metadata with this lookup's entries, and none that an earlier Pipe's left.
func (d *enricher) marked(metadata map[string][]byte, lookup Lookup) map[string][]byte {
	clear(d.metadata)
	for name, value := range metadata {
		if name != api.EnrichPayload && name != api.EnrichQuarantine {
			d.metadata[name] = value
		}
	}
	d.digits = strconv.AppendUint(d.digits[:0], lookup.Sequence, 10)
	d.metadata[api.EnrichSequence] = d.digits
	d.metadata[api.EnrichMatched] = no
	if lookup.Found {
		d.metadata[api.EnrichMatched] = yes
	}
	if len(lookup.Payload) > 0 {
		d.metadata[api.EnrichPayload] = lookup.Payload
	}
	return d.metadata
}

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

// Enrich is one Step's worth of enrichment: what it needs to know, and what then comes of it.
type Enrich struct {
	op     api.Operation
	rules  expr.Rules
	inputs []Input
	// needs gives each Input's place in Lookups, or -1 if no row can have its value.
	needs []int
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
	e, places, bytes := &Enrich{op: op, rules: rules, inputs: inputs}, map[api.Value]int{}, 0
	for _, in := range inputs[:min(len(inputs), maxStepItems)] {
		record := extract.Record{Content: in.Content(in.At)}
		value, possible := e.sought(record.Value(*op.Key))
		place, known := places[value]
		switch {
		case !possible:
			place = -1
		case known:
		case len(e.Lookups) == maxLookups || bytes >= maxLookupBytes:
			return e
		default:
			place, places[value], bytes = len(e.Lookups), len(e.Lookups), bytes+len(value.Data)
			e.Lookups = append(e.Lookups, Lookup{Value: value})
		}
		e.needs = append(e.needs, place)
	}
	return e
}

func (e *Enrich) sought(v api.Value) (sought api.Value, possible bool) {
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
	d := enriching{Enrich: e, step: s, metadata: map[string][]byte{}}
	used := 0
	for i, place := range e.needs {
		lookup := Lookup{Answered: true}
		if place >= 0 {
			lookup = e.Lookups[place]
		}
		if s.full() || !lookup.Answered || !d.decide(e.inputs[i], lookup) {
			break
		}
		used++
	}
	s.consume(e.inputs[:used])
}

// enriching holds what is used again for each record.
type enriching struct {
	*Enrich
	step     *Step
	scope    expr.Scope
	metadata map[string][]byte
	digits   []byte
}

var yes, no = []byte("true"), []byte("false")

func (d *enriching) decide(in Input, lookup Lookup) (room bool) {
	d.scope = in.scope()
	d.scope.Row, d.scope.Matched = lookup.Payload, lookup.Found
	// A miss that its policy turns aside is not put to a condition on the row that it lacks.
	aside := !lookup.Found && d.op.OnMiss != api.MissForward
	if (!aside || !d.rules.WhereUsesRow) && !d.step.keeps(d.rules, in, &d.scope) {
		return true
	}
	content := d.scope.Content
	content.Metadata, content.EventTime = d.marked(content.Metadata, lookup), &d.scope.Event
	var err error
	switch room = true; {
	case aside && d.op.OnMiss == api.MissQuarantine:
		content.Metadata[api.EnrichQuarantine] = yes
		room = d.step.write(journal.Quarantine, in, content)
	case aside:
	default:
		if content.Payload, err = d.rules.Payload(&d.scope); err != nil {
			d.step.skip(&d.step.counts().Unreadable, in, err)
		} else {
			room = d.step.write(journal.Output, in, content)
		}
	}
	if room && !lookup.Found {
		d.step.counts().Missed++
	}
	return room
}

// marked is the metadata with this lookup's entries, and none that an earlier Pipe's left.
func (d *enriching) marked(metadata map[string][]byte, lookup Lookup) map[string][]byte {
	clear(d.metadata)
	for name, value := range metadata {
		if name != api.EnrichPayload && name != api.EnrichQuarantine {
			d.metadata[name] = value
		}
	}
	d.digits = strconv.AppendUint(d.digits[:0], lookup.Sequence, 10)
	d.metadata[api.EnrichSequence], d.metadata[api.EnrichMatched] = d.digits, no
	if lookup.Found {
		d.metadata[api.EnrichMatched] = yes
	}
	if len(lookup.Payload) > 0 {
		d.metadata[api.EnrichPayload] = lookup.Payload
	}
	return d.metadata
}

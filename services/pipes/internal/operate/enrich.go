package operate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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

// noLookup stands for the Lookup of a value that no row can have, and badLookup for that of a field that is no value.
const (
	noLookup = -1 - iota
	badLookup
)

// enrich is ENRICH. It gives each record the row that its field names.
type enrich struct {
	op       api.Operation
	rules    expr.Rules
	next     Stage
	readsRow bool
	// lookups are those of the Step in hand, and lookupOf has each of its Inputs' place in them.
	lookups  []Lookup
	lookupOf []int

	// These are used again for each record.
	metadata map[string][]byte
	digits   []byte
}

var namesRow = regexp.MustCompile(`\brow(_raw)?\b`)

func newEnrich(op api.Operation, rules expr.Rules, next Stage) *enrich {
	// METADATA also finds the row among the entries that the lookup has added.
	readsRow := slices.ContainsFunc(op.Expressions(), namesRow.MatchString) || strings.Contains(op.Metadata, "metadata")
	return &enrich{op: op, rules: rules, next: next, readsRow: readsRow, metadata: map[string][]byte{}}
}

// Lookup asks for the row that has a value, as its key or under a named key.
type Lookup struct {
	Value api.Value

	Answered bool
	Found    bool
	Payload  []byte
	// Unfit says that there is no row only because the key's latest record could not be one.
	Unfit bool
	// Sequence is the store's at the time.
	Sequence uint64
}

func (e *enrich) plan(inputs []Input, zone *time.Location) []Lookup {
	e.lookups, e.lookupOf = nil, e.lookupOf[:0]
	places := map[api.Value]int{}
	bytes := 0
	for _, in := range inputs[:min(len(inputs), maxStepItems)] {
		record := extract.Record{Content: in.content(), Zone: zone}
		value, err := record.Value(*e.op.Key)
		place, known := places[value]
		switch {
		case errors.Is(err, extract.ErrNotJSON) && e.op.OnMiss != api.MissDrop:
			place = noLookup // the protocol calls this a miss, and the record is kept
		case err != nil:
			place = badLookup
		case !e.canFind(value):
			place = noLookup
		case known:
		case len(e.lookups) == maxLookups || bytes >= maxLookupBytes:
			return e.lookups
		default:
			place = len(e.lookups)
			places[value] = place
			bytes += len(value.Data)
			e.lookups = append(e.lookups, Lookup{Value: value})
		}
		e.lookupOf = append(e.lookupOf, place)
	}
	return e.lookups
}

// canFind reports whether any row could have a value.
func (e *enrich) canFind(v api.Value) bool {
	isEmpty := v.Data == "" && (v.Kind == api.ValueText || v.Kind == api.ValueBytes)
	return v.Kind != api.ValueNull && len(v.Data) <= api.MaxRowKeyBytes && (!isEmpty || e.op.Named != nil)
}

// errUnfitRow leaves out the store's reason, which quotes a record that the readers of the rejects may be denied.
var errUnfitRow = errors.New("ENRICH failed: the latest record of the row's key does not fit the StateStore; " +
	"INSPECT UNFIT says why")

var yes, no = []byte("true"), []byte("false")

func (e *enrich) Take(s *Step, r *Record) error {
	lookup, err := e.lookupFor(s, r)
	if err != nil {
		return err
	}
	r.Row, r.Matched = lookup.Payload, lookup.Found
	r.Marked = e.marked(r.Metadata, lookup)
	r.rowIsRead = lookup.Found && e.readsRow
	if lookup.Unfit && !r.Tombstone {
		return cmp.Or(e.filter(r), errUnfitRow)
	}
	if lookup.Found || r.Tombstone || e.op.OnMiss == api.MissForward {
		r.Unmatched = !lookup.Found && !r.Tombstone
		return e.next.Take(s, r)
	}
	if err := e.filter(r); err != nil {
		return err
	}
	if e.op.OnMiss == api.MissQuarantine {
		r.Marked[api.EnrichQuarantine] = yes
		missed := r.Content
		missed.Metadata, missed.EventTime = r.Marked, &r.Event
		return cmp.Or(s.write(journal.Quarantine, missed), errMissed)
	}
	return errMissed
}

// filter puts a record that goes no further to WHERE, unless that is a condition on the row that it lacks.
func (e *enrich) filter(r *Record) error {
	if e.rules.WhereUsesRow {
		return nil
	}
	return passes(e.rules, r)
}

// lookupFor finds the answer for the Step's next record.
func (e *enrich) lookupFor(s *Step, r *Record) (Lookup, error) {
	if s.entry.Inputs >= len(e.lookupOf) {
		return Lookup{}, errDeferred
	}
	switch place := e.lookupOf[s.entry.Inputs]; {
	case place == badLookup && !r.Tombstone:
		_, err := r.Fields.Value(*e.op.Key)
		return Lookup{}, fmt.Errorf("ENRICH failed: %w", err)
	case place < 0:
		return Lookup{}, nil
	case !e.lookups[place].Answered:
		return Lookup{}, errDeferred
	default:
		return e.lookups[place], nil
	}
}

// marked is the metadata with this lookup's entries, and none that an earlier Pipe's left.
func (e *enrich) marked(metadata map[string][]byte, lookup Lookup) map[string][]byte {
	clear(e.metadata)
	for name, value := range metadata {
		if name != api.EnrichPayload && name != api.EnrichQuarantine {
			e.metadata[name] = value
		}
	}
	e.digits = strconv.AppendUint(e.digits[:0], lookup.Sequence, 10)
	e.metadata[api.EnrichSequence] = e.digits
	e.metadata[api.EnrichMatched] = no
	if lookup.Found {
		e.metadata[api.EnrichMatched] = yes
	}
	if len(lookup.Payload) > 0 {
		e.metadata[api.EnrichPayload] = lookup.Payload
	}
	return e.metadata
}

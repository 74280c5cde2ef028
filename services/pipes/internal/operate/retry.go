package operate

import (
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// Retry is what the rejects Feed says of a record that is sent through again.
type Retry struct {
	// Origin is where the record lies in its source. That of a result is in the Feed that refused it.
	Origin journal.Place
	kind   api.RejectKind
	// objection, if set, is why it must stay rejected.
	objection error
	// noted says that the record is as it came, and that a note held the rest.
	noted bool
}

// RejectsReader picks one Pipe's rejects out of a Feed that others may have written too.
type RejectsReader struct {
	pipe  uuid.UUID
	after order.Position
	// notes are those whose records have yet to come, by the sequence numbers of those.
	notes map[uint64]map[string][]byte
}

// NewRejectsReader finds the rejects after a position.
func NewRejectsReader(pipe uuid.UUID, after order.Position) *RejectsReader {
	return &RejectsReader{pipe: pipe, after: after, notes: map[uint64]map[string][]byte{}}
}

// From is the stamp after which to read. A note lies one stamp before its record, and perhaps before the position.
func (r *RejectsReader) From() order.Stamp { return max(r.after.Stamp-2, 0) }

// Read takes the Feed's next records.
func (r *RejectsReader) Read(run *Run) (found []Input) {
	if run.Producer != r.pipe {
		return nil
	}
	for _, in := range run.Inputs() {
		sequence := run.Base + uint64(run.Step(in.At))
		marks, noted := r.notes[sequence]
		delete(r.notes, sequence)
		if !noted {
			marks = run.Content(in.At).Metadata
		}
		cursor := api.Cursor(marks[api.RejectCursor])
		origin, err := order.ParseCursor(cursor, order.FeedOf(cursor))
		switch {
		case !noted && marks[api.RejectNote] != nil:
			r.notes[sequence+1] = marks
		case cursor != "" && err == nil && in.Position(in.At).After(r.after):
			in.Retry = &Retry{
				Origin: journal.Place{Feed: order.FeedOf(cursor), Position: origin},
				kind:   api.RejectKind(marks[api.RejectKindName]), noted: noted,
			}
			found = append(found, in)
		}
	}
	return found
}

// unreject takes a record that is retried out of the counts of rejects.
func (s *Step) unreject(in Input) {
	c := s.counts()
	decrement(counterOf(c, in.Retry.kind))
	if in.Retry.kind != api.RejectResult {
		decrement(&c.Rejected)
	}
	decrement(&c.Retryable)
	decrement(&s.entry.Retry.Left)
	c.Retried++
	s.entry.Retry.After = in.Place()
}

func decrement(n *uint64) { *n -= min(*n, 1) }

// retryResult offers a result to the output Feed again.
func (s *Step) retryResult(r *Record) {
	s.entry.Inputs++
	s.unreject(r.Input)
	result := r.Content
	result.EventTime = &r.Event
	if objection := r.Input.Retry.objection; objection != nil {
		s.addReject(result, r.Input.Origin(), api.RejectResult, objection)
	} else {
		s.emitFrom(r.Input.Origin(), result)
	}
}

const toForce = ", and a StateStore or an Index would go back to this one; RETRY PIPE with FORCE sends it even so"

var (
	errSuperseded      = errors.New("a newer record of its key has followed it" + toForce)
	errMaybeSuperseded = errors.New("a newer record of its key may have followed it and expired" + toForce)
)

// RivalSearch looks through one Feed for records that are newer than some that are retried, and have their keys.
type RivalSearch struct {
	keyOf   func(Input) []byte
	retries map[string][]*Retry
	from    order.Stamp
}

// Rivals prepares a search of each Feed that the Inputs came from. Totals take their records in any order, so
// only their results have rivals.
func (c *Chain) Rivals(inputs []Input) map[uuid.UUID]*RivalSearch {
	searches := map[uuid.UUID]*RivalSearch{}
	for _, in := range inputs {
		if c.totals && in.Retry.kind != api.RejectResult {
			continue
		}
		origin := in.Retry.Origin
		search := searches[origin.Feed]
		if search == nil {
			search = &RivalSearch{keyOf: c.keyOf, retries: map[string][]*Retry{}, from: Never}
			searches[origin.Feed] = search
		}
		key := string(c.keyOf(in))
		search.retries[key] = append(search.retries[key], in.Retry)
		search.from = min(search.from, origin.Stamp)
	}
	for _, search := range searches {
		for _, retries := range search.retries {
			slices.SortFunc(retries, func(a, b *Retry) int { return a.Origin.Compare(b.Origin) })
		}
	}
	return searches
}

// keyOf is the key of a record's output. Where that depends on more than the record, its own key stands in.
func (c *Chain) keyOf(in Input) []byte {
	c.record.load(in, c.zone)
	if key, err := c.rules.Key(&c.record.Scope); err == nil {
		return key
	}
	return c.record.Key
}

// From is the stamp after which to read.
func (r *RivalSearch) From() order.Stamp { return max(r.from-1, 0) }

// Lost says that the Feed's records through a stamp are gone.
func (r *RivalSearch) Lost(through order.Stamp) {
	for _, retries := range r.retries {
		for _, retry := range retries {
			if retry.Origin.Stamp < through {
				retry.objection = errMaybeSuperseded
			}
		}
	}
}

// Meet takes the Feed's next records.
func (r *RivalSearch) Meet(later []Input) {
	for _, in := range later {
		key := r.keyOf(in)
		// Retries of one key are in their source's order, so each record settles the first few for good.
		retries := r.retries[string(key)]
		for ; len(retries) > 0 && in.Position(in.At).After(retries[0].Origin.Position); retries = retries[1:] {
			retries[0].objection = errSuperseded
			r.retries[string(key)] = retries[1:]
		}
	}
}

package operate

import (
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/totals"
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
	// repeated says that totals rejected it because they had been past it before.
	repeated bool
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
				repeated: string(marks[api.RejectReason]) == totals.ErrRepeated.Error(),
			}
			found = append(found, in)
		}
	}
	return found
}

// ObjectToRepeats keeps back the retried records that totals would count twice.
func ObjectToRepeats(inputs []Input) {
	for _, in := range inputs {
		if in.Retry.repeated {
			in.Retry.objection = totals.ErrRepeated
		}
	}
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
	errMaybeSuperseded = errors.New("a newer record of its key may have followed it and be gone" + toForce)
)

// RivalSearch looks through some Feeds for records that are newer than some that are retried, and give their keys.
type RivalSearch struct {
	Feeds   []uuid.UUID
	keysOf  func(Input) []string
	retries map[string][]*Retry
	from    order.Stamp
}

// Rivals prepares a search of each group of Feeds that any of the Inputs came from. One that came from no group stays
// rejected, as the Pipe has no business in its Feed any more. Totals take their records in any order, so only their
// results have rivals.
func (c *Chain) Rivals(inputs []Input, groups [][]uuid.UUID) (searches []*RivalSearch) {
	searchOf := map[uuid.UUID]*RivalSearch{}
	for _, feeds := range groups {
		search := &RivalSearch{Feeds: feeds, keysOf: c.keysOf, retries: map[string][]*Retry{}, from: Never}
		searches = append(searches, search)
		for _, feed := range feeds {
			searchOf[feed] = search
		}
	}
	for _, in := range inputs {
		switch search := searchOf[in.Retry.Origin.Feed]; {
		case c.window != nil && in.Retry.kind != api.RejectResult:
		case search == nil:
			in.Retry.objection = errMaybeSuperseded
		default:
			search.add(in)
		}
	}
	for _, search := range searches {
		for _, retries := range search.retries {
			slices.SortFunc(retries, func(a, b *Retry) int { return a.Origin.Compare(b.Origin) })
		}
	}
	return slices.DeleteFunc(searches, func(search *RivalSearch) bool { return len(search.retries) == 0 })
}

func (r *RivalSearch) add(in Input) {
	for _, key := range r.keysOf(in) {
		r.retries[key] = append(r.retries[key], in.Retry)
	}
	r.from = min(r.from, in.Retry.Origin.Stamp)
}

// keysOf gives the keys of a record's outputs. Where they depend on more than the record, its own key stands in.
func (c *Chain) keysOf(in Input) (keys []string) {
	r := &c.record
	r.load(in, c.zone)
	own := []string{string(r.Key)}
	if c.window != nil {
		return own
	}
	items, _ := c.rules.Each(&r.Scope)
	if len(items) == 0 { // as a tombstone may, which KEY then takes whole
		items = make([]expr.Item, 1)
	}
	for _, r.Item = range items {
		key, err := c.rules.Key(&r.Scope)
		if err != nil {
			return own
		}
		keys = append(keys, string(key))
	}
	return slices.Compact(keys)
}

// From is the stamp after which to read.
func (r *RivalSearch) From() order.Stamp { return max(r.from-1, 0) }

// Lost says that a Feed's records through a stamp are gone.
func (r *RivalSearch) Lost(through order.Stamp) {
	for _, retries := range r.retries {
		for _, retry := range retries {
			if retry.Origin.Stamp < through {
				retry.objection = errMaybeSuperseded
			}
		}
	}
}

// Meet takes a Feed's next records.
func (r *RivalSearch) Meet(later []Input) {
	for _, in := range later {
		for _, key := range r.keysOf(in) {
			// Retries of one key are in their source's order, so each record settles the first few for good.
			retries := r.retries[key]
			for ; len(retries) > 0 && in.Place().Compare(retries[0].Origin) > 0; retries = retries[1:] {
				retries[0].objection = errSuperseded
				r.retries[key] = retries[1:]
			}
		}
	}
}

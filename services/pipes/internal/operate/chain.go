package operate

import (
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/totals"
)

// Never is a time that does not come.
const Never order.Stamp = math.MaxInt64

// Stage is one clause of a Pipe. Take gives its verdict on a record, which is most often that of the next Stage.
// It may pass a record on several times. It changes no state, and what it writes is taken back with a rejection.
type Stage interface {
	Take(s *Step, r *Record) error
}

// Holder is a Stage with state, which lives in the journal.
type Holder interface {
	Stage
	// Settle ends each record, whether or not it came this far, and returns the verdict. Only now may the state take
	// the record in. The Chain's last Stage settles first, and it alone may still reject the record.
	Settle(s *Step, r *Record, verdict error) error
	// Due is the ingest time at which it has work even without input, or Never.
	Due(now journal.Time) order.Stamp
	// Advance does all that is due up to an ingest time. It reports false if the Step fills up first.
	Advance(s *Step, to order.Stamp) bool
	// Flush ends a Step, whose Entry must then have all that has changed.
	Flush(s *Step)

	// Restore takes every Change of the journal in order, and passes over those of other Parts. It keeps no bytes.
	Restore(c journal.Change) error
	// Snapshot yields Changes that rebuild the state, with or without those that came before them.
	Snapshot() iter.Seq[journal.Change]
	// Size is how many things it holds, and what they are charged.
	Size() (count int, bytes int64)
}

// Chain is the stages of one Pipe. It belongs to one goroutine.
type Chain struct {
	first Stage
	// holders are in the order of their stages.
	holders []Holder
	// These are nil if it has no such stage.
	enrich   *enrich
	join     *join
	window   *window
	follower follower

	rules  expr.Rules
	zone   *time.Location
	record Record
	// copies says that most records give an output of about their own size.
	copies bool
}

// NewChain builds the stages of an Operation that has its defaults, from the last to the first.
// emits says that totals have a Feed for their results.
func NewChain(op api.Operation, emits bool) (*Chain, error) {
	return newChain(totals.Definition{Operation: op, Emits: emits})
}

// NewStoreChain is NewChain for a Pipe whose Inputs are the changes of a store.
func NewStoreChain(op api.Operation, emits bool) (*Chain, error) {
	return newChain(totals.Definition{Operation: op, Emits: emits, View: true})
}

func newChain(d totals.Definition) (*Chain, error) {
	op := d.Operation
	rules, err := expr.Compile(op)
	if err != nil {
		return nil, err
	}
	c := &Chain{rules: rules, zone: time.UTC}
	if op.Zone != "" {
		if c.zone, err = scalar.Zone(op.Zone); err != nil {
			return nil, err
		}
	}
	if op.Kind == api.OperationWindow {
		if c.window, err = newWindow(d); err != nil {
			return nil, err
		}
	}
	c.copies = c.window == nil && len(op.Expressions()) == 0
	c.prepend(c.lastStage(d.View))
	c.follower, _ = c.first.(follower)
	if c.window != nil && (op.Select != "" || op.Each != "") {
		c.prepend(reshape{rules, c.first})
	}
	if op.Each != "" {
		c.prepend(each{rules, c.first})
	}
	if op.Where != "" {
		c.prepend(where{rules, c.first})
	}
	if op.Enriches() {
		c.enrich = newEnrich(op, rules, c.first)
		c.prepend(c.enrich)
	}
	if op.Join != nil {
		c.join = newJoin(op, c)
		c.prepend(c.join)
	}
	if op.Deduplicate != nil {
		c.prepend(newDeduplicate(*op.Deduplicate, c.first))
	}
	if op.TimeField != nil {
		c.prepend(eventTime{op.TimeField.As(api.AsTimestamp), c.first})
	}
	if c.window != nil {
		c.prepend(noTombstones{c.first})
	}
	if op.Join != nil {
		c.prepend(newFork(op, c.join, c.first))
	}
	return c, nil
}

func (c *Chain) lastStage(followsStore bool) Stage {
	switch {
	case c.window != nil && followsStore:
		return newView(c.window, c)
	case c.window != nil:
		return c.window
	case followsStore:
		return &mirror{output: output{c.rules}, chain: c}
	default:
		return output{c.rules}
	}
}

func (c *Chain) prepend(stage Stage) {
	c.first = stage
	if h, ok := stage.(Holder); ok {
		c.holders = append([]Holder{h}, c.holders...)
	}
}

// Plan says what the first of the Inputs need looked up. The runner must answer the first Lookup before Apply.
func (c *Chain) Plan(inputs []Input) []Lookup {
	if c.enrich == nil {
		return nil
	}
	return c.enrich.plan(inputs, c.zone)
}

// Apply takes Inputs until the Step is full. If it takes them all, it lets time pass up to
// closed, at or before which no other record may follow.
func (c *Chain) Apply(s *Step, inputs []Input, closed order.Stamp) {
	if c.copies {
		s.expect(inputs)
	}
	for _, in := range inputs {
		if !c.take(s, in) {
			break
		}
	}
	if s.entry.Inputs == len(inputs) {
		c.advance(s, closed)
	}
	for _, h := range c.holders {
		h.Flush(s)
	}
	s.entry.Closing = c.Due(s.entry.Time) <= s.entry.Time.Clock
}

// take uses up one Input, and reports false if that must wait for the next Step.
func (c *Chain) take(s *Step, in Input) bool {
	if !c.advance(s, in.Origin().Stamp) || s.full() {
		return false
	}
	if s.items > 0 && len(in.Body(in.At)) > maxStepBytes { // there would be no room to reject it
		return false
	}
	r := &c.record
	r.load(in, c.zone)
	var verdict error
	switch {
	case in.Change != nil:
		return c.follow(s, r)
	case in.Retry != nil && in.Retry.kind == api.RejectResult:
		s.retryResult(r)
		return true
	case in.Retry != nil && in.Retry.objection != nil:
		verdict = refused(in.Retry.objection)
	default:
		verdict = c.judge(s, r)
	}
	if errors.Is(verdict, errDeferred) {
		return false
	}
	s.consume(r, verdict)
	return true
}

// judge puts a record through the stages. It takes effect in all of them or in none.
func (c *Chain) judge(s *Step, r *Record) error {
	s.begin()
	verdict := c.first.Take(s, r)
	if !stands(verdict) {
		s.takeBack()
	}
	for _, h := range slices.Backward(c.holders) {
		verdict = h.Settle(s, r, verdict)
	}
	return verdict
}

// advance runs the clock, which is the source's ingest time. It stops at every moment at which a Holder has something
// due, so a day's backlog passes through the very states that live input would have.
func (c *Chain) advance(s *Step, to order.Stamp) bool {
	for at := order.Stamp(-1); at < to && c.Holds(); {
		at = min(to, c.Due(s.entry.Time))
		for _, h := range c.holders {
			if !h.Advance(s, at) {
				return false
			}
		}
		s.entry.Time.Clock = max(s.entry.Time.Clock, at)
	}
	return true
}

// Holds reports whether the Chain has state. It then needs its records in the order of their stamps.
func (c *Chain) Holds() bool { return len(c.holders) > 0 }

// Due is the ingest time at which the Chain has work even without input, or Never.
func (c *Chain) Due(now journal.Time) order.Stamp {
	due := Never
	for _, h := range c.holders {
		due = min(due, h.Due(now))
	}
	return due
}

// Restore takes the Changes of an Entry. Given every Entry since a Snapshot began, it rebuilds the state.
func (c *Chain) Restore(changes []journal.Change) error {
	for _, h := range c.holders {
		for _, change := range changes {
			if err := h.Restore(change); err != nil {
				return err
			}
		}
	}
	return nil
}

// Snapshot yields the whole state, an Entry's worth at a time.
func (c *Chain) Snapshot() iter.Seq[[]journal.Change] {
	return func(yield func([]journal.Change) bool) {
		var changes []journal.Change
		bytes := 0
		for _, h := range c.holders {
			for change := range h.Snapshot() {
				size := len(change.Key) + len(change.Value)
				if len(changes) > 0 && bytes+size > maxStepBytes/2 {
					if !yield(changes) {
						return
					}
					changes, bytes = nil, 0
				}
				changes = append(changes, change)
				bytes += size
			}
		}
		if len(changes) > 0 {
			yield(changes)
		}
	}
}

// Size is how many things the Chain holds, and what they are charged.
func (c *Chain) Size() (count int, bytes int64) {
	for _, h := range c.holders {
		n, b := h.Size()
		count, bytes = count+n, bytes+b
	}
	return count, bytes
}

package progress

import (
	"encoding/json"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// Proposer is where a range's owner decides calls, for one term. It counts what it has
// logged as if that were committed, so its caller holds each answer back as its
// Certainty says.
type Proposer struct {
	committed *Table
	log       func(command []byte) error
	drafts    map[uuid.UUID]*draft
}

// draft is a resource as it will be once all that has been logged is applied.
type draft struct {
	// resource is nil once it has been forgotten.
	*resource
	// Fetches are counted here, and logged with the next change, so that an idle
	// consumer writes nothing.
	fetches   uint64
	fetchedAt order.Stamp
	changed   chan struct{}
}

// Certainty is what must be known before an answer is given.
type Certainty uint8

const (
	// Confirmed answers logged nothing. They wait until all before them is committed,
	// and a quorum has agreed that this is still the owner.
	Confirmed Certainty = iota
	// Committed answers wait until all that has been logged is committed.
	Committed
	// Hinted answers are given at once. Nothing is lost if they prove wrong.
	Hinted
)

// NewProposer starts from a Table that has applied all of the earlier owners' commands.
func NewProposer(committed *Table, log func(command []byte) error) *Proposer {
	return &Proposer{committed: committed, log: log, drafts: map[uuid.UUID]*draft{}}
}

// Serve decides a call. A refusal is an answer like any other.
func (d *Proposer) Serve(call storagerpc.ProgressCall, now order.Stamp) (storagerpc.ProgressAnswer, Certainty, error) {
	r := d.draft(call.Resource)
	if r.resource == nil || r.Sequence == 0 { // the first call that is logged makes it
		r.resource = newResource(call)
	}
	call.Range = uuid.Nil
	c := command{ProgressCall: call, Now: max(now, r.Now)}
	if s := r.Subscription; s != nil && call.Subscription != nil {
		if s.due(c.Now) {
			lapse := storagerpc.ProgressCall{Resource: call.Resource, Op: opLapse, Subscription: &storagerpc.SubscriptionCall{}}
			if _, err := d.run(r, command{ProgressCall: lapse, Now: c.Now}); err != nil {
				return storagerpc.ProgressAnswer{}, Confirmed, err
			}
		}
		if call.Op == storagerpc.OpOffer {
			c.Award, c.Subscription = s.plan(*call.Subscription, c.Now), new(*call.Subscription)
			c.Subscription.Offer = nil
		}
	}
	certainty, err := d.run(r, c)
	if err != nil {
		return storagerpc.ProgressAnswer{}, Confirmed, err
	}
	if call.Op == storagerpc.OpFetch {
		r.fetches, r.fetchedAt = r.fetches+1, c.Now
	}
	answer := r.answer(call, c.Now)
	if answer.Counts != nil {
		count(answer.Counts, storagerpc.OpFetch, r.fetches, r.fetchedAt)
	}
	return answer, certainty, nil
}

func (d *Proposer) run(r *draft, c command) (Certainty, error) {
	c.Rules = currentRules
	change, err := r.judge(c)
	if change == nil {
		return Confirmed, err
	}
	c.Fetches = r.fetches
	if err := d.log(encode(c)); err != nil {
		return Confirmed, err
	}
	version := r.tally().Version
	r.commit(c, change)
	if r.fetches = 0; r.tally().Version != version {
		r.announce()
	}
	if c.Op == storagerpc.OpDeliver && c.Reader.Tracked {
		return Hinted, nil
	}
	return Committed, nil
}

// draft copies a resource when it is first touched, since nothing of it is in flight then.
func (d *Proposer) draft(id uuid.UUID) *draft {
	r := d.drafts[id]
	if r == nil {
		r = &draft{}
		_ = json.Unmarshal(encode(d.committed.resources[id]), &r.resource) // it has just been encoded
		d.drafts[id] = r
	}
	return r
}

// Watch returns a channel that is closed when the resource's Version changes or on
// Wake, or nil if the Version is not the given one.
func (d *Proposer) Watch(id uuid.UUID, version uint64) <-chan struct{} {
	r := d.draft(id)
	if r.resource == nil || r.tally().Version != version {
		return nil
	}
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.changed
}

// Wake ends every Watch.
func (d *Proposer) Wake() {
	for _, r := range d.drafts {
		r.announce()
	}
}

func (r *draft) announce() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

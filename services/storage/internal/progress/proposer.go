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
	// Fetches are counted here, and logged with the next change, so that an idle consumer writes nothing.
	unloggedFetches uint64
	lastFetchAt     order.Stamp
	// changed is nil while nobody watches.
	changed chan struct{}
}

// Certainty is what must be known before an answer is given.
type Certainty uint8

const (
	// Confirmed answers logged nothing. They wait until all before them is committed, and a quorum has agreed
	// that this is still the owner. Otherwise an owner that was cut off could call a lease live whose windows
	// its successor has since granted to another, or refuse a call because of a command that never commits.
	Confirmed Certainty = iota
	// Committed answers wait until all that has been logged is committed, which also proves the ownership.
	Committed
	// Hinted answers are given at once. Nothing is lost if they prove wrong.
	Hinted
)

// NewProposer starts from a Table that has applied all of the earlier owners' commands.
func NewProposer(committed *Table, log func(command []byte) error) *Proposer {
	return &Proposer{committed: committed, log: log, drafts: map[uuid.UUID]*draft{}}
}

// Serve decides a call. A refusal is an answer like any other.
func (p *Proposer) Serve(call storagerpc.ProgressCall, now order.Stamp) (storagerpc.ProgressAnswer, Certainty, error) {
	c, err := commandOf(call)
	if err != nil {
		return storagerpc.ProgressAnswer{}, Confirmed, err
	}
	r := p.draft(c.Resource)
	if r.resource == nil || r.Sequence == 0 { // the first call that is logged makes it
		r.resource = newResource(c)
	}
	// A new owner's clock may be behind the last one's. Going by it would revive leases that have run out.
	c.Now = max(now, r.Now)
	onSubscription := r.Subscription != nil && call.Subscription != nil
	if onSubscription {
		if err := p.expireDue(r, c); err != nil {
			return storagerpc.ProgressAnswer{}, Confirmed, err
		}
	}
	if onSubscription && c.Op == opOffer {
		c.Assignment = r.Subscription.plan(*c.Subscription, call.Subscription.Offer, c.Now)
	}
	certainty, err := p.propose(r, c)
	if err != nil {
		return storagerpc.ProgressAnswer{}, Confirmed, err
	}
	if c.Op == opFetch {
		r.unloggedFetches++
		r.lastFetchAt = c.Now
	}
	return r.answer(c, onSubscription && call.Subscription.ListMembers), certainty, nil
}

// expireDue logs what time has ended, ahead of a Subscription's next command. So no timer is needed, and every
// replica ends a lease at the same point in the log.
func (p *Proposer) expireDue(r *draft, next command) error {
	if !r.Subscription.hasExpiryDue(next.Now) {
		return nil
	}
	expiry := command{Resource: next.Resource, Op: opExpire, Subscription: &subscriptionArgs{}, Now: next.Now}
	_, err := p.propose(r, expiry)
	return err
}

// propose logs a command if it changes anything, and only then changes the draft.
func (p *Proposer) propose(r *draft, c command) (Certainty, error) {
	c.Rules = currentRules
	change, err := r.decide(c)
	if change == nil {
		return Confirmed, err
	}
	c.Fetches = r.unloggedFetches
	if err := p.log(encode(c)); err != nil {
		return Confirmed, err
	}
	r.unloggedFetches = 0
	version := r.activity().Version
	r.commit(c, change)
	if r.activity().Version != version {
		r.wakeWatchers()
	}
	if c.Op == opDeliver && c.Reader.Tracked {
		// The page goes out, and the owner dies before this commits. The next page still follows what the
		// client says that it has received, and the gateway verifies its ack against the Feed.
		return Hinted, nil
	}
	return Committed, nil
}

// draft copies a resource when it is first touched, since nothing of it is in flight then.
func (p *Proposer) draft(id uuid.UUID) *draft {
	r := p.drafts[id]
	if r == nil {
		r = &draft{}
		_ = json.Unmarshal(encode(p.committed.resources[id]), &r.resource) // it has just been encoded
		p.drafts[id] = r
	}
	return r
}

// Watch returns a channel that is closed when the resource's Version changes or on Wake. It returns nil if the
// Version is not the given one, so a change between a fetch's answer and its Watch is not slept through.
func (p *Proposer) Watch(id uuid.UUID, version uint64) <-chan struct{} {
	r := p.draft(id)
	if r.resource == nil || r.activity().Version != version {
		return nil
	}
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.changed
}

// Wake ends every Watch.
func (p *Proposer) Wake() {
	for _, r := range p.drafts {
		r.wakeWatchers()
	}
}

func (r *draft) wakeWatchers() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

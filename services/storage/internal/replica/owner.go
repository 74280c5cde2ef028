package replica

import (
	"cmp"
	"errors"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/closedtime"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/heat"
	"github.com/whitewater-go/whitewater/services/storage/internal/progress"
)

// Owner serves a range's calls for one term. Use it only for the call that
// Set.Owner was asked for. Every reply is called exactly once.
type Owner struct {
	r *replica
	// speculative, inFlight, stamper, sealed, shape and taken count what has been proposed as if it were committed.
	// So nothing decided from them is told to a caller until it has been. They are never rolled back: an entry is
	// lost only when the term ends, and the Owner goes with the term.
	speculative dedup.State
	inFlight    map[uuid.UUID]dedup.Request
	stamper     closedtime.Stamper
	sealed      bool
	shape       Shape
	taken       entry.Totals
	waiting
	newest newest
	// proposer is nil until the first call on progress.
	proposer *progress.Proposer
	// forgetAt is when to look again for those who have ceased to write.
	forgetAt order.Stamp

	// heat is nil while the range is idle.
	heat       *heat.Meter
	replicated api.Copying
	reported   bool
}

func newOwner(r *replica) *Owner {
	return &Owner{
		r:           r,
		speculative: r.state.Dedup.Clone(),
		inFlight:    map[uuid.UUID]dedup.Request{},
		newest:      newest{through: r.state.Head.Last},
		sealed:      r.state.Head.Sealed,
		shape:       r.state.Shape,
		taken:       r.state.Taken,
		stamper:     closedtime.NewStamper(r.state.Head.Last, r.state.Ceiling),
	}
}

// redirectIfEnded answers a call with the range's successors, if its end has been proposed. Waiting for the end to be
// applied would be too late:
//
//  1. Both followers store the end, so it commits while the owner's own disk is slow.
//  2. They apply it and start the successors, which acknowledge a record.
//  3. The owner, which still has its quorum, tells a reader of a Head that leaves the record out.
func redirectIfEnded[Response any](o *Owner, reply func(Response, error)) bool {
	if o.shape.ended() {
		o.whenApplied(func(err error) { reply(*new(Response), cmp.Or(err, o.r.succession())) })
	}
	return o.shape.ended()
}

// answer replies with a failure at once, and else when all that was proposed is committed.
func (o *Owner) answer(err error, reply func(rpc.Nothing, error)) {
	if err != nil {
		reply(rpc.Nothing{}, err)
		return
	}
	o.whenApplied(func(err error) { reply(rpc.Nothing{}, err) })
}

// Append takes a batch's new records, and replies once they and any earlier
// attempt at them are committed.
func (o *Owner) Append(a storagerpc.Append, now order.Stamp, reply func(stream.Receipt, error)) {
	if redirectIfEnded(o, reply) {
		return
	}
	o.proposeForgetting(now)
	first := o.stamper.Next(now)
	verdict, err := o.judge(a, first)
	switch {
	case err != nil:
	case o.sealed && (verdict.Take.Batch.Len() > 0 || errors.Is(verdict.Refusal, api.TryAgain)):
		verdict.Refusal = api.Errorf(api.FeedSealed, "the Feed is sealed, and takes no more records").
			WithRemedy("write to another Feed")
	case verdict.Take.Batch.Len() > 0:
		verdict.Take.Trace = a.Trace
		err = o.take(verdict.Take)
	}
	receipt := stream.Receipt{Span: o.r.Range.Span, First: first, Duplicates: verdict.Duplicates}
	switch {
	case err != nil || errors.Is(verdict.Refusal, api.TryAgain):
		reply(receipt, cmp.Or(err, verdict.Refusal))
	case verdict.Refusal != nil:
		// A refusal is final, and a deposed owner might refuse what its successor has written:
		//
		//  1. Owner A has taken a session's sequence 4, and is cut off.
		//  2. Its successor takes 5 and 6, and the answer to 6 is lost.
		//  3. The retry of 6 reaches A, which sees a gap.
		//
		// So A must hear from a quorum first. The refusal may also rest on a fence that is only proposed.
		o.whenConfirmedAndApplied(func(err error) { reply(receipt, cmp.Or(err, verdict.Refusal)) })
	case verdict.Take.Batch.Len() == 0:
		// Even a batch of nothing but duplicates waits. Its first attempt may be proposed and not yet committed, and
		// if the owner were deposed now, that would be lost after the retry had been acknowledged. And with nothing to
		// commit, only a quorum can show that no later owner has fenced its session.
		o.whenConfirmedAndApplied(func(err error) { reply(receipt, err) })
	default:
		o.whenApplied(func(err error) { reply(receipt, err) })
	}
}

func (o *Owner) judge(a storagerpc.Append, first order.Stamp) (dedup.Verdict, error) {
	span := o.r.Range.Span
	for i := range a.Batch.Len() {
		if !span.Holds(a.Batch.Window(i)) {
			return dedup.Verdict{}, &rpc.RedirectError{Reason: "a batch reached a range that does not hold its keys"}
		}
	}
	if a.Origin == storagerpc.FromProducer {
		return o.speculative.JudgeProducer(a, first), nil
	}
	if a.Epoch < a.Floor {
		if err := o.fence(a.Producer, a.Floor); err != nil {
			return dedup.Verdict{}, err
		}
	}
	return o.speculative.JudgeRequests(a, first, span, o.findRequest)
}

// findRequest looks in the three places that a request id passes through: inFlight from its proposal, unsaved from when
// it is applied, and the disk. It leaves each only once it is in the next (see replica.apply and Set.Written), so no
// retry can come between two of them and pass for new.
func (o *Owner) findRequest(id uuid.UUID) (dedup.Request, bool, error) {
	if request, ok := o.inFlight[id]; ok {
		return request, true, nil
	}
	set := o.r.set
	feed := o.r.Range.Parent
	if request, ok := set.unsaved[feedRequest{feed, id}]; ok {
		return request, true, nil
	}
	return set.Requests(feed, id)
}

func (o *Owner) take(records entry.Entry) error {
	r := o.r
	hasRoom := func(id ID) bool { return r.statusOf(id).Live && r.statusOf(id).Space == SpaceOK }
	if !hasRoom(r.ID) || !r.majority(hasRoom) {
		return api.Errorf(api.DiskFull, "the Feed's storage nodes are nearly out of disk space").
			WithRemedy("free some, or drop a Feed; appends resume by themselves")
	}
	if len(r.state.Conf.Voters) < 2 || len(r.state.Conf.VotersOutgoing) == 1 {
		return api.Errorf(api.Unavailable, "a range has one copy, and is making a second before it takes appends").
			WithRemedy("send the same request again shortly")
	}
	if err := o.propose(records); err != nil {
		return err
	}
	o.stamper.Logged(records.Records().End().Stamp)
	if o.heat == nil {
		o.heat = &heat.Meter{}
	}
	o.heat.Add(records.Batch)
	for request := range dedup.Requests(records) {
		o.inFlight[request.ID] = request
	}
	return nil
}

// Fence replies once those whom it shuts out can commit nothing more. An append that races it is either ahead of it in
// the log, and so committed by then, or is judged against the speculative state, which has the fence.
func (o *Owner) Fence(f storagerpc.Fence, reply func(rpc.Nothing, error)) {
	if redirectIfEnded(o, reply) {
		return
	}
	err := o.fence(f.Writer, f.Floor)
	switch {
	case err != nil || !f.Seal || o.sealed:
	case o.shape.Offer != nil:
		err = &rpc.RedirectError{Owner: o.r.set.Store, Reason: "its range is merging"}
	default:
		err = o.propose(entry.Entry{Kind: entry.Seal})
		o.sealed = err == nil
	}
	o.answer(err, reply)
}

func (o *Owner) fence(writer uuid.UUID, floor order.Epoch) error {
	if o.speculative.Floor(writer) >= floor {
		return nil
	}
	return o.propose(entry.Entry{Kind: entry.Fence, Producer: writer, Epoch: floor})
}

// Claim grants a producer's session unless a later one exists, and replies with
// whichever is committed. An unnamed producer needs no grant, and is only told the time.
func (o *Owner) Claim(c storagerpc.Claim, now order.Stamp, reply func(storagerpc.Claimed, error)) {
	if redirectIfEnded(o, reply) {
		return
	}
	o.proposeForgetting(now)
	if !c.Named && !c.Renew {
		reply(storagerpc.Claimed{Now: o.stamper.Next(now)}, nil)
		return
	}
	grant, err := o.speculative.JudgeClaim(c, o.stamper.Next(now))
	if grant.Kind != entry.None {
		err = o.propose(grant)
	}
	if err != nil {
		reply(storagerpc.Claimed{}, err)
		return
	}
	session := o.speculative.Session(c)
	o.whenApplied(func(err error) { reply(session, err) })
}

// Head replies with the range's end, once a quorum has confirmed that no other owner can have added to it. The applied
// State is enough: this owner acknowledges a record only after applying it, and it applied all that earlier owners had
// committed before it began to serve.
func (o *Owner) Head(reply func(storagerpc.Head, error)) {
	if !redirectIfEnded(o, reply) {
		o.whenConfirmed(func(err error) { reply(o.r.state.Head.message(), err) })
	}
}

// Close replies once every record that will ever be stamped at or before t is committed.
//
// The promise must bind later owners. If it were kept only in memory, a successor with a slower clock could stamp a
// record before t, behind a reader that had already passed. So the reply waits until the log has a stamp or a ceiling
// at t or later, above which every successor starts. That also makes it true when a deposed owner gives it, so it needs
// no quorum of its own.
func (o *Owner) Close(t, now order.Stamp, reply func(storagerpc.Head, error)) {
	if redirectIfEnded(o, reply) {
		return
	}
	if t <= o.r.state.Head.Last {
		reply(o.r.state.Head.message(), nil)
		return
	}
	if ceiling := o.stamper.Close(t, now); ceiling != 0 {
		if err := o.propose(entry.Entry{Kind: entry.Ceiling, Stamp: ceiling}); err != nil {
			reply(storagerpc.Head{}, err)
			return
		}
		o.stamper.Raised(ceiling)
	}
	o.whenApplied(func(err error) { reply(o.r.state.Head.message(), err) })
}

// Watch returns the range's end as known here, and a channel that is closed when
// that moves or this owner can no longer tell.
func (o *Owner) Watch() (storagerpc.Update, <-chan struct{}) {
	if o.changed == nil {
		o.changed = make(chan struct{})
	}
	return storagerpc.Update{Head: o.r.state.Head.message(), Newest: o.newest.frame, Since: o.newest.since}, o.changed
}

// maxScratchBytes bounds the encoding buffer that is kept between proposals.
const maxScratchBytes = 8 << 20

func (o *Owner) propose(e entry.Entry) error {
	r := o.r
	e.Before = o.taken
	data := e.Append(r.set.scratch[:0]) // Raft copies what it is given
	if cap(data) <= maxScratchBytes {
		r.set.scratch = data
	}
	if err := r.raft.Propose(data); err != nil {
		return r.whyProposalDropped()
	}
	o.speculative.Apply(e)
	o.proposed++
	o.taken = e.After()
	o.reported = false
	r.markDirty()
	r.startHeartbeats()
	return nil
}

// whyProposalDropped tells apart the reasons for which Raft returns the one error ErrProposalDropped.
func (r *replica) whyProposalDropped() error {
	status := r.raft.BasicStatus()
	if status.LeadTransferee != 0 || ID(status.Lead) != r.ID {
		next := ID(cmp.Or(status.LeadTransferee, status.Lead))
		return &rpc.RedirectError{Owner: r.storeOf(next), Reason: "its range is changing owner"}
	}
	return api.Errorf(api.Overloaded, "the range's replicas are not keeping up with appends").
		WithRemedy("slow down, and send the same request again")
}

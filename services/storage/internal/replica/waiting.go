package replica

import (
	"bytes"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// waiting holds the calls that an Owner has yet to answer.
type waiting struct {
	// A leader's own entries are applied in the order that it proposed them, so
	// counting them is enough to know whose turn has come.
	proposed, committed uint64
	forCommit           []commitWaiter

	// One round of heartbeats confirms the quorum for all who asked before it began. Those who ask during a round wait
	// for the next, since its answers may be older than their call:
	//
	//  1. The followers answer a round, and the answers are held up.
	//  2. They elect another owner, which acknowledges a record.
	//  3. Its writer asks this owner for the Head, and then the answers arrive.
	rounds               uint64
	thisRound, nextRound []func(error)

	changed chan struct{}
}

// maxNewestBytes bounds the batch that a watched range keeps at hand.
const maxNewestBytes = 8 << 10

// newest is the last batch that was applied. Its frame is nil unless it was small, and waited for.
type newest struct {
	since, through order.Stamp
	frame          []byte
}

func (n *newest) take(records batch.Stamped, watched bool) {
	*n = newest{since: n.through, through: records.End().Stamp}
	if watched && len(records.Bytes()) <= maxNewestBytes {
		n.frame = records.Frame(0).Body()
	}
}

type commitWaiter struct {
	count uint64
	then  func(error)
}

func (w *waiting) busy() bool { return len(w.forCommit)+len(w.thisRound)+len(w.nextRound) > 0 }

// whenApplied calls then once everything proposed so far is committed.
func (o *Owner) whenApplied(then func(error)) {
	if o.committed == o.proposed {
		then(nil)
		return
	}
	o.forCommit = append(o.forCommit, commitWaiter{o.proposed, then})
}

// whenConfirmed calls then once a quorum has agreed, after now, that this is the owner.
func (o *Owner) whenConfirmed(then func(error)) {
	o.nextRound = append(o.nextRound, then)
	o.r.markDirty()
	o.r.startHeartbeats()
}

// whenConfirmedAndApplied is whenConfirmed, and then whenApplied.
func (o *Owner) whenConfirmedAndApplied(then func(error)) {
	o.whenConfirmed(func(err error) {
		if err != nil {
			then(err)
			return
		}
		o.whenApplied(then)
	})
}

// applied takes one of the owner's own entries, and answers those who waited for it.
func (o *Owner) applied(e entry.Entry) {
	if e.Kind == entry.None {
		return
	}
	o.committed++
	if e.Kind.HasRecords() {
		o.newest.take(e.Records(), o.changed != nil)
		o.replicated.ReplicatedCommits++
	}
	for i := 0; i < e.Batch.Len() && len(o.inFlight) > 0; i++ {
		delete(o.inFlight, e.Batch.RequestID(i))
	}
	o.reported = false
	if e.Kind.HasRecords() || e.Kind == entry.Seal || o.r.state.ended() {
		o.wakeWatchers()
	}
	if e.Kind == entry.Reshape && e.Change.Offer != nil {
		o.r.repeatOffer()
	}
	for len(o.forCommit) > 0 && o.forCommit[0].count <= o.committed {
		then := o.forCommit[0].then
		o.forCommit[0] = commitWaiter{}
		o.forCommit = o.forCommit[1:]
		then(nil)
	}
}

func (o *Owner) askQuorum() {
	if len(o.thisRound) == 0 && len(o.nextRound) > 0 {
		o.rounds++
		o.thisRound, o.nextRound = o.nextRound, nil
		o.r.raft.ReadIndex(o.roundToken())
	}
}

// roundToken names the present round. The answer to a round that failWaiters gave up on may still come, and must not
// confirm those who have asked since.
func (o *Owner) roundToken() []byte { return wire.Encoder{}.U64(o.r.term).U64(o.rounds) }

func (o *Owner) quorumAnswered(token []byte) {
	if bytes.Equal(token, o.roundToken()) {
		confirmed := o.thisRound
		o.thisRound = nil
		for _, then := range confirmed {
			then(nil)
		}
	}
}

func (w *waiting) wakeWatchers() {
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

// failWaiters tells every waiting caller to ask again. Their entries may yet commit.
func (w *waiting) failWaiters(why string) {
	w.wakeWatchers()
	abandoned := slices.Concat(w.thisRound, w.nextRound)
	for _, waiter := range w.forCommit {
		abandoned = append(abandoned, waiter.then)
	}
	w.forCommit, w.thisRound, w.nextRound = nil, nil, nil
	for _, then := range abandoned {
		then(api.Errorf(api.AmbiguousCommit, "%s", why))
	}
}

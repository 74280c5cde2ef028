package replica

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/progress"
)

// Progress runs a call on a Reader or a Subscription, and replies once the answer is certain.
func (o *Owner) Progress(call storagerpc.ProgressCall, now order.Stamp, reply func(storagerpc.ProgressAnswer, error)) {
	if o.r.set.catalog.IsDropped(call.Resource) {
		// A late call would make its progress anew.
		gone := api.Errorf(api.NotFound, "resource not found: the Reader or Subscription has been dropped")
		reply(storagerpc.ProgressAnswer{}, gone.WithRemedy("see what there is with SHOW READERS or SHOW SUBSCRIPTIONS"))
		return
	}
	answer, certainty, refusal := o.progressProposer().Serve(call, now)
	answer.Owner, answer.Term = o.r.set.Store, o.r.term
	done := func(err error) { reply(answer, cmp.Or(err, refusal)) }
	switch certainty {
	case progress.Hinted:
		done(nil)
	case progress.Committed:
		o.whenApplied(done)
	case progress.Confirmed:
		o.whenConfirmedAndApplied(done)
	}
}

// WatchProgress returns a channel that is closed when the Version changes or this owner
// can no longer tell. It is nil if the Version has changed already.
func (o *Owner) WatchProgress(w storagerpc.ProgressWatch) <-chan struct{} {
	if o.r.set.catalog.IsDropped(w.Resource) {
		return nil
	}
	return o.progressProposer().Watch(w.Resource, w.Version)
}

func (o *Owner) progressProposer() *progress.Proposer {
	if o.proposer == nil {
		o.proposer = progress.NewProposer(&o.r.state.Progress, func(command []byte) error {
			return o.propose(entry.Entry{Kind: entry.Progress, Command: command})
		})
		o.sweepProgress()
	}
	return o.proposer
}

// sweepProgress forgets what has been dropped. What it cannot now, the next drop or the next owner will.
func (o *Owner) sweepProgress() { _ = o.progressProposer().Sweep(o.r.set.catalog.IsDropped) }

func (o *Owner) wakeProgress() {
	if o.proposer != nil {
		o.proposer.Wake()
	}
}

func (s *Set) forgetProgress(since catalog.Change) {
	if !s.catalog.DroppedProgressSince(since) {
		return
	}
	for _, r := range s.all {
		if o := r.owner(); o != nil && r.Range.Purpose == catalog.ForProgress {
			o.sweepProgress()
		}
	}
}

// ProgressCopy says what the replica here has applied of a Subscription.
func (s *Set) ProgressCopy(rng, resource uuid.UUID, now order.Stamp) (api.ProgressReplica, error) {
	r, err := s.find(rng)
	if err != nil {
		return api.ProgressReplica{}, err
	}
	report := r.state.Progress.Copy(resource, now)
	report.CommittedEpoch = r.log.termAt(r.state.Applied)
	report.PreparedPending = r.log.Last > r.state.Applied
	return report, nil
}

package progress

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A request is known again until maxReceipts others have followed it, or until one
// has that is receiptLife younger.
const (
	maxReceipts = 256
	receiptLife = 5 * time.Minute
)

// resource is one Reader or one Subscription.
type resource struct {
	// Now never falls, whatever the clock of a new owner says.
	Now      order.Stamp `json:"now"`
	Sequence uint64      `json:"sequence"`
	Receipts []receipt   `json:"receipts,omitempty"`

	Reader       *reader       `json:"reader,omitempty"`
	Subscription *subscription `json:"subscription,omitempty"`
}

// tally is what both kinds keep for those who watch them.
type tally struct {
	Version uint64            `json:"version"`
	Counts  storagerpc.Counts `json:"counts"`
}

// receipt stands for a request that has run.
type receipt struct {
	Request uuid.UUID   `json:"request"`
	Digest  uint64      `json:"digest"`
	At      order.Stamp `json:"at"`
	Epoch   uint64      `json:"epoch,omitempty"`
}

func newResource(call storagerpc.ProgressCall) *resource {
	if call.Reader != nil {
		return &resource{Reader: newReader(call.Reader.Origin)}
	}
	return &resource{Subscription: newSubscription()}
}

func (r *resource) tally() *tally {
	if r.Reader != nil {
		return &r.Reader.tally
	}
	return &r.Subscription.tally
}

func (r *resource) receipt(call storagerpc.ProgressCall) (receipt, bool) {
	i := slices.IndexFunc(r.Receipts, func(known receipt) bool { return known.Request == call.Request })
	if i < 0 || call.Digest == 0 {
		return receipt{}, false
	}
	return r.Receipts[i], true
}

// judge changes nothing.
func (r *resource) judge(c command) (effect, error) {
	switch known, repeated := r.receipt(c.ProgressCall); {
	case repeated && known.Digest != c.Digest:
		return nil, api.Errorf(api.RequestConflict, "the request id %s was used for another request", c.Request).WithRemedy("give each request an id of its own")
	case repeated:
		return nil, nil
	case r.Reader != nil && c.Reader != nil:
		return r.Reader.judge(c)
	case r.Subscription != nil && c.Subscription != nil:
		return r.Subscription.judge(c)
	}
	return nil, errUnknown(c.Op)
}

func errUnknown(op storagerpc.Op) error {
	return api.Errorf(api.NotSupported, "this storage node cannot %.32q that resource", op).WithRemedy("run one release on every node")
}

func (r *resource) commit(c command, change effect) {
	if change != nil {
		change()
	}
	r.Now, r.Sequence = c.Now, r.Sequence+1
	counts := &r.tally().Counts
	count(counts, storagerpc.OpFetch, c.Fetches, c.Now)
	if c.Digest == 0 {
		return
	}
	count(counts, c.Op, 1, c.Now)
	stale := max(len(r.Receipts)+1-maxReceipts, 0)
	for stale < len(r.Receipts) && r.Receipts[stale].At.Add(receiptLife) < c.Now {
		stale++
	}
	r.Receipts = append(r.Receipts[stale:], receipt{c.Request, c.Digest, c.Now, r.epoch(c.ProgressCall)})
}

func count(counts *storagerpc.Counts, op storagerpc.Op, n uint64, at order.Stamp) {
	if n == 0 {
		return
	}
	if counts.Calls == nil {
		counts.Calls = map[storagerpc.Op]uint64{}
	}
	counts.Calls[op] += n
	counts.LastOp, counts.LastAt = op, at
}

func (r *resource) epoch(call storagerpc.ProgressCall) uint64 {
	switch {
	case r.Reader != nil:
		return r.Reader.Epoch
	case call.Op == storagerpc.OpTransfer:
		return call.Subscription.To.Epoch
	}
	return r.Subscription.Members[call.Subscription.Holder.Member].Epoch
}

// answer shares no memory that a later command could change.
func (r *resource) answer(call storagerpc.ProgressCall, now order.Stamp) storagerpc.ProgressAnswer {
	answer := storagerpc.ProgressAnswer{Now: now, Version: r.tally().Version, Epoch: r.epoch(call), Sequence: r.Sequence}
	if known, ok := r.receipt(call); ok {
		answer.Epoch = known.Epoch
	}
	if len(r.Receipts) > 0 {
		answer.Request = r.Receipts[len(r.Receipts)-1].Request
	}
	if call.Op == storagerpc.OpInspect {
		answer.Counts = new(r.tally().Counts)
		answer.Counts.Calls = maps.Clone(answer.Counts.Calls)
	}
	if r.Reader != nil {
		answer.Reader = new(r.Reader.ReaderState)
	} else {
		answer.Subscription = r.Subscription.view(call, now)
	}
	return answer
}

package progress

import (
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A request is recognized until maxReceipts others have followed it, or until one has
// that is receiptLife younger.
const (
	maxReceipts = 256
	receiptLife = 5 * time.Minute
)

// effect is the change that a command has been found to make. A nil one makes none.
// Deciding and changing are apart because the owner must log in between.
type effect func()

// receiptOnly is the effect of a request that is logged only so that it is recognized when it comes again.
func receiptOnly() {}

// newResource makes the resource that a first command is about.
func newResource(first command) *resource {
	if first.Reader != nil {
		return &resource{Reader: newReader(first.Reader.Origin)}
	}
	return &resource{Subscription: newSubscription()}
}

func (r *resource) activity() *activity {
	if r.Reader != nil {
		return &r.Reader.activity
	}
	return &r.Subscription.activity
}

func (r *resource) findReceipt(c command) (receipt, bool) {
	i := slices.IndexFunc(r.Receipts, func(known receipt) bool { return known.Request == c.Request })
	if i < 0 || c.Digest == 0 {
		return receipt{}, false
	}
	return r.Receipts[i], true
}

// decide finds a command's effect, or refuses it. It changes nothing.
func (r *resource) decide(c command) (effect, error) {
	// A request commits, its reply is lost, and the client sends it again, perhaps to the next owner. Run
	// twice, an open or a join would fence the epoch that the first gave out, and a seek would undo later
	// acks. Receipts are replicated with the rest, so any owner knows the second for what it is.
	known, repeated := r.findReceipt(c)
	switch {
	case repeated && known.Digest != c.Digest:
		return nil, api.Errorf(api.RequestConflict, "the request id %s was used for another request", c.Request).
			WithRemedy("give each request an id of its own")
	case repeated:
		return nil, nil
	case r.Reader != nil && c.Reader != nil:
		return r.Reader.decide(c)
	case r.Subscription != nil && c.Subscription != nil:
		return r.Subscription.decide(c)
	}
	return nil, errUnknownOp(c.Op)
}

func errUnknownOp[Op ~string](op Op) error {
	return api.Errorf(api.NotSupported, "this storage node cannot %.32q that resource", op).
		WithRemedy("run one release on every node")
}

// commit carries out a command that has been logged.
func (r *resource) commit(c command, change effect) {
	if change != nil {
		change()
	}
	r.Now = c.Now
	r.Sequence++
	traffic := &r.activity().Counts
	traffic.add(opFetch, c.Fetches, c.Now)
	if c.Digest != 0 {
		traffic.add(c.Op, 1, c.Now)
		r.addReceipt(c)
	}
}

func (r *resource) addReceipt(c command) {
	stale := max(len(r.Receipts)+1-maxReceipts, 0)
	for stale < len(r.Receipts) && r.Receipts[stale].At.Add(receiptLife) < c.Now {
		stale++
	}
	r.Receipts = append(r.Receipts[stale:], receipt{Request: c.Request, Digest: c.Digest, At: c.Now, Epoch: r.epoch(c)})
}

// epoch is that of the session or the member that a command's answer speaks of.
func (r *resource) epoch(c command) uint64 {
	switch {
	case r.Reader != nil:
		return r.Reader.Epoch
	case c.Op == opTransfer:
		return c.Subscription.To.Epoch
	}
	return r.Subscription.Members[c.Subscription.Holder.Member].Epoch
}

func (c *counts) add(call op, n uint64, at order.Stamp) {
	if n == 0 {
		return
	}
	if c.Calls == nil {
		c.Calls = map[op]uint64{}
	}
	c.Calls[call] += n
	c.LastOp = call
	c.LastAt = at
}

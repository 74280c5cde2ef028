package replica

import (
	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Expire is Trim, unless the range is ending: its successors would not know of the cut.
func (o *Owner) Expire(cut entry.Cut, reply func(rpc.Nothing, error)) {
	if !redirectIfEnded(o, reply) {
		o.Trim(cut, reply)
	}
}

// Trim replies once the cut is committed. Each replica deletes the entries
// behind it after its next checkpoint.
func (o *Owner) Trim(cut entry.Cut, reply func(rpc.Nothing, error)) {
	var err error
	if cut.Through > o.shape.Cut.Through || cut.Index > o.shape.Cut.Index {
		err = o.reshape(entry.Change{Expire: &cut})
	}
	if err == nil {
		o.stamper.Logged(cut.Through)
	}
	o.answer(err, reply)
}

// trimProgress keeps a system range's log from growing. What is left lets a
// follower that is a little behind do without a snapshot.
func (o *Owner) trimProgress() {
	kept, applied := uint64(o.r.set.Limits.CheckpointEntries), o.r.state.Applied
	if o.r.Range.Purpose == catalog.ForProgress && applied > o.shape.Cut.Index+2*kept {
		_ = o.reshape(entry.Change{Expire: &entry.Cut{Index: applied - kept}}) // or else next time
	}
}

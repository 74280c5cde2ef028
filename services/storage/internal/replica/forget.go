package replica

import (
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// proposeForgetting frees the room of producers, Writers and Pipes that have gone. It rides on appends and
// claims, so an idle range stays silent. What cannot be proposed now is judged again next time.
func (o *Owner) proposeForgetting(now order.Stamp) {
	if now < o.forgetAt {
		return
	}
	o.forgetAt = now.Add(dedup.ForgetInterval)
	for _, id := range o.speculative.Pipes() {
		if o.r.set.catalog.IsDropped(id) {
			_ = o.fence(id, dedup.DroppedFloor)
		}
	}
	if forget := o.speculative.JudgeForgetting(o.stamper.Next(now), o.r.Range.Span); forget.Kind != entry.None {
		_ = o.propose(forget)
	}
}

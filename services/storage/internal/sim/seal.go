package sim

import (
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

var errUnsealed = errors.New("a sealed Feed took a record")

// seal ends the Feed late among the faults, and then keeps trying to add to it.
func (w *world) seal(a *actor) {
	var v view
	a.sleep(faultTime/2 + w.upTo(faultTime/3))
	w.sealing = true
	w.stats["seals"]++
	onEach(w, a, &v, func(o *replica.Owner, _ order.Stamp, reply func(rpc.Nothing, error)) {
		o.Fence(storagerpc.Fence{Seal: true}, reply)
	})
	for n, writer := 0, w.newID(); n == 0 || w.faultsOn; n++ {
		a.sleep(w.upTo(500 * time.Millisecond))
		id := w.newRecord("late", n)
		_, err := w.request(a, &v, w.newRequest(id, writer, 0))
		if !errors.Is(err, api.FeedSealed) {
			w.fail(errUnsealed)
		}
		w.history.Answer(id, "", err)
	}
}

// sealedOut reports whether a refusal is one that a seal accounts for.
func (w *world) sealedOut(err error) bool { return w.sealing && errors.Is(err, api.FeedSealed) }

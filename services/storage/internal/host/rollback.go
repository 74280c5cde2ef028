package host

import (
	"context"
	"errors"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

var errOldCopy = errors.New("this store is an old copy, and takes no part")

// publishVersion lets pongs and beats tell of the store without waiting for the loop, to which it belongs.
func (h *Host) publishVersion() {
	h.oldCopy.Store(h.set.IsOldCopy())
	version := h.set.Version()
	if shown := h.version.Load(); shown == nil || *shown != version {
		h.version.Store(new(version))
	}
}

// Version implements peer.Local.
func (h *Host) Version() catalog.StoreVersion { return *h.version.Load() }

// Witness implements peer.Local.
func (h *Host) Witness(ctx context.Context, store catalog.StoreID, seen catalog.StoreVersion) error {
	_, err := query(ctx, h, func() (rpc.Nothing, error) {
		h.set.Witness(store, seen)
		if h.set.IsOldCopy() {
			return rpc.Nothing{}, errOldCopy
		}
		return rpc.Nothing{}, nil
	})
	return err
}

// Seen implements peer.Local.
func (h *Host) Seen(ctx context.Context, store catalog.StoreID) (catalog.StoreVersion, error) {
	return query(ctx, h, func() (catalog.StoreVersion, error) { return h.set.Seen(store), nil })
}

// See implements peer.Local.
func (h *Host) See(store catalog.StoreID, version catalog.StoreVersion) {
	h.post(func() { h.set.See(store, version) })
}

// Divergence says whether the store has to become a new member. The answer takes account of every step that Follow has
// taken.
func (h *Host) Divergence(ctx context.Context) (replica.Divergence, error) {
	return query(ctx, h, func() (replica.Divergence, error) { return h.set.Divergence(), nil })
}

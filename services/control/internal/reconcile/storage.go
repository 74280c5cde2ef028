package reconcile

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// storage is what a leader needs of the storage nodes. See feeds.Router for each method's contract.
type storage interface {
	Horizon(ctx context.Context, feed uuid.UUID) (feeds.Horizon, error)
	HorizonAt(ctx context.Context, feed uuid.UUID, at order.Stamp) (feeds.Horizon, error)
	Read(ctx context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error]
	Fence(ctx context.Context, fence catalog.Fence) error

	Split(ctx context.Context, rng catalog.Range, split storagerpc.Split) error
	Merge(ctx context.Context, rng catalog.Range, merge storagerpc.Merge) error
	Excess(ctx context.Context, feed uuid.UUID, maxBytes uint64) (order.Stamp, error)
	Expire(ctx context.Context, feed uuid.UUID, through order.Stamp) error

	Loads(ctx context.Context, store catalog.StoreID, request storagerpc.LoadRequest) (storagerpc.Loads, error)
	Holding(ctx context.Context, store catalog.StoreID) (api.Holding, error)
}

// register adds a storage node, unless that would take the place of a namesake that is running elsewhere.
func (l leader) register(ctx context.Context, r catalog.Registration) (rpc.Nothing, error) {
	holder, _ := l.term.Catalog().Nodes.Named(r.Name)
	if holder.ID != r.Store && holder.Addr != r.Addr && l.isLive(holder.ID) {
		return rpc.Nothing{}, errNameInUse(controlrpc.Storage, r.Name, holder.Addr)
	}
	registration := command.Registration{Registration: r, Now: time.Now().UnixNano()}
	_, err := l.commit(ctx, command.Entry{Register: &registration})
	return rpc.Nothing{}, err
}

func errNameInUse(service controlrpc.Service, name, addr string) error {
	return api.Errorf(api.NotAllowed, "another %s node named %s is running at %s", service, name, addr).
		WithRemedy("give each node its own name")
}

func (l leader) isLive(store catalog.StoreID) bool {
	runsStore := func(s controlrpc.LastHeartbeat) bool { return s.Store == store }
	return store != uuid.Nil && slices.ContainsFunc(l.present(), runsStore)
}

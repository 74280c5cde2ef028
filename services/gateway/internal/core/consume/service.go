// Package consume is the gateway's side of reading: pages and streams of a Feed, named Readers, and the members of
// Subscriptions. It keeps no state: records come from storage, and so does each consumer's progress. It checks no
// rights, which is for its callers.
package consume

import (
	"context"
	"encoding/json"
	"iter"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Service is safe for concurrent use.
type Service struct {
	Catalog Catalog
	Router  Router
	Quotas  *quota.Limiter
	Demand  Demand
	// Stopping ends when the gateway does, and ends long polls and streams early.
	Stopping context.Context
}

// Catalog is what a Service needs of a gateway's copy of the catalog.
type Catalog interface {
	State() catalog.State
	Changed() <-chan struct{}
	Feed(ctx context.Context, name string) (catalog.Feed, error)
}

// Bound is the Service for a read of one Feed, whichever has the request's name by the time that it is made.
func (s Service) Bound(feed catalog.Feed) Service {
	s.Catalog = boundCatalog{s.Catalog, feed}
	return s
}

type boundCatalog struct {
	Catalog
	feed catalog.Feed
}

func (c boundCatalog) Feed(context.Context, string) (catalog.Feed, error) { return c.feed, nil }

// Router is what a Service needs of a feeds.Router: the records of Feeds, and the progress of their consumers.
type Router interface {
	Horizon(ctx context.Context, feed uuid.UUID) (feeds.Horizon, error)
	Await(ctx context.Context, h feeds.Horizon) (feeds.Horizon, error)
	Read(ctx context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error]
	Stretch(ctx context.Context, h feeds.Horizon, q feeds.Query, bytes int) (storagerpc.Stretch, error)
	Count(ctx context.Context, h feeds.Horizon, after order.Position) (uint64, error)
	BytesFrom(ctx context.Context, feed uuid.UUID, from order.Stamp) (uint64, error)

	Progress(ctx context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error)
	AwaitProgress(ctx context.Context, resource uuid.UUID, version uint64)
	ProgressCopies(ctx context.Context, rng catalog.Range, resource uuid.UUID) []api.ProgressReplica
}

// Demand counts what is read of each Feed.
type Demand interface {
	ReadFeed(feed uuid.UUID, records, bytes int)
}

// maxParallel bounds the calls to storage that one request makes at once.
const maxParallel = 16

// inParallel calls do with each index below n, whether or not some fail, and returns the first failure.
func inParallel(n int, do func(i int) error) error {
	if n == 1 {
		return do(0)
	}
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// horizons gives those that can be had, and a failure if any cannot.
func (s Service) horizons(ctx context.Context, sources []catalog.Subscribed) (map[uuid.UUID]feeds.Horizon, error) {
	var mu sync.Mutex
	horizons := make(map[uuid.UUID]feeds.Horizon, len(sources))
	err := inParallel(len(sources), func(i int) error {
		h, err := s.Router.Horizon(ctx, sources[i].ID)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		horizons[sources[i].ID] = h
		return nil
	})
	return horizons, err
}

// digest tells a request that is sent again from another with its id.
func digest[Request any](op storagerpc.Op, request Request) uint64 {
	text, _ := json.Marshal(request) // plain data always encodes
	return xxhash.Sum64(append(text, op...)) | 1
}

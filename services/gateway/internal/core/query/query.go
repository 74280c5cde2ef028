// Package query is the gateway's side of StateStores and Indexes. It checks a request
// against a definition, turns it into spans of bytes for an index node, and words the answer.
package query

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
)

// The limits of a page that names none.
const (
	defaultPageRows  = 256
	defaultGetByRows = 64
)

// Router is what a Service needs of a rows.Router.
type Router interface {
	Read(ctx context.Context, row catalog.Rowset, q indexrpc.RowQuery) (indexrpc.Rows, error)
	Mutate(ctx context.Context, row catalog.Rowset, m mutation.Mutation) (indexrpc.Mutated, error)
	Changes(ctx context.Context, row catalog.Rowset, request api.ReadChanges) (api.ChangePage, error)
	Collisions(ctx context.Context, row catalog.Rowset, q indexrpc.CollisionQuery) (indexrpc.CollisionPage, error)

	CheckRebuild(ctx context.Context, row catalog.Rowset) error
	Level(ctx context.Context, row catalog.Rowset) error
	Copies(ctx context.Context, row catalog.Rowset) []api.CopyStatus
	Survey(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID][]api.CopyStatus, map[string]error)
}

// Service is safe for concurrent use.
type Service struct {
	Catalog catalogcache.Source
	Router  Router
	Demand  *observe.Meter[api.IndexTelemetry]

	// patience is how long it goes on past the pages that a filter or a count has paused.
	patience time.Duration
}

func strictCall(s api.Strictness) indexrpc.RowCall {
	wait := int64(api.DefaultStrictMillis)
	if s.WaitMillis != nil {
		wait = min(max(*s.WaitMillis, 0), api.MaxStrictMillis)
	}
	return indexrpc.RowCall{Strict: s.Strict, Wait: time.Duration(wait) * time.Millisecond}
}

func clamp(limit *int64, otherwise int) int {
	if limit == nil {
		return otherwise
	}
	return int(min(max(*limit, 1), api.MaxRows))
}

// nonNil keeps an empty payload from being written as null.
func nonNil(payload []byte) []byte {
	if payload == nil {
		return []byte{}
	}
	return payload
}

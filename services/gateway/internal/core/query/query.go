// Package query is the gateway's side of StateStores and Indexes. It checks a request
// against a definition, turns it into spans of bytes for an index node, and words the answer.
package query

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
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
	Collisions(ctx context.Context, row catalog.Rowset, span scalar.Span, limit int) (indexrpc.CollisionPage, error)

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

// page reads one page of a selection. A caller that cannot go on to the next one is
// refused, rather than given a page that is short without saying so.
func (s Service) page(
	ctx context.Context, row catalog.Rowset, q indexrpc.RowQuery, selection indexrpc.Selection, after *api.PageToken,
) (indexrpc.RowPage, indexrpc.Progress, error) {
	if len(selection.Span.From) > api.MaxRowKeyBytes || len(selection.Span.To) > api.MaxRowKeyBytes {
		err := api.Errorf(api.InvalidRequest, "the values are longer than any row's can be").
			WithRemedy("keep them to %d bytes", api.MaxRowKeyBytes)
		return indexrpc.RowPage{}, indexrpc.Progress{}, err
	}
	if after != nil {
		rest, err := resume(row, *after)
		if err != nil {
			return indexrpc.RowPage{}, indexrpc.Progress{}, err
		}
		selection.Span = selection.Span.Within(rest)
	}
	q.Selections = []indexrpc.Selection{selection}
	rows, err := s.Router.Read(ctx, row, q)
	if err != nil {
		return indexrpc.RowPage{}, rows.Progress, err
	}
	page := rows.Pages[0]
	if page.More && len(page.Rows) < selection.Limit && after == nil {
		err = api.Errorf(api.InvalidRequest, "the rows come to more than %d bytes", api.MaxRowsBytes).
			WithRemedy(`lower the limit, or send "after":"" to get them in pages`)
	}
	return page, rows.Progress, err
}

// token is the last entry of a page, and a CRC-32C that ties it to its Rowset. The last page has none.
func token(row catalog.Rowset, last []byte, more bool) *api.PageToken {
	if !more {
		return nil
	}
	sum := order.Checksum(last) ^ order.Checksum(row.ID[:])
	raw := binary.BigEndian.AppendUint32(slices.Clip(last), sum)
	return new(api.PageToken(base64.RawURLEncoding.EncodeToString(raw)))
}

// resume is what follows the page that gave the token.
func resume(row catalog.Rowset, after api.PageToken) (scalar.Span, error) {
	if after == "" {
		return scalar.Span{}, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(string(after))
	last := raw[:max(0, len(raw)-crc32.Size)]
	if err == nil && len(last) <= api.MaxRowKeyBytes && *token(row, last, true) == after {
		return scalar.After(last), nil
	}
	return scalar.Span{}, api.Errorf(api.InvalidCursor, "%.64q is not where a page of %s ended", after, row.Name).
		WithRemedy("pass next exactly as the page before gave it")
}

// nonNil keeps an empty payload from being written as null.
func nonNil(payload []byte) []byte {
	if payload == nil {
		return []byte{}
	}
	return payload
}

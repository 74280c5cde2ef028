package query

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// WithQuotas holds the rows that pass through a Router to the quota of their Domain.
func WithQuotas(router Router, quotas *quota.Limiter) Router { return limitedRouter{router, quotas} }

type limitedRouter struct {
	Router
	quotas *quota.Limiter
}

func (r limitedRouter) Read(ctx context.Context, row catalog.Rowset, q indexrpc.RowQuery) (indexrpc.Rows, error) {
	if asksForRows := len(q.Keys)+len(q.Selections) > 0; asksForRows {
		if err := r.quotas.Admit(row.ID, quota.Read); err != nil {
			return indexrpc.Rows{}, err
		}
	}
	// Only a caller that bounds its answer can go on from a short one.
	q.MaxBytes = r.quotas.PageBytes(row.ID, q.MaxBytes)
	q.Selections = slices.Clone(q.Selections)
	for i, selection := range q.Selections {
		if selection.Where != "" || selection.Count {
			q.Selections[i].ScanBytes = r.quotas.PageBytes(row.ID, math.MaxInt32)
		}
	}
	rows, err := r.Router.Read(ctx, row, q)
	r.quotas.Charge(row.ID, quota.Read, quota.AnswerBytes(rows))
	return rows, err
}

func (r limitedRouter) Mutate(ctx context.Context, row catalog.Rowset, m mutation.Mutation) (indexrpc.Mutated, error) {
	if err := r.quotas.CheckRoom(row.ID); err != nil && quota.NeedsRoom(m) {
		return indexrpc.Mutated{}, err
	}
	if err := r.quotas.Admit(row.ID, quota.Write); err != nil {
		return indexrpc.Mutated{}, err
	}
	r.quotas.Charge(row.ID, quota.Write, quota.MutationBytes(m))
	return r.Router.Mutate(ctx, row, m)
}

func (r limitedRouter) Changes(ctx context.Context, row catalog.Rowset, q api.ReadChanges) (api.ChangePage, error) {
	wait, err := r.quotas.AwaitInPoll(ctx, row.ID, time.Duration(q.WaitMillis)*time.Millisecond)
	if err != nil {
		return api.ChangePage{}, err
	}
	q.WaitMillis = wait.Milliseconds()
	page, err := r.Router.Changes(ctx, row, q)
	bytes := 0
	for _, change := range page.Changes {
		bytes += quota.RowBytes(change.Key, change.Payload) + len(change.Previous)
	}
	r.quotas.Charge(row.ID, quota.Read, bytes)
	return page, err
}

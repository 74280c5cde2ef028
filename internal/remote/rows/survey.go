package rows

import (
	"context"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Survey asks each index node, once, about all of the copies with these ids. Each node
// is in failed, with an error if it gave no answer.
func (r *Router) Survey(
	ctx context.Context, ids []uuid.UUID,
) (copies map[uuid.UUID][]api.CopyStatus, failed map[string]error) {
	reports, failed := r.reports(ctx, ids)
	copies = map[uuid.UUID][]api.CopyStatus{}
	for _, report := range reports {
		copies[report.Copy] = append(copies[report.Copy], report.Status)
	}
	return copies, failed
}

func (r *Router) reports(ctx context.Context, ids []uuid.UUID) (_ []indexrpc.CopyReport, failed map[string]error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	nodes := slices.Collect(r.catalog().IndexNodes.All())
	answers := make([][]indexrpc.CopyReport, len(nodes))
	failures := make([]error, len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		asking.Go(func() { answers[i], failures[i] = indexrpc.RowsReport.Call(ctx, r.calls, node.Addr, ids) })
	}
	asking.Wait()
	failed = map[string]error{}
	for i, node := range nodes {
		failed[node.Name] = failures[i]
	}
	return slices.Concat(answers...), failed
}

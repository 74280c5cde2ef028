// Package progresstest runs storage's progress of Readers and Subscriptions in memory, so that the
// tests of those who call it meet its real rules without a socket. Only tests may import it.
package progresstest

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/progress"
)

// Owner is the owner of a system range that commits at once. It is safe for concurrent use.
type Owner struct {
	mu       sync.Mutex
	table    progress.Table
	proposer *progress.Proposer
}

// NewOwner has no progress yet.
func NewOwner() *Owner {
	o := &Owner{}
	o.proposer = progress.NewProposer(&o.table, o.table.Apply)
	return o
}

// Progress is feeds.Router's.
func (o *Owner) Progress(_ context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	answer, _, err := o.proposer.Serve(call, order.Stamp(time.Now().UnixNano()))
	return answer, err
}

// AwaitProgress is feeds.Router's.
func (o *Owner) AwaitProgress(ctx context.Context, resource uuid.UUID, version uint64) {
	o.mu.Lock()
	changed := o.proposer.Watch(resource, version)
	o.mu.Unlock()
	if changed == nil {
		return
	}
	select {
	case <-changed:
	case <-ctx.Done():
	}
}

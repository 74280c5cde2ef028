package host

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	// entryCopies are held of an entry that is read: as it is stored, and cut or framed to be sent.
	entryCopies = 2
	// scanBytes stands for the buffer in which a Portion is sent.
	scanBytes = 256 << 10
	// An entry of more than hugeEntryBytes is not read until its reader has room for all of it.
	hugeEntryBytes = 8 << 20
)

// budgets are apart, so that readers cannot hold up writers, and neither can hold up replication.
type budgets struct{ reads, appends, catchUp *memory.Budget }

func newBudgets(limit memory.Limit) budgets {
	const service = "a storage node"
	return budgets{
		reads:   memory.NewBudget(service, "reads", limit.Size(256<<20, 20)),
		appends: memory.NewBudget(service, "appends", limit.Size(192<<20, 15)),
		catchUp: memory.NewBudget(service, "replicas that catch up", limit.Size(256<<20, 10)),
	}
}

// replicaLimits bound what replication holds. No client's request draws on them.
func replicaLimits(limit memory.Limit) replica.Limits {
	limits := replica.DefaultLimits()
	limits.WritingBytes = int(limit.Size(int64(limits.WritingBytes), 20))
	limits.CacheBytes = int(limit.Size(int64(limits.CacheBytes), 5))
	return limits
}

// admitEach is for a read that holds one entry at a time, and so needs room for the largest.
func admitEach(ctx context.Context, lease *memory.Lease) logstore.Admit {
	largest := 0
	return func(bytes int, _ order.Stamp) error {
		if bytes <= largest {
			return nil
		}
		more := bytes - largest
		largest = bytes
		return lease.Take(ctx, entryCopies*more)
	}
}

// admitScan is admitEach, but spares the node reading a huge entry that the caller would have no room for.
func admitScan(ctx context.Context, lease *memory.Lease, scan storagerpc.Scan) logstore.Admit {
	admit := admitEach(ctx, lease)
	sendsWhatItReads := !scan.Outline && !scan.Tail
	return func(bytes int, last order.Stamp) error {
		if sendsWhatItReads && scan.Room > 0 && bytes > max(scan.Room, hugeEntryBytes) {
			// A batch's stamps are consecutive.
			after := max(last, batch.MaxRecords) - batch.MaxRecords
			return &rpc.RoomError{Bytes: bytes + storagerpc.BatchOverheadBytes, After: after}
		}
		return admit(bytes, last)
	}
}

// admitAll is for a read that keeps every entry. It waits only for the first, since any number will do.
func admitAll(ctx context.Context, lease *memory.Lease) logstore.Admit {
	first := true
	return func(bytes int, _ order.Stamp) error {
		if first {
			first = false
			return lease.Take(ctx, entryCopies*bytes)
		}
		return lease.TryTake(entryCopies * bytes)
	}
}

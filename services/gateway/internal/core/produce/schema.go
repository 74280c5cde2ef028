package produce

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// conform refuses a batch that breaks its Feed's schema. The check takes its memory from ctx's Lease.
func (s Service) conform(ctx context.Context, feed uuid.UUID, records batch.Batch) error {
	state := s.Catalog.State()
	if need := schema.BatchBytes(state, feed, records); need > 0 {
		lease := memory.From(ctx).Part()
		defer lease.Release()
		if !lease.MayEverTake(need) {
			const cause = "checking a record against the Feed's schema would take %d MiB, which this gateway lacks"
			return api.Errorf(api.TooLarge, cause, need>>20).
				WithRemedy("put fewer values in each record, or raise the gateway's --request-memory-bytes")
		}
		if err := lease.Take(ctx, need); err != nil {
			return err
		}
	}
	return s.Schemas.Batch(state, feed, records)
}

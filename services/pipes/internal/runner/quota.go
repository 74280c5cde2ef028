package runner

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/retry"
)

// What a Pipe reads and writes counts against the quota of the Domain that each Feed or store is in, whichever Domain
// the Pipe is in itself. A rate slows the Pipe down, and a Domain that is full blocks it.

// awaitRate waits for as long as a Domain is past its rate.
func (s *session) awaitRate(ctx context.Context, resource uuid.UUID, flow quota.Flow) error {
	for {
		err := s.Quotas.Await(ctx, resource, flow, quota.StreamPatience)
		wait := retry.WaitAskedBy(err)
		if wait == 0 {
			return err
		}
		if !retry.Heed(ctx, min(wait, quota.StreamPatience)) {
			return ctx.Err()
		}
	}
}

// admitWrite returns once bytes may be written, and counts them.
func (s *session) admitWrite(ctx context.Context, resource uuid.UUID, bytes int, needsRoom bool) error {
	if err := s.Quotas.CheckRoom(resource); err != nil && needsRoom {
		return err
	}
	if err := s.awaitRate(ctx, resource, quota.Write); err != nil {
		return err
	}
	s.Quotas.Charge(resource, quota.Write, bytes)
	return nil
}

func (s *session) mutate(ctx context.Context, store catalog.Rowset, m mutation.Mutation) error {
	if err := s.admitWrite(ctx, store.ID, quota.MutationBytes(m), quota.NeedsRoom(m)); err != nil {
		return err
	}
	_, err := s.Rows.Mutate(ctx, store, m)
	return err
}

// takeBytes keeps a Take within a second of the rates that it counts against, so that the waits are short.
func (s *session) takeBytes(source uuid.UUID) int {
	state := s.Catalog.State()
	read := cmp.Or(state.DomainOf(source).Quota.ReadBytes, maxTakeBytes)
	write := cmp.Or(state.DomainOf(s.pipe.Output).Quota.WriteBytes, maxTakeBytes)
	return int(min(read, write, maxTakeBytes))
}

// chargeTake counts what a plan takes, and not what was read beyond that.
func (s *session) chargeTake(plan takePlan) {
	for i, span := range plan.take.Spans {
		for _, run := range plan.runs[i] {
			bytes := 0
			for record := range run.CountThrough(order.EndOf(span.Through)) {
				bytes += len(run.Body(record))
			}
			s.Quotas.Charge(span.Feed, quota.Read, bytes)
		}
	}
}

package consume

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
)

// admitRead holds a read to the quota of its source. A long poll spends its wait on that rather than be refused, and
// is given what is left of it.
func (s Service) admitRead(ctx context.Context, source uuid.UUID, wait time.Duration) (time.Duration, error) {
	if s.Quotas.Admit(source, quota.Read) == nil {
		return wait, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Stopping, cancel)()
	left, err := s.Quotas.AwaitInPoll(ctx, source, wait)
	if s.Stopping.Err() != nil {
		return 0, admit.ErrStopping
	}
	return left, err
}

// pace holds the next bytes of a stream to the Feed's quota. All before them is sent on before it waits.
func (s Service) pace(ctx context.Context, feed uuid.UUID, bytes int, out *wire.Gatherer, sink Sink) error {
	if s.Quotas.Admit(feed, quota.Read) != nil {
		if err := out.Flush(); err != nil {
			return err
		}
		if err := sink.Flush(); err != nil {
			return err
		}
		if err := s.Quotas.Await(ctx, feed, quota.Read, quota.StreamPatience); err != nil {
			return err
		}
	}
	s.Quotas.Charge(feed, quota.Read, bytes)
	return nil
}

package produce

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
)

// admit refuses a write to a Domain that is full, or past its rate.
func (s Service) admit(feed uuid.UUID) error {
	if err := s.Quotas.CheckRoom(feed); err != nil {
		return err
	}
	return s.Quotas.Admit(feed, quota.Write)
}

// admitWriters is admit for the Feeds of all of a request's records, which is asked before any is written.
func (s Service) admitWriters(ctx context.Context, who auth.Identity, records []api.WriterAppend) error {
	writers := s.Catalog.State().Writers
	for i, r := range records {
		if i > 0 && r.Writer == records[i-1].Writer {
			continue
		}
		writer, _ := writers.Named(r.Writer)
		if refusal := s.admit(writer.Parent); refusal != nil {
			// Only a caller who may use the Writer is told of its Domain.
			_, err := s.session(ctx, who, r.Writer, order.Epoch(r.SessionEpoch))
			return cmp.Or(err, refusal)
		}
	}
	return nil
}

// pace holds a stream's next batch to its Feed's quota. It leaves the batch unread meanwhile, which slows the producer.
func (in *intake) pace(ctx context.Context) error {
	if err := in.quotas.CheckRoom(in.feed); err != nil {
		return err
	}
	return in.quotas.Await(ctx, in.feed, quota.Write, quota.StreamPatience)
}

package core

import (
	"context"
	"errors"
	"io"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
)

// OpenProducer starts a producer's session. It needs write on the Feed.
func (r *Request) OpenProducer(ctx context.Context, request api.OpenProducer) (api.ProducerSession, error) {
	if request.FeedID != uuid.Nil {
		name, err := r.feedName(ctx, api.Write, request.FeedID)
		if err != nil {
			return api.ProducerSession{}, err
		}
		request.Feed = name
	}
	if request.Feed == "" {
		return api.ProducerSession{}, MissingField("feed")
	}
	access, err := r.access(ctx, onFeed(api.Write, request.Feed))
	if err != nil {
		return api.ProducerSession{}, err
	}
	return r.core.produce.Open(ctx, access.Role(), request)
}

// ProducerStream is a front door's end of a producer's stream.
type ProducerStream interface {
	// Accept is called once the producer is known to have the right, and before any Read.
	Accept() error
	// Read gives the frames that docs/streams.md describes. It is called from another goroutine.
	io.Reader
	// Ack is called for each batch, in order.
	Ack(stream.Ack) error
}

// StreamIn commits the batches of a producer's stream, for as long as the Principal has
// write on the Feed. It returns nil once the stream has ended and all are acknowledged.
//
// It may leave a Read under way, which the front door ends by closing the stream.
func (r *Request) StreamIn(ctx context.Context, session api.ProducerSession, in ProducerStream) error {
	writes := func(a catalog.Access) error { return a.OnFeed(api.Write, session.FeedID) }
	access, err := r.access(ctx, writes)
	if err != nil {
		return err
	}
	if err := r.core.produce.CheckSession(ctx, access.Role(), session); err != nil {
		return err
	}
	h, err := r.hold(ctx, writes)
	if err != nil {
		return err
	}
	defer h.release()
	if err := in.Accept(); err != nil {
		return err
	}
	err = r.core.produce.Stream(h.ctx, session, in, r.core.cfg.Stopping.Done(), func(ack stream.Ack) error {
		if err := h.revoked(); err != nil {
			return err
		}
		return in.Ack(ack)
	})
	if err == nil {
		return nil
	}
	// In both cases, a batch may have gone on to storage since the last acknowledgement.
	if refusal := h.revoked(); refusal != nil {
		return api.AsError(refusal).WithOutcome(api.Unknown)
	}
	if errors.Is(err, admit.ErrStopping) {
		return retry.AfterChange(err)
	}
	return err
}

package consume

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Reader serves the calls on one named Reader.
type Reader struct {
	s    Service
	row  catalog.Reader
	feed catalog.Feed
}

// Reader takes a row of the catalog.
func (s Service) Reader(row catalog.Reader) Reader {
	feed, _ := s.Catalog.State().Feeds.Get(row.Parent)
	return Reader{s, row, feed}
}

func (r Reader) run(ctx context.Context, op storagerpc.Op, request uuid.UUID, digest uint64, call storagerpc.ReaderCall) (storagerpc.ProgressAnswer, error) {
	answer, err := r.s.Router.Progress(ctx, storagerpc.ProgressCall{Resource: r.row.ID, Op: op, Request: request, Digest: digest, Reader: &call})
	if err != nil {
		return answer, api.AsError(err).WithContext("Reader %s", r.row.Name)
	}
	return answer, nil
}

func (r Reader) cursor(p order.Position) *api.Cursor {
	if p == (order.Position{}) {
		return nil
	}
	return new(p.Cursor(r.feed.ID))
}

func (r Reader) session(answer storagerpc.ProgressAnswer, err error) (api.ReaderSession, error) {
	if err != nil {
		return api.ReaderSession{}, err
	}
	state := answer.Reader
	return api.ReaderSession{
		ReaderID: r.row.ID, FeedID: r.feed.ID, Source: r.feed.Source(), SessionEpoch: answer.Epoch, Capacity: state.Capacity,
		Delivered: r.cursor(state.Delivered), Acknowledged: r.cursor(state.Acked),
	}, nil
}

// Open starts a session.
func (r Reader) Open(ctx context.Context, request api.ReaderOpen) (api.ReaderSession, error) {
	if request.Capacity < 1 || request.Capacity > api.MaxReaderCapacity {
		return api.ReaderSession{}, api.Errorf(api.InvalidRequest, "the capacity is %d", request.Capacity).WithRemedy("ask for 1 to %d records a page", api.MaxReaderCapacity)
	}
	call := storagerpc.ReaderCall{Epoch: r.row.EpochBase, Capacity: request.Capacity}
	before, err := r.run(ctx, storagerpc.OpInspect, uuid.Nil, 0, call)
	if err == nil && before.Sequence == 0 {
		call.Origin, err = r.declaredOrigin(ctx)
	}
	if err != nil {
		return api.ReaderSession{}, err
	}
	return r.session(r.run(ctx, storagerpc.OpOpen, request.RequestID, digest(storagerpc.OpOpen, request), call))
}

// declaredOrigin is where CREATE READER said to begin.
func (r Reader) declaredOrigin(ctx context.Context) (storagerpc.ReaderOrigin, error) {
	origin := storagerpc.ReaderOrigin{Start: r.row.Start}
	if origin.Start.Kind == api.StartNow {
		origin.After = feeds.Past(r.row.FeedEnd)
		return origin, nil
	}
	h, err := r.s.Router.Horizon(ctx, r.feed.ID)
	switch {
	case err != nil:
	case origin.Start.Kind == api.StartCursor:
		if origin.After, err = feeds.Committed(origin.Start.Cursor, r.feed, h); err != nil {
			err = api.AsError(err).WithContext("the start of Reader %s", r.row.Name).WithRemedy("move it with SEEK READER")
		}
	default:
		// What had expired before the Reader was created is no loss to it.
		origin.After = feeds.Past(h.AtCreation(r.row.AtCreation, r.row.CreatedAt).Expired)
	}
	return origin, err
}

// Seek moves the Reader, and leaves its session's epoch as it is.
func (r Reader) Seek(ctx context.Context, request uuid.UUID, start api.Start) error {
	h, err := r.s.Router.Horizon(ctx, r.feed.ID)
	origin := storagerpc.ReaderOrigin{Start: start, After: feeds.Past(h.Expired)}
	switch {
	case err != nil:
	case start.Kind == api.StartNow:
		origin.After = feeds.Past(h.Through)
	case start.Kind == api.StartCursor:
		origin.After, err = feeds.Committed(start.Cursor, r.feed, h)
	}
	if err == nil {
		_, err = r.run(ctx, storagerpc.OpSeek, request, digest(storagerpc.OpSeek, start), storagerpc.ReaderCall{Origin: origin})
	}
	return err
}

// Ack acknowledges all records through a delivered Cursor.
func (r Reader) Ack(ctx context.Context, request api.ReaderAck) (api.ReaderSession, error) {
	return r.session(r.ack(ctx, request, digest(storagerpc.OpAck, request)))
}

func (r Reader) ack(ctx context.Context, request api.ReaderAck, digest uint64) (answer storagerpc.ProgressAnswer, err error) {
	call := storagerpc.ReaderCall{Epoch: request.SessionEpoch, Tracked: request.Received != nil}
	if call.To, err = order.ParseCursor(request.Cursor, r.feed.ID); err != nil {
		return answer, err
	}
	answer, err = r.run(ctx, storagerpc.OpAck, request.RequestID, digest, call)
	if !call.Tracked || !errors.Is(err, api.InvalidCursor) {
		return answer, err
	}
	// The note of such a client's page is not waited for, so a failover may have lost it.
	h, unknown := r.s.Router.Horizon(ctx, r.feed.ID)
	if unknown != nil {
		return answer, unknown
	}
	if received, _ := feeds.Committed(*request.Received, r.feed, h); received.Stamp > h.Through || call.To.After(received) {
		return answer, err
	}
	call.Verified = true
	return r.run(ctx, storagerpc.OpAck, request.RequestID, digest, call)
}

// Close ends a session, and acknowledges nothing.
func (r Reader) Close(ctx context.Context, request api.InSession) (api.ReaderSession, error) {
	return r.session(r.run(ctx, storagerpc.OpClose, request.RequestID, digest(storagerpc.OpClose, request), storagerpc.ReaderCall{Epoch: request.SessionEpoch}))
}

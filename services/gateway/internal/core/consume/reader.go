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
	service Service
	row     catalog.Reader
	feed    catalog.Feed
}

// Reader takes a row of the catalog.
func (s Service) Reader(row catalog.Reader) Reader {
	feed, _ := s.Catalog.State().Feeds.Get(row.Parent)
	return Reader{s, row, feed}
}

// run makes one call on the Reader's progress. With a digest, the request runs at most once.
func (r Reader) run(
	ctx context.Context, op storagerpc.Op, request uuid.UUID, digest uint64, args storagerpc.ReaderCall,
) (storagerpc.ProgressAnswer, error) {
	// Storage knows nothing of a rename onto a name that has had this epoch.
	if op != storagerpc.OpOpen && args.Epoch != 0 && args.Epoch <= r.row.EpochBase {
		const cause = "Reader %s: session %d is from before it had this name"
		return storagerpc.ProgressAnswer{}, api.Errorf(api.StaleEpoch, cause, r.row.Name, args.Epoch).
			WithRemedy("open it again")
	}
	call := storagerpc.ProgressCall{Resource: r.row.ID, Op: op, Request: request, Digest: digest, Reader: &args}
	answer, err := r.service.Router.Progress(ctx, call)
	if err != nil {
		return answer, api.AsError(err).WithContext("Reader %s", r.row.Name)
	}
	return answer, nil
}

func (r Reader) inspect(ctx context.Context) (storagerpc.ProgressAnswer, error) {
	return r.run(ctx, storagerpc.OpInspect, uuid.Nil, 0, storagerpc.ReaderCall{})
}

func (r Reader) cursor(p order.Position) *api.Cursor {
	if p == (order.Position{}) {
		return nil
	}
	return new(p.Cursor(r.feed.ID))
}

// sessionOf turns the result of a call into the client's answer.
func (r Reader) sessionOf(answer storagerpc.ProgressAnswer, err error) (api.ReaderSession, error) {
	if err != nil {
		return api.ReaderSession{}, err
	}
	return api.ReaderSession{
		ReaderID:     r.row.ID,
		FeedID:       r.feed.ID,
		Source:       r.feed.Source(),
		SessionEpoch: answer.Epoch,
		Capacity:     answer.Reader.Capacity,
		Delivered:    r.cursor(answer.Reader.Delivered),
		Acknowledged: r.cursor(answer.Reader.Acked),
	}, nil
}

// Open starts a session.
func (r Reader) Open(ctx context.Context, request api.ReaderOpen) (api.ReaderSession, error) {
	if request.Capacity < 1 || request.Capacity > api.MaxReaderCapacity {
		return api.ReaderSession{}, api.Errorf(api.InvalidRequest, "the capacity is %d", request.Capacity).
			WithRemedy("ask for 1 to %d records a page", api.MaxReaderCapacity)
	}
	call := storagerpc.ReaderCall{Epoch: r.row.EpochBase, Capacity: request.Capacity}
	before, err := r.inspect(ctx)
	if err == nil && before.Sequence == 0 {
		call.Origin, err = r.declaredOrigin(ctx)
	}
	if err != nil {
		return api.ReaderSession{}, err
	}
	return r.sessionOf(r.run(ctx, storagerpc.OpOpen, request.RequestID, digest(storagerpc.OpOpen, request), call))
}

// declaredOrigin is where CREATE READER said to begin.
func (r Reader) declaredOrigin(ctx context.Context) (storagerpc.ReaderOrigin, error) {
	origin := storagerpc.ReaderOrigin{Start: r.row.Start}
	if origin.Start.Kind == api.StartNow {
		origin.After = feeds.Past(r.row.FeedEnd)
		return origin, nil
	}
	h, err := r.service.Router.Horizon(ctx, r.feed.ID)
	if err != nil {
		return origin, err
	}
	if origin.Start.Kind != api.StartCursor {
		// What had expired before the Reader was created is no loss to it.
		origin.After = feeds.Past(h.AtCreation(r.row.AtCreation, r.row.CreatedAt).Expired)
		return origin, nil
	}
	origin.After, err = feeds.Committed(origin.Start.Cursor, r.feed, h)
	if err != nil {
		return origin, api.AsError(err).WithContext("the start of Reader %s", r.row.Name).
			WithRemedy("move it with SEEK READER")
	}
	return origin, nil
}

// Seek moves the Reader, and leaves its session's epoch as it is.
func (r Reader) Seek(ctx context.Context, request uuid.UUID, start api.Start) error {
	h, err := r.service.Router.Horizon(ctx, r.feed.ID)
	if err != nil {
		return err
	}
	origin := storagerpc.ReaderOrigin{Start: start}
	switch start.Kind {
	case api.StartNow:
		origin.After = feeds.Past(h.Through)
	case api.StartCursor:
		origin.After, err = feeds.Committed(start.Cursor, r.feed, h)
	default:
		origin.After = feeds.Past(h.Expired)
	}
	if err != nil {
		return err
	}
	call := storagerpc.ReaderCall{Origin: origin}
	_, err = r.run(ctx, storagerpc.OpSeek, request, digest(storagerpc.OpSeek, start), call)
	return err
}

// Ack acknowledges all records through a delivered Cursor.
func (r Reader) Ack(ctx context.Context, request api.ReaderAck) (api.ReaderSession, error) {
	return r.sessionOf(r.ack(ctx, request, digest(storagerpc.OpAck, request)))
}

func (r Reader) ack(ctx context.Context, request api.ReaderAck, digest uint64) (storagerpc.ProgressAnswer, error) {
	to, err := order.ParseCursor(request.Cursor, r.feed.ID)
	if err != nil {
		return storagerpc.ProgressAnswer{}, err
	}
	call := storagerpc.ReaderCall{Epoch: request.SessionEpoch, Tracked: request.Received != nil, To: to}
	answer, refusal := r.run(ctx, storagerpc.OpAck, request.RequestID, digest, call)
	if !call.Tracked || !errors.Is(refusal, api.InvalidCursor) {
		return answer, refusal
	}
	// The note of such a client's page is not waited for, so a failover may have lost it.
	h, err := r.service.Router.Horizon(ctx, r.feed.ID)
	if err != nil {
		return answer, err
	}
	received, err := feeds.Committed(*request.Received, r.feed, h)
	if err != nil || to.After(received) {
		return answer, refusal
	}
	call.Verified = true
	return r.run(ctx, storagerpc.OpAck, request.RequestID, digest, call)
}

// Close ends a session, and acknowledges nothing.
func (r Reader) Close(ctx context.Context, request api.InSession) (api.ReaderSession, error) {
	call := storagerpc.ReaderCall{Epoch: request.SessionEpoch}
	return r.sessionOf(r.run(ctx, storagerpc.OpClose, request.RequestID, digest(storagerpc.OpClose, request), call))
}

package core

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
)

// ReaderPage answers a Reader's fetch.
type ReaderPage struct {
	Records
	Info api.ReaderPageInfo
	// Settle, if set, must be told whether all of the page was sent. Until then no later
	// page is delivered. It waits for storage, and may be called after the Request has ended.
	Settle func(sent bool)
}

// holdReader finds a Reader, and holds the right to use it: read on its Feed, and no other Role as its owner.
func (r *Request) holdReader(ctx context.Context, name string, requestID uuid.UUID) (hold, consume.Reader, error) {
	if err := cmp.Or(need("reader", name != ""), need("request_id", requestID != uuid.Nil)); err != nil {
		return hold{}, consume.Reader{}, err
	}
	if err := r.permit(ctx, func(a catalog.Access) error { return a.UseReader(name) }); err != nil {
		return hold{}, consume.Reader{}, err
	}
	row, err := catalogcache.Resolve(ctx, r.core.catalog, func(state catalog.State) (catalog.Reader, error) {
		return state.Reader(name)
	})
	if err != nil {
		return hold{}, consume.Reader{}, err
	}
	h, err := r.hold(ctx, func(a catalog.Access) error { return a.KeepUsingReader(row) })
	return h, r.core.consume.Reader(row), err
}

// OpenReader starts a Reader's session, and fences the one before. It needs read on the Reader's Feed.
func (r *Request) OpenReader(ctx context.Context, request api.ReaderOpen) (api.ReaderSession, error) {
	h, reader, err := r.holdReader(ctx, request.Reader, request.RequestID)
	if err != nil {
		return api.ReaderSession{}, err
	}
	defer h.release()
	if err := r.claim(h.ctx, api.KindReader, request.Reader); err != nil {
		return api.ReaderSession{}, err
	}
	session, err := reader.Open(h.ctx, request)
	return unlessRevoked(h, session, err)
}

// FetchReader reads a Reader's next page, or waits for one. It needs read on the Reader's Feed.
func (r *Request) FetchReader(ctx context.Context, request api.ReaderFetch) (ReaderPage, error) {
	h, reader, err := r.holdReader(ctx, request.Reader, request.RequestID)
	if err != nil {
		return ReaderPage{}, err
	}
	defer h.release()
	page, err := reader.Fetch(h.ctx, request, r.lease)
	if err != nil {
		return unlessRevoked(h, ReaderPage{}, err)
	}
	if refusal := h.revoked(); refusal != nil {
		if page.Settle != nil {
			go page.Settle(false)
		}
		return ReaderPage{}, refusal
	}
	return ReaderPage{Records: recordsOf(page.Page), Info: page.Info, Settle: page.Settle}, nil
}

// AckReader acknowledges a Reader's records through a Cursor. It needs read on the Reader's Feed.
func (r *Request) AckReader(ctx context.Context, request api.ReaderAck) (api.ReaderSession, error) {
	if request.Cursor == "" {
		return api.ReaderSession{}, MissingField("cursor")
	}
	h, reader, err := r.holdReader(ctx, request.Reader, request.RequestID)
	if err != nil {
		return api.ReaderSession{}, err
	}
	defer h.release()
	session, err := reader.Ack(h.ctx, request)
	return unlessRevoked(h, session, err)
}

// CloseReader ends a Reader's session. It needs read on the Reader's Feed.
func (r *Request) CloseReader(ctx context.Context, request api.InSession) (api.ReaderSession, error) {
	h, reader, err := r.holdReader(ctx, request.Reader, request.RequestID)
	if err != nil {
		return api.ReaderSession{}, err
	}
	defer h.release()
	session, err := reader.Close(h.ctx, request)
	return unlessRevoked(h, session, err)
}

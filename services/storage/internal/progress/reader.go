package progress

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// followTime tells a client that reads ahead from one that has lost a page. Both fetch again without
// an ack and under a new request id. But the published SDKs wait a second after a failed fetch, so
// one that comes within half of that after the last was asked for follows a success.
const followTime = 500 * time.Millisecond

type reader struct {
	storagerpc.ReaderState
	tally
	Habit ackHabit `json:"habit,omitempty"`
}

// ackHabit is what the first ack of a session showed of its client. It is empty until then.
type ackHabit string

const (
	acksEachPage     ackHabit = "each_page"
	acksSeveralPages ackHabit = "several_pages"
)

func newReader(origin storagerpc.ReaderOrigin) *reader {
	r := &reader{}
	r.moveTo(origin)
	return r
}

func (r *reader) moveTo(origin storagerpc.ReaderOrigin) {
	r.Origin, r.Acked, r.Gap = origin, order.Position{}, nil
	if origin.Start.Kind == api.StartCursor {
		r.Acked = origin.After
	}
	r.rewind()
}

// rewind has all that is not acknowledged delivered again.
func (r *reader) rewind() {
	r.Delivered, r.MaxDelivered, r.Page = r.Acked, r.Acked, storagerpc.ReaderPage{}
	r.Version++
}

func (r *reader) judge(c command) (effect, error) {
	call := *c.Reader
	switch c.Op {
	case storagerpc.OpInspect:
		return nil, nil
	case storagerpc.OpOpen:
		return func() {
			r.Epoch, r.Active, r.Capacity, r.Moved = max(r.Epoch, call.Epoch)+1, true, call.Capacity, false
			r.Habit = ""
			r.rewind()
		}, nil
	case storagerpc.OpSeek:
		return func() {
			r.Seeks, r.Moved = r.Seeks+1, true
			r.moveTo(call.Origin)
		}, nil
	}
	if err := r.checkSession(call); err != nil {
		return nil, err
	}
	switch c.Op {
	case storagerpc.OpFetch, storagerpc.OpCheck:
		return r.follow(c), nil
	case storagerpc.OpClose:
		return func() { r.Active, r.Version = false, r.Version+1 }, nil
	case storagerpc.OpAck:
		return r.ack(call, c.Digest != 0, c.Rules)
	case storagerpc.OpDeliver:
		return r.deliver(c.Request, call), nil
	case storagerpc.OpSent, storagerpc.OpUnsent:
		return r.settle(c.Request, c.Op == storagerpc.OpSent), nil
	case storagerpc.OpSkipEarly, storagerpc.OpSkipExpired:
		return r.pass(call), nil
	}
	return nil, errUnknown(c.Op)
}

func (r *reader) checkSession(call storagerpc.ReaderCall) error {
	var cause *api.Error
	switch {
	case call.Epoch != r.Epoch || r.Epoch == 0:
		cause = api.Errorf(api.StaleEpoch, "it is at session %d, and this request is from session %d", r.Epoch, call.Epoch)
	case !r.Active:
		cause = api.Errorf(api.StaleEpoch, "session %d has been closed", r.Epoch)
	case r.Moved && call.Tracked:
		// What such a client says that it has received would undo the seek.
		cause = api.Errorf(api.StaleEpoch, "a seek has moved it since session %d was opened", r.Epoch)
	default:
		return nil
	}
	return cause.WithRemedy("open it again; to share a Feed among several instances, use a Subscription")
}

func (r *reader) ack(call storagerpc.ReaderCall, counted bool, by rules) (effect, error) {
	undelivered := call.To.After(r.MaxDelivered) && !call.Verified
	switch {
	case undelivered && r.Moved:
		// The seek overtook the ack of a page. SDKs open again after this code, but stop for good after a 400.
		return nil, api.Errorf(api.StaleEpoch, "a seek has moved it, and that Cursor has not been delivered since").
			WithRemedy("open it again, or fetch the next page")
	case undelivered:
		return nil, api.Errorf(api.InvalidCursor, "that Cursor has not been delivered in session %d", r.Epoch).
			WithRemedy("acknowledge the delivered_cursor of a page, or the Cursor of one of its records")
	case !call.To.After(r.Acked) && !counted:
		return nil, nil
	}
	return func() {
		if by >= noteAckHabit && r.Habit == "" && call.To.After(r.Acked) {
			r.Habit = acksEachPage
			if r.isAhead() && call.To.After(r.Page.From) {
				r.Habit = acksSeveralPages
			}
		}
		r.Acked = order.Later(r.Acked, call.To)
		r.Delivered, r.MaxDelivered = order.Later(r.Delivered, r.Acked), order.Later(r.MaxDelivered, r.Acked)
		if r.Page.InDoubt && call.To.After(r.Page.From) {
			r.Page.InDoubt, r.Version = false, r.Version+1
		}
	}, nil
}

// unconfirmed reports whether the client has yet to show that it got the last page. That the
// gateway wrote it shows nothing: it may have been lost on the way.
func (r *reader) unconfirmed() bool { return r.Page.RequestedAt != 0 && r.Page.To.After(r.Acked) }

// isAhead reports whether the last page follows another that is not yet acknowledged.
func (r *reader) isAhead() bool { return r.Page.From.After(r.Acked) }

// follow decides whether a fetch goes on after an unconfirmed page, or gets that page again.
func (r *reader) follow(c command) effect {
	if c.Reader.Tracked || c.Request == r.Page.Request || !r.unconfirmed() {
		return nil
	}
	// A fetch that checks was already waiting when the page went out, so it cannot vouch for it.
	readsAhead := c.Op == storagerpc.OpFetch && c.Now < r.Page.RequestedAt.Add(followTime)
	// A client that acknowledges each page would have acknowledged this one, had it asked for it.
	if readsAhead && (r.Habit != acksEachPage || r.isAhead()) {
		return func() { r.Page.RequestedAt = 0 }
	}
	return r.settle(r.Page.Request, false)
}

// deliver does nothing if the page no longer comes next. The caller sees that in the answer.
func (r *reader) deliver(request uuid.UUID, call storagerpc.ReaderCall) effect {
	comesNext := call.From == r.Delivered && !r.Page.InDoubt && !r.unconfirmed()
	if call.Seeks != r.Seeks || !call.Tracked && !comesNext {
		return nil
	}
	return func() {
		r.Page = storagerpc.ReaderPage{Request: request, From: call.From, To: call.To, Records: call.Records, InDoubt: !call.Tracked}
		r.Page.RequestedAt = call.RequestedAt
		r.Delivered, r.MaxDelivered = order.Later(call.To, r.Acked), order.Later(call.To, r.MaxDelivered)
		r.Counts.Records += uint64(call.Records)
	}
}

// settle ends the doubt about the last page.
func (r *reader) settle(request uuid.UUID, sent bool) effect {
	if r.Page.Request != request || sent && !r.Page.InDoubt {
		return nil
	}
	return func() {
		if r.Page.InDoubt, r.Version = false, r.Version+1; !sent {
			r.Delivered, r.Page = order.Later(r.Page.From, r.Acked), storagerpc.ReaderPage{}
		}
	}
}

// pass raises the position at or before which there is nothing to deliver.
func (r *reader) pass(call storagerpc.ReaderCall) effect {
	if call.Seeks != r.Seeks || !call.To.After(r.Origin.After) {
		return nil
	}
	return func() {
		if r.Origin.After = call.To; call.Gap != nil {
			r.Gap = call.Gap
		}
	}
}

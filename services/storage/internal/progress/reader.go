package progress

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Reader's ack is cumulative. So if the client never gets a page, but does get the next, its ack passes over
// records that it has not seen. A tracked client rules that out by saying what it has received. For the others,
// a page goes through three states, and the next may follow only in the last:
//
//   - in doubt: it is logged, and its gateway has yet to say whether it was written to the connection.
//   - unconfirmed: it was written, but may have been lost on the way.
//   - confirmed: the client has acknowledged it, or has read ahead of it.

// readAheadTime tells a client that reads ahead from one that has lost a page. Both fetch again without
// an ack and under a new request id. But the published SDKs wait a second after a failed fetch, so
// one that comes within half of that after the last was asked for follows a success.
const readAheadTime = 500 * time.Millisecond

func newReader(origin readerOrigin) *reader {
	r := &reader{}
	r.moveTo(origin)
	return r
}

func (r *reader) moveTo(origin readerOrigin) {
	r.Origin = origin
	r.Gap = nil
	r.Acked = order.Position{}
	if origin.Start.Kind == api.StartCursor {
		r.Acked = origin.After
	}
	r.rewind()
}

// rewind has all that is not acknowledged delivered again.
func (r *reader) rewind() {
	r.Delivered = r.Acked
	r.MaxDelivered = r.Acked
	r.Page = readerPage{}
	r.Version++
}

func (r *reader) decide(c command) (effect, error) {
	args := *c.Reader
	switch c.Op {
	case opInspect:
		return nil, nil
	case opOpen:
		return func() { r.open(args) }, nil
	case opSeek:
		return func() { r.seek(args.Origin) }, nil
	}
	if err := r.checkSession(args); err != nil {
		return nil, err
	}
	switch c.Op {
	case opFetch, opCheck:
		return r.confirmOrRedeliver(c), nil
	case opClose:
		return r.close, nil
	case opAck:
		return r.ack(c)
	case opDeliver:
		return r.deliver(c.Request, args), nil
	case opSent:
		return r.markSent(c.Request), nil
	case opUnsent:
		return r.markLost(c.Request), nil
	case opSkipEarly, opSkipExpired:
		return r.skip(args), nil
	}
	return nil, errUnknownOp(c.Op)
}

func (r *reader) open(args readerArgs) {
	r.Epoch = max(r.Epoch, args.Epoch) + 1
	r.Active = true
	r.Capacity = args.Capacity
	r.Moved = false
	r.Habit = ""
	r.rewind()
}

func (r *reader) close() {
	r.Active = false
	r.Version++
}

func (r *reader) seek(to readerOrigin) {
	r.Seeks++
	r.Moved = true
	r.moveTo(to)
}

func (r *reader) checkSession(args readerArgs) error {
	var cause *api.Error
	switch {
	case args.Epoch != r.Epoch || r.Epoch == 0:
		cause = api.Errorf(api.StaleEpoch, "it is at session %d, and this request is from session %d",
			r.Epoch, args.Epoch)
	case !r.Active:
		cause = api.Errorf(api.StaleEpoch, "session %d has been closed", r.Epoch)
	case r.Moved && args.Tracked:
		// The client has received up to 100, a seek goes back to 10, and the client fetches "after 100". That
		// would undo the seek, so it must open again, and learn the new position.
		cause = api.Errorf(api.StaleEpoch, "a seek has moved it since session %d was opened", r.Epoch)
	default:
		return nil
	}
	return cause.WithRemedy("open it again; to share a Feed among several instances, use a Subscription")
}

func (r *reader) ack(c command) (effect, error) {
	to := c.Reader.To
	undelivered := to.After(r.MaxDelivered) && !c.Reader.Verified
	advances := to.After(r.Acked)
	needsReceipt := c.Digest != 0
	switch {
	case undelivered && r.Moved:
		// A page is sent, a seek goes back, and then the page's ack arrives. The seek has reset MaxDelivered, so
		// the ack cannot undo it. SDKs open again after this code, but stop for good after a 400.
		return nil, api.Errorf(api.StaleEpoch, "a seek has moved it, and that Cursor has not been delivered since").
			WithRemedy("open it again, or fetch the next page")
	case undelivered:
		return nil, api.Errorf(api.InvalidCursor, "that Cursor has not been delivered in session %d", r.Epoch).
			WithRemedy("acknowledge the delivered_cursor of a page, or the Cursor of one of its records")
	case !advances && !needsReceipt:
		return nil, nil
	}
	return func() {
		reachesLastPage := to.After(r.Page.From)
		if c.Rules >= noteAckHabit && r.Habit == "" && advances {
			r.Habit = acksEachPage
			if r.isAhead() && reachesLastPage {
				r.Habit = acksSeveralPages
			}
		}
		// Two acks may arrive out of order, by different gateways. The later position stands.
		r.Acked = order.Later(r.Acked, to)
		r.Delivered = order.Later(r.Delivered, r.Acked)
		r.MaxDelivered = order.Later(r.MaxDelivered, r.Acked)
		// The client's ack may outrun the gateway's opSent, and proves more than that would.
		if r.Page.InDoubt && reachesLastPage {
			r.endDoubt()
		}
	}, nil
}

// isUnconfirmed reports whether the client has yet to show that it got the last page.
func (r *reader) isUnconfirmed() bool { return r.Page.RequestedAt != 0 && r.Page.To.After(r.Acked) }

// isAhead reports whether the last page follows another that is not yet acknowledged.
func (r *reader) isAhead() bool { return r.Page.From.After(r.Acked) }

// confirmOrRedeliver decides whether a fetch goes on after an unconfirmed page, or gets that page again.
func (r *reader) confirmOrRedeliver(c command) effect {
	if c.Reader.Tracked || c.Request == r.Page.Request || !r.isUnconfirmed() {
		return nil
	}
	if r.readsAhead(c) {
		return func() { r.Page.RequestedAt = 0 }
	}
	return r.markLost(r.Page.Request)
}

// readsAhead reports whether a fetch shows that its client has the last page.
func (r *reader) readsAhead(c command) bool {
	// The client gives up on a long poll and starts another. A record comes, the first poll takes the page,
	// and the second wakes and checks. It was sent before the page was, so it shows nothing.
	if c.Op == opCheck {
		return false
	}
	// A fetch sits in a frozen gateway, and the client gives up on it and carries on elsewhere. The gateway
	// thaws, takes page P, and writes it to the dead connection. The busy client's next fetch comes moments
	// later. By time alone it reads ahead, and its ack would pass over P. But a client that acknowledges each
	// page would have acknowledged P, had it got it.
	//
	// Before a session's first ack nothing tells the two apart, and the protocol promises the next page.
	if r.Habit == acksEachPage && !r.isAhead() {
		return false
	}
	return c.Now < r.Page.RequestedAt.Add(readAheadTime)
}

// deliver logs a page before it is sent. It does nothing if the page no longer comes next, which the caller sees
// in the answer.
func (r *reader) deliver(request uuid.UUID, args readerArgs) effect {
	// A seek came while the page was being gathered. It may have left Delivered as it was, so only the count tells.
	if args.Seeks != r.Seeks {
		return nil
	}
	// Two fetches gather a page from the same position. The first to get here moves Delivered. The second then
	// looks again, and may follow only once the first's page is confirmed.
	comesNext := args.From == r.Delivered && !r.Page.InDoubt && !r.isUnconfirmed()
	if !args.Tracked && !comesNext {
		return nil
	}
	return func() {
		r.Page = readerPage{
			Request: request, From: args.From, To: args.To, Records: args.Records,
			InDoubt: !args.Tracked, RequestedAt: args.RequestedAt,
		}
		r.Delivered = order.Later(args.To, r.Acked)
		r.MaxDelivered = order.Later(args.To, r.MaxDelivered)
		r.Counts.Records += uint64(args.Records)
	}
}

// markSent notes that the last page was written to its connection.
//
// A slow gateway may report on its page after another fetch has given up waiting and replaced it. The request id
// keeps that report, here and in markLost, from being taken for one about the newer page.
func (r *reader) markSent(request uuid.UUID) effect {
	if r.Page.Request != request || !r.Page.InDoubt {
		return nil
	}
	return r.endDoubt
}

// markLost has the last page delivered again. MaxDelivered stays, so if the page did arrive, its ack is still good.
func (r *reader) markLost(request uuid.UUID) effect {
	if r.Page.Request != request {
		return nil
	}
	return func() {
		r.endDoubt()
		r.Delivered = order.Later(r.Page.From, r.Acked)
		r.Page = readerPage{}
	}
}

func (r *reader) endDoubt() {
	r.Page.InDoubt = false
	r.Version++
}

// skip raises the position at or before which there is nothing to deliver. What a gateway found before a seek
// says nothing of the new origin, so that is ignored.
func (r *reader) skip(args readerArgs) effect {
	if args.Seeks != r.Seeks || !args.To.After(r.Origin.After) {
		return nil
	}
	return func() {
		r.Origin.After = args.To
		if args.Gap != nil {
			r.Gap = args.Gap
		}
	}
}

package sim

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/dev/history"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// keys is how many each client writes to.
const keys = 6

// One record in largeEvery is large enough to lie in a segment.
const largeEvery = 23

func (w *world) newRecord(client string, n int) history.ID {
	id := history.ID{Key: fmt.Sprint(client, w.random.IntN(keys)), N: n}
	w.history.Send(id)
	return id
}

func contentOf(id history.ID) api.Content {
	payload := strconv.AppendInt(nil, int64(id.N), 10)
	if id.N%largeEvery == largeEvery-1 {
		payload = append(payload, bytes.Repeat([]byte(" "), kv.InlineBytes)...)
	}
	return api.Content{Key: []byte(id.Key), Payload: payload}
}

// streamed reports whether a record is the Producer's.
func streamed(id history.ID) bool { return strings.HasPrefix(id.Key, "stream") }

// append makes one attempt at the range that holds a window. share gives the request for that range's span.
func (w *world) append(
	a *actor, v *view, window order.Window, share func(order.Span) storagerpc.Append,
) (stream.Receipt, error) {
	row := w.holder(v, window)
	request := share(row.Span)
	return attempt(w, a, v, row, func(o *replica.Owner, now order.Stamp, reply func(stream.Receipt, error)) {
		o.Append(request, now, reply)
	})
}

func (w *world) newRequest(id history.ID, writer uuid.UUID, epoch order.Epoch) storagerpc.Append {
	var b batch.Builder
	b.Add(batch.Record{RequestID: w.newID(), Content: contentOf(id)}, 0)
	send := stream.Send{Batch: b.Finish()}
	return storagerpc.Append{Origin: storagerpc.FromWriter, Producer: writer, Epoch: epoch, Send: send}
}

// request repeats one record until it is acknowledged or refused for good.
func (w *world) request(a *actor, v *view, request storagerpc.Append) (at order.Position, err error) {
	for {
		receipt, err := w.append(a, v, request.Batch.Window(0), func(order.Span) storagerpc.Append { return request })
		if errors.Is(err, api.Refused) {
			return at, err
		}
		if err == nil {
			for _, outcome := range stream.Outcomes(request.Batch, []stream.Receipt{receipt}) {
				return outcome.Position, nil
			}
		}
	}
}

// requester writes on the request path, one record at a time. It often sends an
// old request again, which must get its first answer for as long as it is kept.
func (w *world) requester(name string) func(*actor) {
	type sent struct {
		id      history.ID
		request storagerpc.Append
		at      order.Position
	}
	return func(a *actor) {
		var v view
		var kept []sent
		for n, writer := 0, w.newID(); w.faultsOn; n++ {
			var next sent
			kept = slices.DeleteFunc(kept, func(s sent) bool { return !s.at.After(w.expiredThrough()) })
			if len(kept) > 0 && w.chance(0.3) {
				next = pick(w, kept)
			} else {
				next.id = w.newRecord(name, n)
				next.request = w.newRequest(next.id, writer, 0)
			}
			delete(w.answeredAt, next.id)
			at, err := w.request(a, &v, next.request)
			if w.sealedOut(err) && next.at.Stamp == 0 {
				w.history.Answer(next.id, "", err)
				return
			}
			w.fail(err)
			if next.at.Stamp == 0 {
				w.history.Answer(next.id, at.Cursor(w.feed), err)
				kept = append(kept, sent{next.id, next.request, at})
			} else if at != next.at {
				w.fail(fmt.Errorf("%w: %s", history.ErrDoubled, next.id))
			}
			w.answeredAt[next.id] = w.now
			a.sleep(w.upTo(200 * time.Millisecond))
		}
	}
}

var errUnfenced = errors.New("a fenced session was not refused")

// fence ends a Writer's session, and then tries to go on with it.
func (w *world) fence(a *actor) {
	var fencer, fenced view
	for n, writer := 1, w.newID(); w.faultsOn; n++ {
		fence := storagerpc.Fence{Writer: writer, Floor: order.Epoch(n)}
		onEach(w, a, &fencer, func(o *replica.Owner, _ order.Stamp, reply func(rpc.Nothing, error)) {
			o.Fence(fence, reply)
		})
		a.sleep(w.upTo(2 * time.Second))
		id := w.newRecord("fenced", n)
		if _, err := w.request(a, &fenced, w.newRequest(id, writer, fence.Floor-1)); !errors.Is(err, api.StaleEpoch) {
			w.fail(errUnfenced)
		}
		w.history.Answer(id, "", api.StaleEpoch.Outcome())
	}
}

// session is one run of a named producer.
type session struct {
	claim storagerpc.Claim
	view  view
	// sent is the last offset sent in each window, and follows the last of all.
	sent    map[order.Window]order.Offset
	follows order.Offset
	acked   order.Offset
	// unanswered holds the batches on their way, oldest first.
	unanswered []*pendingBatch
	// superseded is set once the name has been opened again.
	superseded bool
	// sealedOut is set once a range has refused a batch for its seal.
	sealedOut bool
}

type pendingBatch struct {
	records   []history.ID
	delivered bool
}

// produce writes on the stream path, many batches at a time. Now and then it
// starts afresh from where the Feed says, while the old session goes on retrying.
func (w *world) produce(a *actor) {
	var source []history.ID
	claim := storagerpc.Claim{Producer: w.newID(), Named: true}
	s := &session{}
	for w.faultsOn || s.acked+1 < order.Offset(len(source)) {
		if s.sealedOut {
			return
		}
		if claim.Epoch == 0 || w.faultsOn && w.chance(0.03) {
			old := s
			claim.Epoch++
			claim.Holder = w.newID()
			s = w.openSession(a, claim, source)
			old.superseded = true
			w.stats["producer sessions"]++
		}
		next := int(s.follows + 1)
		for count := 1 + w.random.IntN(4); w.faultsOn && len(source) < next+count; {
			source = append(source, w.newRecord("stream", len(source)))
		}
		records := source[next:min(len(source), next+1+w.random.IntN(5))]
		if len(records) > 0 && len(s.unanswered) < 8 {
			w.submit(s, records)
		}
		a.sleep(w.upTo(150 * time.Millisecond))
	}
}

func (w *world) openSession(a *actor, claim storagerpc.Claim, source []history.ID) *session {
	s := &session{claim: claim, sent: map[order.Window]order.Offset{}, acked: order.NoOffset}
	answers := onEach(w, a, &s.view, func(o *replica.Owner, now order.Stamp, reply func(storagerpc.Claimed, error)) {
		o.Claim(claim, now, reply)
	})
	for _, claimed := range answers {
		s.acked = max(s.acked, claimed.Acked)
	}
	for _, id := range source[:s.acked+1] {
		w.history.Answer(id, "", nil)
	}
	s.follows = s.acked
	return s
}

func (w *world) submit(s *session, records []history.ID) {
	var b batch.Builder
	send := stream.Send{Base: s.follows + 1, Follows: s.follows, Acked: s.acked}
	var windows []order.Window
	for step, id := range records {
		window := b.Add(batch.Record{Content: contentOf(id)}, uint32(step))
		if previous, used := s.sent[window]; used && previous < send.Base {
			send.Previous = append(send.Previous, stream.Mark{Window: window, Offset: previous})
		}
		s.sent[window] = order.Offset(id.N)
		windows = append(windows, window)
	}
	send.Batch = b.Finish()
	f := &pendingBatch{records: records}
	s.follows = send.Last()
	s.unanswered = append(s.unanswered, f)
	w.spawn(func(a *actor) {
		if !w.deliverBatch(a, s, send, windows) {
			return
		}
		f.delivered = true
		for len(s.unanswered) > 0 && s.unanswered[0].delivered {
			for _, id := range s.unanswered[0].records {
				w.history.Answer(id, "", nil)
				s.acked = order.Offset(id.N)
			}
			s.unanswered = s.unanswered[1:]
		}
	})
}

// deliverBatch sends each range its share of a batch, and reports false if the session can write no more.
func (w *world) deliverBatch(a *actor, s *session, whole stream.Send, windows []order.Window) bool {
	for len(windows) > 0 {
		fenced := s.superseded
		receipt, err := w.append(a, &s.view, windows[0], func(span order.Span) storagerpc.Append {
			share := whole
			share.Batch = whole.Batch.Filter(func(i int) bool { return span.Holds(whole.Batch.Window(i)) })
			isOutside := func(m stream.Mark) bool { return !span.Holds(m.Window) }
			share.Previous = slices.DeleteFunc(slices.Clone(whole.Previous), isOutside)
			return storagerpc.Append{
				Origin: storagerpc.FromProducer, Producer: s.claim.Producer, Epoch: s.claim.Epoch,
				Whole: share.Batch.Len() == whole.Batch.Len(), Send: share,
			}
		})
		switch {
		case errors.Is(err, api.StaleEpoch):
			return false
		case w.sealedOut(err):
			s.sealedOut = true
			return false
		case errors.Is(err, api.Refused):
			w.fail(err)
		case err == nil && fenced:
			w.fail(errUnfenced)
		case err == nil:
			windows = slices.DeleteFunc(windows, receipt.Span.Holds)
		}
	}
	return true
}

package host

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
)

const (
	// maxAnswerBytes may wait for one gateway to read. Past it, its stream is cut.
	maxAnswerBytes = 16 << 20
	frameTimeout   = 30 * time.Second
)

// takeAppends serves one gateway's stream of appends.
func (h *Host) takeAppends(w http.ResponseWriter, r *http.Request) {
	answers := duplex.NewOutbox(maxAnswerBytes)
	mesh.Accept(w, r, answers, func(in io.Reader) { h.readAppends(r.Context(), in, answers) })
}

// readAppends leaves the stream unread while it has no room for the next append, which slows the gateway and its
// clients in turn. Each stream has its share of the room.
func (h *Host) readAppends(ctx context.Context, in io.Reader, answers *duplex.Outbox) {
	sender := uuid.New()
	for frames := wire.NewReader(in, batch.MaxFrameBytes); ; {
		size, err := frames.Peek()
		if err != nil {
			return
		}
		lease := h.budgets.appends.Lease(sender)
		for lease.Take(ctx, size) != nil {
			if ctx.Err() != nil {
				return
			}
		}
		body, err := readInTime(frames, size, answers)
		if err != nil {
			lease.Release()
			return
		}
		id, a, err := storagerpc.ParseAppend(body)
		span := h.traceAppend(&a)
		reply := func(receipt stream.Receipt, err error) {
			span.End(err)
			lease.Release()
			if answers.Put(id.Answer(receipt, err)) != nil {
				_ = answers.Close()
			}
		}
		if err != nil {
			reply(stream.Receipt{}, err)
			continue
		}
		h.post(func() {
			h.takeAppend(a, size, span, reply)
			wire.Return(body) // the log has its own copy
		})
	}
}

// readInTime cuts off a gateway that stalls in the midst of a large frame, for which room is being kept.
func readInTime(frames *wire.Reader, size int, stream io.Closer) ([]byte, error) {
	if size > 1<<20 {
		defer time.AfterFunc(frameTimeout, func() { _ = stream.Close() }).Stop()
	}
	_, body, err := frames.NextBorrowed()
	return body, err
}

func (h *Host) takeAppend(a storagerpc.Append, size int, span tracing.Span, reply func(stream.Receipt, error)) {
	owner, err := h.set.Owner(a.Range)
	if err == nil {
		err = h.backlogs.admit(a.Range, size, time.Now())
	}
	if err != nil {
		reply(stream.Receipt{}, err)
		return
	}
	reply = h.traceCommit(span, &a, reply)
	rng := a.Range
	owner.Append(a, h.now(), func(receipt stream.Receipt, err error) {
		h.backlogs.answered(rng, size, time.Now())
		reply(receipt, err)
	})
}

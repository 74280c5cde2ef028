package host

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
)

const (
	// maxAppendBytes of appends may be unanswered on this node. Past it, their
	// streams are left unread, which slows the gateways and their clients in turn.
	maxAppendBytes = 128 << 20
	// maxAnswerBytes may wait for one gateway to read. Past it, its stream is cut.
	maxAnswerBytes = 16 << 20
	frameTimeout   = 30 * time.Second
)

// takeAppends serves one gateway's stream of appends.
func (h *Host) takeAppends(w http.ResponseWriter, r *http.Request) {
	answers := duplex.NewOutbox(maxAnswerBytes)
	mesh.Accept(w, r, answers, func(in io.Reader) { h.readAppends(r.Context(), in, answers) })
}

func (h *Host) readAppends(ctx context.Context, in io.Reader, answers *duplex.Outbox) {
	for frames := wire.NewReader(in, batch.MaxFrameBytes); ; {
		size, err := frames.Peek()
		if err != nil || h.appendBytes.Acquire(ctx, int64(size)) != nil {
			return
		}
		body, err := readInTime(frames, size, answers)
		if err != nil {
			h.appendBytes.Release(int64(size))
			return
		}
		id, a, err := storagerpc.ParseAppend(body)
		span := h.traceAppend(&a)
		reply := func(receipt stream.Receipt, err error) {
			span.End(err)
			h.appendBytes.Release(int64(size))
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

package host

import (
	"context"
	"io"
	"net/http"

	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/mesh"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/stream"
	"github.com/whitewater-go/whitewater/internal/wire"
)

const (
	// maxAppendBytes of appends may be unanswered on this node. Past it, their
	// streams are left unread, which slows the gateways and their clients in turn.
	maxAppendBytes = 128 << 20
	// maxAnswerBytes may wait for one gateway to read. Past it, its stream is cut.
	maxAnswerBytes = 16 << 20
)

// takeAppends serves one gateway's stream of appends.
func (h *Host) takeAppends(w http.ResponseWriter, r *http.Request) {
	mesh.Accept(w, r, func(conn *mesh.Conn) {
		conn.Duplex(maxAnswerBytes, func(in io.Reader, answers *wire.Outbox) { h.readAppends(r.Context(), in, answers) })
	})
}

func (h *Host) readAppends(ctx context.Context, in io.Reader, answers *wire.Outbox) {
	for frames := wire.NewReader(in, batch.MaxFrameBytes); ; {
		size, err := frames.Peek()
		if err != nil || h.appendBytes.Acquire(ctx, int64(size)) != nil {
			return
		}
		_, body, err := frames.Next()
		if err != nil {
			h.appendBytes.Release(int64(size))
			return
		}
		id, a, err := rpc.ParseAppend(body)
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
			if owner, err := h.set.Owner(a.Range); err != nil {
				reply(stream.Receipt{}, err)
			} else {
				reply := h.traceCommit(span, &a, reply)
				owner.Append(a, h.now(), reply)
			}
		})
	}
}

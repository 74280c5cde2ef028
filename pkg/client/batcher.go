package client

import (
	"math"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// eagerBatches may be under way before a Message waits for its batch to fill. So
// an idle Producer adds no delay, and a busy one batches all that arrives during
// a round trip.
const eagerBatches = 2

// batcher decides how Messages become batches, and when those leave. It touches
// no clock or socket.
type batcher struct {
	batchBytes int

	open    *producerBatch
	builder batch.Builder
	// inOpen marks the key windows that the open batch has used.
	inOpen [order.Windows]bool
	// previous is the last offset given to each key window in this session.
	previous [order.Windows]order.Offset
	lastSize int

	// sealed batches await acknowledgement, oldest first.
	sealed      []*producerBatch
	last, acked order.Offset
}

// restart begins a session, with nothing pending, after an offset.
func (b *batcher) restart(after order.Offset) {
	b.last, b.acked = after, after
	for w := range b.previous {
		b.previous[w] = order.NoOffset
	}
}

func (b *batcher) idle() bool { return b.open == nil && len(b.sealed) == 0 }

// add puts a record in the open batch, and returns that batch and its index there.
func (b *batcher) add(content api.Content, offset order.Offset, size int) (*producerBatch, int) {
	if b.open != nil && !b.fitsOpen(offset, size) {
		b.seal()
	}
	if b.open == nil {
		b.open = &producerBatch{send: stream.Send{Base: offset, Follows: b.last}, done: make(chan struct{})}
	}
	if b.builder.Room() < size {
		// Batches tend to be alike, so the last one's size saves growing this one step by step.
		capacity := max(b.builder.Size()+size, min(b.lastSize, b.batchBytes))
		outgrown := b.builder.MoveTo(wire.Borrow(capacity))
		wire.Return(outgrown)
	}
	window := b.builder.Add(batch.Record{Content: content}, uint32(offset-b.open.send.Base))
	if !b.inOpen[window] && b.previous[window] != order.NoOffset {
		b.open.send.Previous = append(b.open.send.Previous, stream.Mark{Window: window, Offset: b.previous[window]})
	}
	b.inOpen[window] = true
	b.previous[window] = offset
	b.last = offset
	b.open.last = offset
	return b.open, b.builder.Len() - 1
}

// fitsOpen reports whether the open batch has room for a record, and can express its offset.
func (b *batcher) fitsOpen(offset order.Offset, size int) bool {
	return b.builder.Size()+size <= b.batchBytes &&
		b.builder.Len() < batch.MaxRecords &&
		offset-b.open.send.Base <= math.MaxUint32
}

func (b *batcher) seal() {
	b.lastSize = b.builder.Size()
	b.open.send.Batch = b.builder.Finish()
	b.sealed = append(b.sealed, b.open)
	b.open = nil
	b.inOpen = [order.Windows]bool{}
}

// due reports that the open batch has little to wait behind.
func (b *batcher) due() bool { return b.open != nil && len(b.sealed) < eagerBatches }

// acknowledge removes the oldest batch, or returns nil if the offset is not its last. The
// stream that acknowledges it has sent all of it, and any earlier one is closed.
func (b *batcher) acknowledge(through order.Offset) *producerBatch {
	if len(b.sealed) == 0 || b.sealed[0].last != through {
		return nil
	}
	oldest := b.sealed[0]
	b.sealed[0] = nil
	b.sealed = b.sealed[1:]
	b.acked = through
	sent := oldest.send.Batch
	oldest.send.Batch = sent.Table()
	wire.Return(sent.Bytes())
	return oldest
}

// abandon removes and returns all that is pending.
func (b *batcher) abandon() []*producerBatch {
	if b.open != nil {
		b.seal()
	}
	pending := b.sealed
	b.sealed = nil
	return pending
}

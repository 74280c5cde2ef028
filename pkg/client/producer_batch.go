package client

import (
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// producerBatch is one batch, from its first Message to its last callback. One without a
// batch stands for a replayed Message, which is never sent.
type producerBatch struct {
	send      stream.Send
	last      order.Offset
	cost      int // its share of the buffer
	permit    permit
	callbacks []callback
	// sent is set once the batch may have left this process.
	sent bool
	// leftAt is when it last left.
	leftAt time.Time
	// trace is nil unless the Client traces.
	trace *tracing.Join

	// These are set when done is closed.
	done     chan struct{}
	session  api.ProducerSession
	receipts []stream.Receipt
	err      error

	// outcomes are worked out only if someone asks for a Result.
	outcomesOnce sync.Once
	outcomes     []stream.Outcome
}

type callback struct {
	index  int
	offset int64
	call   func(Result, error)
}

func (f *producerBatch) finish(session api.ProducerSession, receipts []stream.Receipt, err error) {
	f.session = session
	f.receipts = receipts
	f.err = err
	close(f.done)
}

func (f *producerBatch) result(index int, offset int64) (Result, error) {
	if f.err != nil {
		return Result{Offset: offset}, f.err
	}
	id := batch.MessageID(f.session.ProducerID, order.Offset(offset))
	result := Result{Offset: offset, MessageID: id, Deduplicated: true}
	if f.send.Batch.Len() == 0 {
		return result, nil
	}
	f.outcomesOnce.Do(func() {
		f.outcomes = make([]stream.Outcome, f.send.Batch.Len())
		for i, outcome := range stream.Outcomes(f.send.Batch, f.receipts) {
			f.outcomes[i] = outcome
		}
	})
	if outcome := f.outcomes[index]; !outcome.Duplicate {
		result.Cursor = outcome.Position.Cursor(f.session.FeedID)
		result.Deduplicated = false
	}
	return result, nil
}

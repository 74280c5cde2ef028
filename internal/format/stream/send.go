package stream

import (
	"errors"
	"math"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Send is a batch on a producer's stream, with what an owner needs to take each
// record exactly once and in order. A retry is the same Send again, though Acked may have risen.
type Send struct {
	// Base plus a record's step is its offset.
	Base order.Offset
	// Follows is the last offset of the Send before this one.
	Follows order.Offset
	// Acked is the producer's cumulative acknowledged offset.
	Acked order.Offset
	// Previous holds, for the batch's key windows, the offset that the session
	// last sent there. Windows that it has not used yet are left out.
	Previous []Mark
	// Date is the Feed's time when an unnamed producer first sent the batch, or zero. It lets a range that
	// has forgotten the producer tell a new batch from a retry.
	Date order.Stamp
	// Trace is the sender's span. Each service that the batch passes puts its own in its place.
	Trace api.Traceparent
	Batch batch.Batch
}

// Mark is an offset in one key window.
type Mark struct {
	Window order.Window
	Offset order.Offset
}

const markBytes = 9

// Offset is record i's offset.
func (s Send) Offset(i int) order.Offset { return s.Base + order.Offset(s.Batch.Step(i)) }

// Last is the offset of the last record.
func (s Send) Last() order.Offset { return s.Offset(s.Batch.Len() - 1) }

// Header appends all but the date and the batch:
//
//	i64 base | i64 follows | i64 acked | uvarint n | n × (u8 window | i64 offset) | blob trace
func (s Send) Header(e wire.Encoder) wire.Encoder {
	e = e.U64(uint64(s.Base)).U64(uint64(s.Follows)).U64(uint64(s.Acked)).Count(len(s.Previous))
	for _, mark := range s.Previous {
		e = e.U8(uint8(mark.Window)).U64(uint64(mark.Offset))
	}
	return e.Blob([]byte(s.Trace))
}

// Frame encodes the Send.
func (s Send) Frame() wire.Frame {
	kind := KindSend
	header := make(wire.Encoder, 0, 40+markBytes*len(s.Previous)+len(s.Trace))
	if s.Date != 0 {
		kind = KindDatedSend
		header = header.U64(uint64(s.Date))
	}
	return wire.NewFrame(kind, s.Header(header), s.Batch.Bytes())
}

// ParseSendFrame reads a Frame of either kind.
func ParseSendFrame(kind wire.Kind, body []byte) (Send, error) {
	switch kind {
	case KindSend:
		return ParseSend(body)
	case KindDatedSend:
		return ParseDatedSend(body)
	}
	return Send{}, Unexpected(kind, nil)
}

// ParseDatedSend is ParseSend for a body that begins with an i64 date.
func ParseDatedSend(body []byte) (Send, error) {
	d := wire.Decode(body)
	date := order.Stamp(d.U64())
	s, err := ParseSend(d.Rest())
	s.Date = date
	return s, err
}

// ParseSend reads the body of a Frame without a date, and checks the batch's checksum.
func ParseSend(body []byte) (s Send, err error) {
	d := wire.Decode(body)
	s = Send{Base: order.Offset(d.U64()), Follows: order.Offset(d.U64()), Acked: order.Offset(d.U64())}
	marks := d.Count(markBytes)
	if marks > order.Windows {
		return s, errors.New("the batch names more key windows than there are")
	}
	s.Previous = make([]Mark, marks)
	for i := range s.Previous {
		s.Previous[i] = Mark{Window: order.Window(d.U8()), Offset: order.Offset(d.U64())}
	}
	s.Trace = api.Traceparent(d.Blob())
	s.Batch, err = batch.Parse(d.Rest())
	if err != nil {
		return s, err
	}
	if s.Base < 0 || s.Base > math.MaxInt64-order.Offset(s.Batch.Step(s.Batch.Len()-1)) {
		return s, errors.New("the batch's offsets are negative or overflow")
	}
	return s, nil
}

// CheckOrder refuses a Send that claims to follow its own records.
func (s Send) CheckOrder() error {
	latest := max(s.Follows, s.Acked)
	for _, mark := range s.Previous {
		latest = max(latest, mark.Offset)
	}
	if latest >= s.Offset(0) {
		return errors.New("the batch's offsets do not rise above those sent before it")
	}
	return nil
}

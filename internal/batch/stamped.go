package batch

import (
	"encoding/binary"
	"sort"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Stamped is a committed batch with what its owner added. Its records have
// consecutive stamps.
type Stamped struct {
	First    order.Stamp
	Producer uuid.UUID
	// Base plus a record's step is its sequence number.
	Base uint64
	// Trace is the span that committed the batch.
	Trace api.Traceparent
	Batch
}

// Position is record i's place in its Feed.
func (s Stamped) Position(i int) order.Position {
	return order.Position{Stamp: s.First + order.Stamp(i), Window: s.Window(i)}
}

// End is the position of the last record.
func (s Stamped) End() order.Position { return s.Position(s.Len() - 1) }

// CountThrough is the number of records at or before p.
func (s Stamped) CountThrough(p order.Position) int {
	return sort.Search(s.Len(), func(i int) bool { return s.Position(i).After(p) })
}

// Slice returns records from up to but not including to, at their positions.
func (s Stamped) Slice(from, to int) Stamped {
	s.First += order.Stamp(from)
	s.Batch = s.Batch.Slice(from, to)
	return s
}

// EventTime is record i's event time, which defaults to its ingest time.
func (s Stamped) EventTime(i int) api.Nanos {
	d := wire.Decode(s.Body(i))
	flags := d.U8()
	if flags&hasEventTime == 0 {
		return api.Nanos(s.Position(i).Stamp)
	}
	if flags&hasRequestID != 0 {
		d.UUID()
	}
	return api.Nanos(d.U64())
}

// Record decodes record i of the source's Feed. Its bytes are the batch's own.
// Only batches that were built here or have passed Vet are ever committed, so
// decoding cannot fail.
func (s Stamped) Record(i int, source api.Source) api.Record {
	sent, _ := decodeRecord(s.Body(i))
	sequence := s.Base + uint64(s.Step(i))
	id := sent.RequestID
	if id == uuid.Nil {
		id = MessageID(s.Producer, order.Offset(sequence))
	}
	return api.Record{
		Cursor:      s.Position(i).Cursor(source.FeedID),
		Source:      source,
		MessageID:   id,
		ProducerID:  s.Producer,
		Sequence:    sequence,
		EventTime:   s.EventTime(i),
		IngestTime:  api.Nanos(s.Position(i).Stamp),
		Key:         sent.Key,
		Payload:     sent.Payload,
		Metadata:    sent.Metadata,
		Traceparent: s.Trace,
	}
}

// MessageID is the id of a record on the stream path, which is derived to save
// storing it. On the request path the message id is the request id.
func MessageID(producer uuid.UUID, offset order.Offset) uuid.UUID {
	binary.BigEndian.PutUint64(producer[8:], binary.BigEndian.Uint64(producer[8:])^(uint64(offset)+1))
	return producer
}

// Frame encodes the batch for a stream: i64 first stamp | producer[16] | u64 base | blob trace | batch.
func (s Stamped) Frame(kind wire.Kind) wire.Frame {
	header := make(wire.Encoder, 0, 33+len(s.Trace)).U64(uint64(s.First)).UUID(s.Producer).U64(s.Base).Blob([]byte(s.Trace))
	return wire.NewFrame(kind, header, s.Bytes())
}

// ParseStamped reads the body of a Frame, and checks the batch's checksum.
func ParseStamped(body []byte) (s Stamped, err error) {
	d := wire.Decode(body)
	s.First, s.Producer, s.Base, s.Trace = order.Stamp(d.U64()), d.UUID(), d.U64(), api.Traceparent(d.Blob())
	s.Batch, err = Parse(d.Rest())
	return s, err
}

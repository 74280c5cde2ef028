package batch

import (
	"encoding/binary"
	"iter"
	"sort"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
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
func (s Stamped) Record(i int, source api.Source) api.Record {
	r := api.Record{Source: source, ProducerID: s.Producer, Traceparent: s.Trace}
	r.Cursor = s.Position(i).Cursor(source.FeedID)
	s.decode(i, &r)
	return r
}

// Records yields each Record, for much less than it costs to ask for them one by one.
func (s Stamped) Records(source api.Source) iter.Seq[api.Record] {
	return func(yield func(api.Record) bool) {
		cursors := order.NewCursors(source.FeedID, s.Len())
		r := api.Record{Source: source, ProducerID: s.Producer, Traceparent: s.Trace}
		for i := range s.Len() {
			r.Cursor = cursors.Of(order.Position{Stamp: s.First + order.Stamp(i), Window: s.Window(i)})
			s.decode(i, &r)
			if !yield(r) {
				return
			}
		}
	}
}

// decode sets what differs between a batch's records, but for the Cursor. Only batches
// that were built here or have passed Vet are ever committed, so it cannot fail.
func (s *Stamped) decode(i int, r *api.Record) {
	r.Sequence = s.Base + uint64(s.Step(i))
	r.IngestTime = api.Nanos(s.First) + api.Nanos(i)
	r.EventTime = r.IngestTime
	_ = decodeBody(s.Body(i), r)
	if r.MessageID == uuid.Nil {
		r.MessageID = MessageID(s.Producer, order.Offset(r.Sequence))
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
	header := make(wire.Encoder, 0, 33+len(s.Trace))
	header = header.U64(uint64(s.First)).UUID(s.Producer).U64(s.Base).Blob([]byte(s.Trace))
	return wire.NewFrame(kind, header, s.Bytes())
}

// ParseStamped reads the body of a Frame, and checks the batch's checksum.
func ParseStamped(body []byte) (s Stamped, err error) {
	d := wire.Decode(body)
	s = Stamped{First: order.Stamp(d.U64()), Producer: d.UUID(), Base: d.U64(), Trace: api.Traceparent(d.Blob())}
	s.Batch, err = Parse(d.Rest())
	return s, err
}

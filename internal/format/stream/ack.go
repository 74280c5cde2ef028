package stream

import (
	"errors"
	"iter"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Receipt says what one range did with its share of a batch: the records whose
// windows lie in Span. It stamped them from First on, passing over Duplicates.
type Receipt struct {
	Span       order.Span
	First      order.Stamp
	Duplicates []Duplicate
}

// Duplicate is a record that an earlier attempt had written.
type Duplicate struct {
	// Index counts within the range's share.
	Index uint32
	// Stamp is the first attempt's. It is zero on the stream path, whose marks
	// do not remember it.
	Stamp order.Stamp
}

// Append encodes the receipt:
//
//	u8 first window | u8 last window | i64 stamp | uvarint n | n × (u32 index | i64 stamp)
func (r Receipt) Append(e wire.Encoder) wire.Encoder {
	e = e.U8(uint8(r.Span.First)).U8(uint8(r.Span.Last)).U64(uint64(r.First)).Count(len(r.Duplicates))
	for _, duplicate := range r.Duplicates {
		e = e.U32(duplicate.Index).U64(uint64(duplicate.Stamp))
	}
	return e
}

// DecodeReceipt takes what Append wrote.
func DecodeReceipt(d *wire.Decoder) Receipt {
	r := Receipt{Span: order.Span{First: order.Window(d.U8()), Last: order.Window(d.U8())}, First: order.Stamp(d.U64())}
	for range d.Count(12) {
		r.Duplicates = append(r.Duplicates, Duplicate{Index: d.U32(), Stamp: order.Stamp(d.U64())})
	}
	return r
}

// Ack acknowledges one Send and, since Acks come in order, all before it.
type Ack struct {
	Through  order.Offset
	Receipts []Receipt
}

// Frame encodes the Ack: i64 through | uvarint n | n × receipt.
func (a Ack) Frame() wire.Frame {
	e := make(wire.Encoder, 0, 32).U64(uint64(a.Through)).Count(len(a.Receipts))
	for _, receipt := range a.Receipts {
		e = receipt.Append(e)
	}
	return wire.NewFrame(KindAck, e)
}

// ParseAck reads the body of a Frame.
func ParseAck(body []byte) (Ack, error) {
	d := wire.Decode(body)
	ack := Ack{Through: order.Offset(d.U64())}
	for range d.Count(11) {
		ack.Receipts = append(ack.Receipts, DecodeReceipt(&d))
	}
	if len(ack.Receipts) == 0 || len(ack.Receipts) > order.Windows {
		return ack, errors.New("an acknowledgement needs one receipt for each range that took part")
	}
	return ack, d.Finish()
}

// Outcome is where one record of a batch ended up.
type Outcome struct {
	// Position has stamp zero for a Duplicate whose stamp is not remembered.
	Position  order.Position
	Duplicate bool
}

// Outcomes matches the receipts for a batch with its records, in order.
func Outcomes(b batch.Batch, receipts []Receipt) iter.Seq2[int, Outcome] {
	return func(yield func(int, Outcome) bool) {
		var receiptOf [order.Windows]uint8
		for i, receipt := range receipts {
			for w := int(receipt.Span.First); w <= int(receipt.Span.Last); w++ {
				receiptOf[w] = uint8(i)
			}
		}
		// seen counts, for each receipt, the records that have been matched with it.
		seen := make([]struct{ records, duplicates int }, len(receipts))
		for i := range b.Len() {
			window := b.Window(i)
			receipt := &receipts[receiptOf[window]]
			before := &seen[receiptOf[window]]
			stamp := receipt.First + order.Stamp(before.records-before.duplicates)
			outcome := Outcome{Position: order.Position{Stamp: stamp, Window: window}}
			if rest := receipt.Duplicates[before.duplicates:]; len(rest) > 0 && int(rest[0].Index) == before.records {
				outcome.Position.Stamp = rest[0].Stamp
				outcome.Duplicate = true
				before.duplicates++
			}
			before.records++
			if !yield(i, outcome) {
				return
			}
		}
	}
}

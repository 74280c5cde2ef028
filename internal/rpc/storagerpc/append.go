package storagerpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// AppendPath is the duplex stream on which a storage node takes appends.
const AppendPath = "/range/append"

// The frames of the mesh's streams.
const (
	kindAppend  wire.Kind = 16
	kindReceipt wire.Kind = 17
	kindFailure wire.Kind = 18
)

// Origin says who numbers an Append's records, and how a retry is known.
type Origin uint8

const (
	// FromWriter is a Writer's session. The owner numbers the records, and a
	// retry is known by request id.
	FromWriter Origin = iota + 1
	// FromSession is a raw session, with one record whose sequence is Base. A
	// retry is known by request id.
	FromSession
	// FromProducer is the stream path. A retry is known by offset.
	FromProducer
)

// Append is one batch for one range. Repeating it is always safe.
type Append struct {
	Range    uuid.UUID
	Origin   Origin
	Producer uuid.UUID
	Epoch    order.Epoch
	// Floor is a Writer's lowest live epoch, as far as the sender knows.
	Floor order.Epoch
	// Attachment is set on an append that named its Feed. It is the catalog.State.AttachmentID under which the Feed
	// had that name.
	Attachment uuid.UUID
	// Whole says that no other range has a share of the Send.
	Whole bool
	// Send is complete only FromProducer.
	stream.Send
}

// CallID pairs an Append on a stream with its answer.
type CallID uint64

// Frame encodes the Append for the append stream.
func (a Append) Frame(id CallID) wire.Frame {
	e := make(wire.Encoder, 0, 120+9*len(a.Previous)).U64(uint64(id)).UUID(a.Range).U8(uint8(a.Origin)).
		UUID(a.Producer).U64(uint64(a.Epoch)).U64(uint64(a.Floor)).UUID(a.Attachment).Bool(a.Whole).U64(uint64(a.Date))
	return wire.NewFrame(kindAppend, a.Header(e), a.Batch.Bytes())
}

// ParseAppend reads a frame of the append stream, and checks its batch's checksum.
func ParseAppend(body []byte) (id CallID, a Append, err error) {
	d := wire.Decode(body)
	id = CallID(d.U64())
	a = Append{
		Range:      d.UUID(),
		Origin:     Origin(d.U8()),
		Producer:   d.UUID(),
		Epoch:      order.Epoch(d.U64()),
		Floor:      order.Epoch(d.U64()),
		Attachment: d.UUID(),
		Whole:      d.U8() == 1,
	}
	a.Send, err = stream.ParseDatedSend(d.Rest())
	return id, a, err
}

// Answer encodes the result of an Append.
func (id CallID) Answer(receipt stream.Receipt, err error) wire.Frame {
	e := make(wire.Encoder, 0, 32).U64(uint64(id))
	if err != nil {
		return wire.NewFrame(kindFailure, e, rpc.EncodeFailure(err))
	}
	return wire.NewFrame(kindReceipt, receipt.Append(e))
}

// ParseAnswer reads what Answer made.
func ParseAnswer(kind wire.Kind, body []byte) (CallID, stream.Receipt, error) {
	d := wire.Decode(body)
	id := CallID(d.U64())
	if kind != kindReceipt {
		return id, stream.Receipt{}, rpc.DecodeFailure(d.Rest())
	}
	receipt := stream.DecodeReceipt(&d)
	return id, receipt, d.Finish()
}

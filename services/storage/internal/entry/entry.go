// Package entry is the format of a range's log entries. The Raft log is the
// record log: an entry is one batch under the owner's stamp, or one small decision.
//
//	u8 version | u8 kind | i64 stamp | producer[16] | u64 epoch | u64 base
//	| i64 acked | blob trace context | batch, or holder[16], or nothing
//
// The package touches no clock, disk or socket.
package entry

import (
	"fmt"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/wire"
)

const version = 1

// Kind says what an entry does. The values are stored.
type Kind uint8

const (
	// None stands for Raft's own entries, which mean nothing to a Feed.
	None Kind = 0
	// WriterRecords come from a Writer's session.
	WriterRecords Kind = 1
	// SessionRecords come from a raw session.
	SessionRecords Kind = 2
	// ProducerRecords come from the stream path.
	ProducerRecords Kind = 3
	// Ceiling promises that later owners stamp above Stamp.
	Ceiling Kind = 4
	// Fence shuts out the Writer's epochs below Epoch.
	Fence Kind = 5
	// NamedClaim makes Holder the session of a named producer.
	NamedClaim Kind = 6
	// AnonymousClaim starts a producer that is forgotten once idle.
	AnonymousClaim Kind = 7
	// Seal ends the range: no record follows it.
	Seal Kind = 8
)

// HasRecords reports whether entries of the kind hold a batch.
func (k Kind) HasRecords() bool { return WriterRecords <= k && k <= ProducerRecords }

// Entry is one decision of a range's owner.
type Entry struct {
	Kind Kind
	// Stamp is the first record's, the ceiling, or the time of a claim.
	Stamp    order.Stamp
	Producer uuid.UUID
	Epoch    order.Epoch
	// Base plus a record's step is its sequence number or offset.
	Base uint64
	// Acked is an offset up to which all of the producer's records are written.
	Acked  order.Offset
	Holder uuid.UUID
	Trace  []byte
	Batch  batch.Batch
}

// Records is the entry as readers see it.
func (e Entry) Records() batch.Stamped {
	return batch.Stamped{First: e.Stamp, Producer: e.Producer, Base: e.Base, Batch: e.Batch}
}

// Append encodes the entry.
func (e Entry) Append(to wire.Encoder) wire.Encoder {
	to = to.U8(version).U8(uint8(e.Kind)).U64(uint64(e.Stamp)).UUID(e.Producer).
		U64(uint64(e.Epoch)).U64(e.Base).U64(uint64(e.Acked)).Blob(e.Trace)
	if e.Kind == NamedClaim || e.Kind == AnonymousClaim {
		return to.UUID(e.Holder)
	}
	return to.Bytes(e.Batch.Bytes())
}

// Parse reads a Raft entry without copying its batch.
func Parse(raw *raftpb.Entry) (e Entry, err error) {
	if raw.GetType() != raftpb.EntryNormal || len(raw.GetData()) == 0 {
		return e, nil
	}
	d := wire.Decode(raw.GetData())
	if format := d.U8(); format != version {
		return e, fmt.Errorf("entry %d has format %d, and this build reads format %d; run a newer release", raw.GetIndex(), format, version)
	}
	e.Kind, e.Stamp, e.Producer = Kind(d.U8()), order.Stamp(d.U64()), d.UUID()
	e.Epoch, e.Base, e.Acked, e.Trace = order.Epoch(d.U64()), d.U64(), order.Offset(d.U64()), d.Blob()
	switch e.Kind {
	case WriterRecords, SessionRecords, ProducerRecords:
		e.Batch, err = batch.ParseChecked(d.Rest())
		return e, err
	case NamedClaim, AnonymousClaim:
		e.Holder = d.UUID()
	case Ceiling, Fence, Seal:
	default:
		return e, fmt.Errorf("entry %d is of kind %d, which this build does not know; run a newer release", raw.GetIndex(), e.Kind)
	}
	return e, d.Finish()
}

// Package entry is the format of a range's log entries. The Raft log is the
// record log: an entry is one batch under the owner's stamp, or one small decision.
//
//	u8 version | u8 kind | i64 stamp | producer[16] | u64 epoch | u64 base | i64 acked
//	| uvarint records before | uvarint bytes before | blob trace context
//	| batch, or i64 date and perhaps a batch, or holder[16], or a Change in JSON, or a progress command,
//	or nothing
//
// The package touches no clock, disk or socket.
package entry

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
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
	// ProducerRecords come from a named producer or a Pipe, or in the first release from any producer.
	ProducerRecords Kind = 3
	// Ceiling promises that later owners stamp above Stamp.
	Ceiling Kind = 4
	// Fence shuts out the Writer's epochs below Epoch.
	Fence Kind = 5
	// NamedClaim is the first release's Claim, which also forgot idle unnamed producers.
	NamedClaim Kind = 6
	// AnonymousClaim is how the first release started or kept an unnamed producer.
	AnonymousClaim Kind = 7
	// Seal ends the Feed: no record follows it.
	Seal Kind = 8
	// Reshape holds a Change to the range itself.
	Reshape Kind = 9
	// Progress holds a Command of a Reader or a Subscription.
	Progress Kind = 10
	// UnnamedRecords come from an unnamed producer, in a batch of that Date.
	UnnamedRecords Kind = 11
	// Claim makes Holder the session of a named producer or a Pipe.
	Claim Kind = 12
	// Keep has an unnamed producer count as in use until Stamp.
	Keep Kind = 13
	// Forget lets go of the unnamed producers last used before Date, and of what was dropped long before Stamp.
	Forget Kind = 14
)

// HasRecords reports whether entries of the kind hold a batch.
func (k Kind) HasRecords() bool {
	return WriterRecords <= k && k <= ProducerRecords || k == UnnamedRecords
}

// Entry is one decision of a range's owner.
type Entry struct {
	Kind Kind
	// Stamp is the first record's, the ceiling, or the time of a claim.
	Stamp order.Stamp
	// Date is stored only with UnnamedRecords and Forget.
	Date     order.Stamp
	Producer uuid.UUID
	Epoch    order.Epoch
	// Base plus a record's step is its sequence number or offset.
	Base uint64
	// Acked is an offset up to which all of the producer's records are written.
	Acked order.Offset
	// Before is all that the range has ever taken ahead of this entry, so the
	// distance between two entries is known without reading those in between.
	Before  Totals
	Holder  uuid.UUID
	Trace   api.Traceparent
	Batch   batch.Batch
	Change  *Change
	Command []byte
}

// Totals count records, and the bytes of their batches.
type Totals struct {
	Records uint64 `json:"records"`
	Bytes   uint64 `json:"bytes"`
}

// Less takes an earlier count away.
func (t Totals) Less(earlier Totals) Totals {
	return Totals{Records: t.Records - earlier.Records, Bytes: t.Bytes - earlier.Bytes}
}

// After is Before with the entry's own records.
func (e Entry) After() Totals {
	return Totals{
		Records: e.Before.Records + uint64(e.Batch.Len()),
		Bytes:   e.Before.Bytes + uint64(len(e.Batch.Bytes())),
	}
}

// Change is what a Reshape does. One of its fields is set.
type Change struct {
	// Succeed ends the range, and names those that take over its windows.
	Succeed []catalog.Range `json:"succeed,omitempty"`
	// Offer binds the range to merge into this successor if its neighbour does.
	Offer *catalog.Range `json:"offer,omitempty"`
	// Decline says that the range will never merge into the successor with this id.
	Decline uuid.UUID `json:"decline,omitzero"`
	// Settle says that the group's members are the catalog's at this Generation.
	Settle catalog.Generation `json:"settle,omitempty"`
	// Expire takes the start of the log away.
	Expire *Cut `json:"expire,omitempty"`
}

// Cut is where a log begins.
type Cut struct {
	// Through is the stamp through which the Feed's records are gone.
	Through order.Stamp `json:"through"`
	// Index is that of the last entry that is gone, and Gone counts what went.
	Index uint64 `json:"index"`
	Gone  Totals `json:"gone"`
	// Next is the stamp of the first record after Index, if there was one then.
	Next order.Stamp `json:"next,omitempty"`
}

// Records is the entry as readers see it.
func (e Entry) Records() batch.Stamped {
	return batch.Stamped{First: e.Stamp, Producer: e.Producer, Base: e.Base, Trace: e.Trace, Batch: e.Batch}
}

// Append encodes the entry.
func (e Entry) Append(to wire.Encoder) wire.Encoder {
	to = to.U8(version).U8(uint8(e.Kind)).U64(uint64(e.Stamp))
	to = to.UUID(e.Producer).U64(uint64(e.Epoch)).U64(e.Base).U64(uint64(e.Acked))
	to = to.Uvarint(e.Before.Records).Uvarint(e.Before.Bytes).Blob([]byte(e.Trace))
	switch e.Kind {
	case Claim, NamedClaim, AnonymousClaim:
		return to.UUID(e.Holder)
	case UnnamedRecords, Forget:
		return to.U64(uint64(e.Date)).Bytes(e.Batch.Bytes())
	case Reshape:
		change, _ := json.Marshal(e.Change) // plain data always encodes
		return to.Bytes(change)
	case Progress:
		return to.Bytes(e.Command)
	default:
		return to.Bytes(e.Batch.Bytes())
	}
}

// IsRoutine reports whether a Raft entry holds records or progress, which ask nothing of a follower.
func IsRoutine(raw *raftpb.Entry) bool {
	data := raw.GetData()
	if raw.GetType() != raftpb.EntryNormal || len(data) < 2 {
		return false
	}
	kind := Kind(data[1])
	return kind.HasRecords() || kind == Progress
}

// TraceOf reads just an entry's Trace.
func TraceOf(raw *raftpb.Entry) api.Traceparent {
	if raw.GetType() != raftpb.EntryNormal {
		return ""
	}
	const fixedBytes = 50 // from the version to acked
	d := wire.Decode(raw.GetData())
	d.Bytes(fixedBytes)
	d.Uvarint() // the records before
	d.Uvarint() // the bytes before
	return api.Traceparent(d.Blob())
}

// Parse reads a Raft entry without copying its batch.
func Parse(raw *raftpb.Entry) (e Entry, err error) {
	if raw.GetType() != raftpb.EntryNormal || IsElection(raw) {
		return e, nil
	}
	d := wire.Decode(raw.GetData())
	if format := d.U8(); format != version {
		return e, fmt.Errorf("entry %d has format %d, and this build reads format %d; run a newer release",
			raw.GetIndex(), format, version)
	}
	e.Kind = Kind(d.U8())
	e.Stamp = order.Stamp(d.U64())
	e.Producer = d.UUID()
	e.Epoch = order.Epoch(d.U64())
	e.Base = d.U64()
	e.Acked = order.Offset(d.U64())
	e.Before = Totals{Records: d.Uvarint(), Bytes: d.Uvarint()}
	e.Trace = api.Traceparent(d.Blob())
	if e.Kind == UnnamedRecords || e.Kind == Forget {
		e.Date = order.Stamp(d.U64())
	}
	switch e.Kind {
	case WriterRecords, SessionRecords, ProducerRecords, UnnamedRecords:
		e.Batch, err = batch.ParseChecked(d.Rest())
		return e, err
	case Reshape:
		e.Change = &Change{}
		err = json.Unmarshal(d.Rest(), e.Change)
		return e, err
	case Claim, NamedClaim, AnonymousClaim:
		e.Holder = d.UUID()
	case Progress:
		e.Command = d.Rest()
	case Ceiling, Fence, Seal, Keep, Forget:
	default:
		return e, fmt.Errorf("entry %d is of kind %d, which this build does not know; run a newer release",
			raw.GetIndex(), e.Kind)
	}
	return e, d.Finish()
}

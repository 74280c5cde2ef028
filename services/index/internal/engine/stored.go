package engine

import (
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Head is what a State knows besides its keys. It is saved with them, atomically.
type Head struct {
	// Position is that of the last record taken, or where the build began.
	Position order.Position `json:"position"`
	Sequence uint64         `json:"sequence"`
	// Era counts the clears. It begins the rows' keys, so a clear takes no time.
	Era   uint32 `json:"era"`
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
	// Digest sums the hashes of the rows and their entries.
	Digest uint64 `json:"digest"`

	// Collisions counts the records that lost a unique claim, and Colliding the keys
	// whose latest record did.
	Collisions  uint64 `json:"collisions"`
	Colliding   uint64 `json:"colliding"`
	Skipped     uint64 `json:"skipped"`
	LastSkipped string `json:"last_skipped,omitempty"`

	// LogFloor is the sequence through which changes have been let go.
	LogFloor uint64 `json:"log_floor"`
	LogBytes int64  `json:"log_bytes"`
}

// Every key begins with a space and an era.
const (
	spaceRows       = 'r' // key → row
	spaceEntries    = 'e' // named key, tuple, key → nothing; for a claim, named key, tuple → key
	spaceCollisions = 'x' // key → collision
	spaceLog        = 'l' // last sequence → changes
	spaceReceipts   = 'm' // mutation id → receipt; its era is a day
	spaceSeries     = 's' // series → receipt

	// PrefixBytes is the length of a space and an era.
	PrefixBytes = 5
)

func prefix(space byte, era uint32) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 64), space), era)
}

// row is stored as: uvarint sequence | i64 stamp | entries | payload. The zero row is absent.
type row struct {
	stored   []byte
	sequence uint64
	stamp    order.Stamp
	entries  mutation.Entries
	payload  []byte
}

func (r row) present() bool { return r.stored != nil }

func encodeRow(sequence uint64, stamp order.Stamp, entries mutation.Entries, payload []byte) []byte {
	e := make(wire.Encoder, 0, 20+32*len(entries)+len(payload)).Uvarint(sequence).U64(uint64(stamp))
	return entries.Append(e).Bytes(payload)
}

func decodeRow(stored []byte) row {
	if stored == nil {
		return row{}
	}
	d := wire.Decode(stored)
	return row{
		stored:   stored,
		sequence: d.Uvarint(),
		stamp:    order.Stamp(d.U64()),
		entries:  mutation.DecodeEntries(&d),
		payload:  d.Rest(),
	}
}

// hash is what one key adds to the Digest. A key that is absent adds nothing.
func hash(key, value []byte) uint64 {
	if value == nil {
		return 0
	}
	return xxhash.Sum64(key) ^ bits.RotateLeft64(xxhash.Sum64(value), 1)
}

// changeKinds are stored by their place here.
var changeKinds = []api.ChangeKind{api.ChangeInsert, api.ChangeUpdate, api.ChangeDelete, api.ChangeClear}

func logKey(sequence uint64) []byte {
	return binary.BigEndian.AppendUint64(prefix(spaceLog, 0), sequence)
}

// appendChange writes: u8 kind | uvarint sequence | i64 stamp | blob key | blob before | blob after.
func appendChange(e wire.Encoder, c *api.Change) wire.Encoder {
	e = e.U8(uint8(slices.Index(changeKinds, c.Kind))).Uvarint(c.Sequence).U64(uint64(c.IngestTime))
	return e.Blob(c.Key).Blob(c.Previous).Blob(c.Payload)
}

func decodeChange(d *wire.Decoder) api.Change {
	c := api.Change{
		Kind:       changeKinds[d.U8()],
		Sequence:   d.Uvarint(),
		IngestTime: api.Nanos(d.U64()),
		Key:        d.Blob(),
		Previous:   d.Blob(),
		Payload:    d.Blob(),
	}
	if c.Kind == api.ChangeInsert || c.Kind == api.ChangeClear {
		c.Previous = nil
	}
	if c.Kind == api.ChangeDelete || c.Kind == api.ChangeClear {
		c.Payload = nil
	}
	return c
}

// Receipt is what came of a mutation.
type Receipt struct {
	// Call, Step and Fingerprint are those of the mutation that was judged.
	Call, Step, Fingerprint uint64
	// Sequence is the store's afterwards.
	Sequence uint64
	// Refusal is kept too, or a second copy of the mutation could succeed after its
	// caller had been told that nothing changed.
	Refusal *api.Error
}

// encode writes: u64 call | uvarint step | u64 fingerprint | uvarint sequence | the refusal in JSON, if any.
func (r Receipt) encode() []byte {
	e := make(wire.Encoder, 0, 32).U64(r.Call).Uvarint(r.Step).U64(r.Fingerprint).Uvarint(r.Sequence)
	if r.Refusal == nil {
		return e
	}
	refusal, _ := json.Marshal(r.Refusal) // strings always encode
	return e.Bytes(refusal)
}

func decodeReceipt(stored []byte) (Receipt, error) {
	d := wire.Decode(stored)
	r := Receipt{Call: d.U64(), Step: d.Uvarint(), Fingerprint: d.U64(), Sequence: d.Uvarint()}
	refusal := d.Rest()
	if len(refusal) == 0 {
		return r, nil
	}
	err := json.Unmarshal(refusal, &r.Refusal)
	return r, err
}

// collision is an entry that a record wanted, and that another row holds.
type collision struct {
	at order.Position
	mutation.Entry
	holder []byte
}

// encode writes: i64 stamp | u8 window | u8 named key | blob tuple | holder.
func (c collision) encode() []byte {
	return wire.Encoder{}.U64(uint64(c.at.Stamp)).U8(uint8(c.at.Window)).U8(c.Named).Blob(c.Tuple).Bytes(c.holder)
}

func decodeCollision(stored []byte) collision {
	d := wire.Decode(stored)
	return collision{
		at:     order.Position{Stamp: order.Stamp(d.U64()), Window: order.Window(d.U8())},
		Entry:  mutation.Entry{Named: d.U8(), Tuple: d.Blob()},
		holder: d.Rest(),
	}
}

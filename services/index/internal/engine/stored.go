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
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// format is that of the rows and entries that a Feed's records make. Format 1 stored no number.
const format = 2

// Head is what a State knows besides its keys. It is saved with them, atomically. Nothing that it points to changes.
type Head struct {
	Format uint8 `json:"format,omitempty"`
	// Position is that of the last record taken, or where the build began.
	Position order.Position `json:"position"`
	Sequence uint64         `json:"sequence"`
	// Era counts the clears. It begins the rows' keys, so a clear takes no time.
	Era   uint32 `json:"era"`
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
	// Digest sums the hashes of the rows, the misfits and their entries.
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

	// Unfit counts the misfits. Untraced counts the records that left none, and so may have left a row outdated.
	Unfit    uint64 `json:"unfit,omitempty"`
	Untraced uint64 `json:"untraced,omitempty"`
	// Unread counts the rows and misfits that have null for a field which had no value to give.
	Unread uint64 `json:"unread,omitempty"`
	// KeysDiffer says that some record's key did not spell its row's. AuthorsUnknown says that the rows which
	// were there at RekeyedAt do not tell.
	KeysDiffer     bool     `json:"keys_differ,omitempty"`
	AuthorsUnknown bool     `json:"authors_unknown,omitempty"`
	Erasing        *Erasure `json:"erasing,omitempty"`

	// Clock is the time of the last expiry or alteration. No row that can expire is stamped before Oldest.
	Clock  order.Stamp `json:"clock,omitempty"`
	Oldest order.Stamp `json:"oldest,omitempty"`

	// Revision is the number of the last alteration that has begun, and Refusal why it was undone, if it was.
	Revision uint64 `json:"revision,omitempty"`
	Refusal  string `json:"refusal,omitempty"`
	// LateFor is the number of the last alteration that began after its time.
	LateFor uint64 `json:"late_for,omitempty"`
	// Shape, if set, stands in for the Definition's.
	Shape  *mutation.Shape `json:"shape,omitempty"`
	Rework *Rework         `json:"rework,omitempty"`
	// RekeyedAt is where the rows were when they were upgraded from format 1.
	RekeyedAt order.Position `json:"rekeyed_at,omitzero"`
}

// Erasure is a tombstone that has yet to remove all that its key wrote.
type Erasure struct {
	Author scalar.Tuple `json:"author"`
}

// Rework is how far the rows have come from one Shape to the Head's.
type Rework struct {
	From mutation.Shape `json:"from"`
	// Keys is how many of the Shape's stay afterwards.
	Keys      int  `json:"keys"`
	MayRefuse bool `json:"may_refuse,omitempty"`
	// The Pass has dealt with the keys up to After.
	Pass  pass   `json:"pass"`
	After []byte `json:"after,omitempty"`
}

// pass is one walk through a space of keys.
type pass uint8

const (
	passCollisions pass = iota // those of format 1 become misfits
	passCheck                  // rows are held to new columns, before any is respelled
	passRows
	passMisfits
)

// Every key begins with a space and an era.
const (
	spaceRows       = 'r' // key → row
	spaceEntries    = 'e' // named key, tuple, key → nothing; for a claim, named key, tuple → key
	spaceCollisions = 'x' // key → collision, in format 1
	spaceMisfits    = 'u' // key → misfit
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
	// Values are the sums of its adds.
	Values []api.Value
}

// encode writes: u64 call | uvarint step | u64 fingerprint | uvarint sequence | the rest.
// That is the refusal as a JSON object, or the values as a JSON array, or nothing.
func (r Receipt) encode() []byte {
	e := make(wire.Encoder, 0, 32).U64(r.Call).Uvarint(r.Step).U64(r.Fingerprint).Uvarint(r.Sequence)
	var rest []byte
	if r.Refusal != nil {
		rest, _ = json.Marshal(r.Refusal) // strings always encode
	} else if len(r.Values) > 0 {
		rest, _ = json.Marshal(r.Values) // as do numbers
	}
	return e.Bytes(rest)
}

func decodeReceipt(stored []byte) (Receipt, error) {
	d := wire.Decode(stored)
	r := Receipt{Call: d.U64(), Step: d.Uvarint(), Fingerprint: d.U64(), Sequence: d.Uvarint()}
	var err error
	switch rest := d.Rest(); {
	case len(rest) == 0:
	case rest[0] == '[':
		err = json.Unmarshal(rest, &r.Values)
	default:
		err = json.Unmarshal(rest, &r.Refusal)
	}
	return r, err
}

// collision is an entry that a record wanted, and that another row holds.
type collision struct {
	at order.Position
	mutation.Entry
	holder []byte
}

// decodeCollision reads what format 1 wrote: i64 stamp | u8 window | u8 named key | blob tuple | holder.
func decodeCollision(stored []byte) collision {
	d := wire.Decode(stored)
	return collision{
		at:     order.Position{Stamp: order.Stamp(d.U64()), Window: order.Window(d.U8())},
		Entry:  mutation.Entry{Named: d.U8(), Tuple: d.Blob()},
		holder: d.Rest(),
	}
}

package mutation

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const format = 1

// Shape is what a StateStore's definition says of its rows.
type Shape struct {
	Keys   []api.NamedKey  `json:"named_keys,omitempty"`
	Schema *extract.Schema `json:"schema,omitempty"`
	// Expire, if set, is how long a row lasts after it was written.
	Expire time.Duration `json:"expire_ns,omitempty"`
}

// Mutation is operations of which all or none take effect.
type Mutation struct {
	// ID makes repeating the Mutation safe, for a day.
	ID uuid.UUID
	// Call is new for each request, so that a store can tell a user's retry from
	// the Riverbed's own.
	Call uint64
	// Series, if set, takes the place of ID, for ever: the store passes over a
	// Mutation unless its Step is above the last that it took of that Series. So a
	// writer that replays its own log, or has lost its lease, changes nothing.
	Series uuid.UUID
	Step   uint64
	Ops    []Op
}

// Kind says what an Op does.
type Kind uint8

// The kinds of Op.
const (
	Put Kind = iota + 1
	Delete
	Clear
	// Patch has a JSON merge patch for its Payload, and Add an Addition.
	Patch
	Add
	// Alter is made by Alteration.
	Alter
)

// Alteration has a store begin to take the Shape, unless it has had that revision. If the store is in the middle of
// one, it takes a further step. So it is safe to repeat, and is repeated until the store is done.
func Alteration(revision uint64, to Shape) Mutation {
	shape, _ := json.Marshal(to) // plain data always encodes
	return Mutation{Ops: []Op{{Kind: Alter, Since: revision, Payload: shape}}}
}

// Addition adds the Amount to the number at the Path of a row or, if there is none, of Start.
type Addition struct {
	Path, Amount string
	Start        []byte
}

// Encode writes: blob path | blob amount | start.
func (a Addition) Encode() []byte {
	return wire.Encoder{}.Blob([]byte(a.Path)).Blob([]byte(a.Amount)).Bytes(a.Start)
}

// DecodeAddition reads what Encode wrote.
func DecodeAddition(data []byte) Addition {
	d := wire.Decode(data)
	return Addition{Path: string(d.Blob()), Amount: string(d.Blob()), Start: d.Rest()}
}

// Condition is what an Op requires of its row.
type Condition uint8

// The conditions.
const (
	Always Condition = iota
	IfAbsent
	IfUnchanged
)

// Op is one operation.
type Op struct {
	Kind Kind
	If   Condition
	// Since is the sequence of IfUnchanged, or the revision of an Alter.
	Since   uint64
	Key     []byte
	Entries Entries
	Payload []byte
}

// Entry is a row's tuple under the named key with that place in the definition.
type Entry struct {
	Named uint8
	Tuple scalar.Tuple
}

// Entries are in the order of their named keys.
type Entries []Entry

// Append encodes the Entries: uvarint n | n × (u8 named key | blob tuple).
func (entries Entries) Append(e wire.Encoder) wire.Encoder {
	e = e.Count(len(entries))
	for _, entry := range entries {
		e = e.U8(entry.Named).Blob(entry.Tuple)
	}
	return e
}

// DecodeEntries takes what Append wrote.
func DecodeEntries(d *wire.Decoder) Entries {
	entries := make(Entries, d.Count(2))
	for i := range entries {
		entries[i] = Entry{Named: d.U8(), Tuple: d.Blob()}
	}
	return entries
}

const headerBytes = 1 + 16 + 8 + 16 + 8

// Encode gives the payload of the journal's record:
//
//	u8 format | id[16] | u64 call | series[16] | u64 step | uvarint n
//	| n × (u8 kind | u8 condition | uvarint since | blob key | entries | blob payload)
func (m Mutation) Encode() []byte {
	size := headerBytes + 8
	for _, op := range m.Ops {
		size += op.size()
	}
	e := make(wire.Encoder, 0, size).U8(format).UUID(m.ID).U64(m.Call).UUID(m.Series).U64(m.Step)
	e = e.Count(len(m.Ops))
	for _, op := range m.Ops {
		e = e.U8(uint8(op.Kind)).U8(uint8(op.If)).Uvarint(op.Since).Blob(op.Key)
		e = op.Entries.Append(e).Blob(op.Payload)
	}
	return e
}

func (op Op) size() int {
	size := 12 + len(op.Key) + len(op.Payload)
	for _, entry := range op.Entries {
		size += 4 + len(entry.Tuple)
	}
	return size
}

// Decode reads what Encode wrote, without copying. The fingerprint is the same for
// Mutations with the same Ops.
func Decode(data []byte) (m Mutation, fingerprint uint64, err error) {
	d := wire.Decode(data)
	if version := d.U8(); version != format {
		return m, 0, fmt.Errorf("the journal has a mutation of format %d, and this build reads format %d; "+
			"run the release that wrote it, or a later one", version, format)
	}
	m = Mutation{ID: d.UUID(), Call: d.U64(), Series: d.UUID(), Step: d.U64()}
	m.Ops = make([]Op, d.Count(6))
	for i := range m.Ops {
		m.Ops[i] = Op{
			Kind:    Kind(d.U8()),
			If:      Condition(d.U8()),
			Since:   d.Uvarint(),
			Key:     d.Blob(),
			Entries: DecodeEntries(&d),
			Payload: d.Blob(),
		}
	}
	if err := d.Finish(); err != nil {
		return m, 0, fmt.Errorf("decoding a mutation: %w", err)
	}
	return m, xxhash.Sum64(data[headerBytes:]), nil
}

package recall

import (
	"bytes"
	"encoding/json"
	"math"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// A key begins with a tag: the head's, or that of an Entry's Side.
const (
	headTag      = 0
	firstSideTag = 1
)

// head is what a Memory knows beside its Entries.
type head struct {
	// Clock is the stamp of the last record or tick, and Heard that of the last record.
	Clock order.Stamp `json:"clock"`
	Heard order.Stamp `json:"heard"`
	// Entries counts those that were ever added.
	Entries uint64 `json:"entries"`
	// Releasing says that the last tick has work left.
	Releasing bool        `json:"releasing,omitempty"`
	Sides     [2]progress `json:"sides"`
}

// progress is how far one Feed has come in event time.
type progress struct {
	// Newest is the latest believable time, and Ripe what that was at the last tick.
	Newest int64 `json:"newest"`
	Ripe   int64 `json:"ripe"`
	// Active says that a record has come since then. Earliest is the least of their times that lie beyond the Mark.
	Active   bool  `json:"active,omitempty"`
	Earliest int64 `json:"earliest"`
	// Mark never falls. No record is expected to be dated before it.
	Mark int64 `json:"mark"`
	// Pace is the slowest in the last period that had a record, and Slowest in any.
	Pace    pace `json:"pace"`
	Slowest pace `json:"slowest"`
	// AheadSince, unless zero, is the stamp from which every record has been dated too far ahead.
	AheadSince order.Stamp `json:"ahead_since,omitempty"`
	// Gone is the time of the latest Entry that was let go.
	AnyGone bool  `json:"any_gone,omitempty"`
	Gone    int64 `json:"gone"`
}

// pace is how a record's event time stands to its ingest time. It is zero for no record.
type pace uint8

const (
	undated pace = iota + 1
	live
	behind
)

func (p pace) followsClock() bool { return p == undated || p == live }

func (h head) encode() []byte {
	data, _ := json.Marshal(h) // plain data always encodes
	return data
}

func (h *head) decode(data []byte) error {
	*h = head{}
	return json.Unmarshal(data, h)
}

// entryKey is: u8 tag | tuple | i64 time, with its sign flipped | u64 number.
func entryKey(tag byte, value scalar.Tuple, at int64, number uint64) string {
	key := make(wire.Encoder, 0, 1+len(value)+keySuffixBytes).U8(tag).Bytes(value)
	return string(key.U64(uint64(at ^ math.MinInt64)).U64(number))
}

const keySuffixBytes = 16

// Value is the one that the Entry was added under.
func (e *Entry) Value() scalar.Tuple { return scalar.Tuple(e.key[1 : len(e.key)-keySuffixBytes]) }

// noteBytes is the length of a value that changes only an Entry's Note.
const noteBytes = 1

// encode writes: u8 note | i64 stamp since which it is held | body.
func (e *Entry) encode() []byte {
	return make(wire.Encoder, 0, 9+len(e.Body)).U8(uint8(e.Note)).U64(uint64(e.since)).Bytes(e.Body)
}

func decodeEntry(key, value []byte) (*Entry, error) {
	suffix := wire.Decode(key[len(key)-keySuffixBytes:])
	d := wire.Decode(value)
	e := &Entry{
		key: string(key), Time: int64(suffix.U64()) ^ math.MinInt64,
		Note: Note(d.U8()), since: order.Stamp(d.U64()), Body: bytes.Clone(d.Rest()),
	}
	return e, d.Finish()
}

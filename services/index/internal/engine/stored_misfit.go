package engine

import (
	"crypto/sha256"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The engine finds rows and misfits by entries of its own, under places that no named key has.
const (
	namedWaiting = mutation.MaxKeyPlaces + iota // the claim that a misfit waits for, and its stamp
	namedAge                                    // the stamp, in a store whose rows expire
	namedAuthor                                 // the key of the record, in a table with a primary key
	namedUnread                                 // null, for a draft that is unread
)

// waitingFor begins the tuples of the misfits that wait for a claim.
func waitingFor(claim mutation.Entry) []byte { return scalar.Leading(claimValue(claim)) }

func waitingTuple(claim mutation.Entry, stamp order.Stamp) scalar.Tuple {
	return scalar.NewTuple(claimValue(claim), api.IntValue(int64(stamp)))
}

func claimValue(claim mutation.Entry) api.Value {
	return shortened(append([]byte{claim.Named}, claim.Tuple...))
}

func ageTuple(stamp order.Stamp) scalar.Tuple { return scalar.NewTuple(api.IntValue(int64(stamp))) }

func stampOf(age scalar.Tuple) order.Stamp { return order.Stamp(age.Values()[0].Int) }

func authorTuple(recordKey []byte) scalar.Tuple { return scalar.NewTuple(shortened(recordKey)) }

// shortened stands for bytes that may be too long to lie in a key beside a row's.
func shortened(data []byte) api.Value {
	sum := sha256.Sum256(data)
	return api.BytesValue(sum[:16])
}

// A misfit that is no row's lies under strayPrefix and up to maxStrayBytes of its record's key.
const (
	strayPrefix   = "\xff\xffstray\x00"
	maxStrayBytes = 1 << 10
)

// misfit is a key's latest record, if that can be no row. The zero misfit is absent.
type misfit struct {
	reason string
	// row is what follows the reason. It has the engine's own entries.
	row      row
	at       order.Position
	hopeless bool
	// lost has the claim that it lost, if any, and wanted the entries that it would have as a row.
	lost, wanted mutation.Entries
	payload      []byte
}

// encode writes: blob reason | a row, whose payload is: u8 window | u8 hopeless | lost | wanted | payload.
func (m misfit) encode(own mutation.Entries) []byte {
	rest := wire.Encoder{}.U8(uint8(m.at.Window)).Bool(m.hopeless)
	rest = m.wanted.Append(m.lost.Append(rest)).Bytes(m.payload)
	return wire.Encoder{}.Blob([]byte(m.reason)).Bytes(encodeRow(0, m.at.Stamp, own, rest))
}

func decodeMisfit(stored []byte) misfit {
	if stored == nil {
		return misfit{}
	}
	d := wire.Decode(stored)
	m := misfit{reason: string(d.Blob()), row: decodeRow(d.Rest())}
	d = wire.Decode(m.row.payload)
	m.at = order.Position{Stamp: m.row.stamp, Window: order.Window(d.U8())}
	m.hopeless = d.U8() == 1
	m.lost, m.wanted = mutation.DecodeEntries(&d), mutation.DecodeEntries(&d)
	m.payload = d.Rest()
	return m
}

// hashMisfit leaves out the reason, whose wording may differ between releases.
func hashMisfit(key, stored []byte) uint64 {
	d := wire.Decode(stored)
	d.Blob()
	return hash(key, d.Rest())
}

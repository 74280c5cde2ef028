package kv

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// ChecksumBytes end every stored value: a CRC-32C that covers it and its key.
// Badger can return damaged bytes, or none, without an error.
const ChecksumBytes = 4

// Op is one change of a Commit. Keys must not begin with a zero byte.
type Op struct {
	key, value []byte
	frees      uint64
}

// Put sets a key. It appends the checksum to value, so give that spare capacity
// of its own or none.
func Put(key, value []byte) Op {
	return Op{key: key, value: binary.BigEndian.AppendUint32(value, checksum(key, value))}
}

// Delete removes a key.
func Delete(key []byte) Op { return Op{key: key} }

// Freeing notes that the Op leaves about so many bytes unused, which tells Reclaim when to look for them.
func (op Op) Freeing(bytes int64) Op {
	op.frees = uint64(bytes)
	return op
}

// Key is the key that the Op changes.
func (op Op) Key() []byte { return op.key }

// Stored is the value with its checksum, or nil if the Op deletes.
func (op Op) Stored() []byte { return op.value }

// Weight is what the Op counts against MaxCommitBytes.
func (op Op) Weight() int {
	const overhead = 32 // Badger's own, with room for a pointer into the value log
	if len(op.value) >= InlineBytes {
		return overhead + len(op.key)
	}
	return overhead + len(op.key) + len(op.value)
}

// encodedBytes is at least what appendOps adds.
func encodedBytes(ops []Op) int {
	const lengths = 8
	bytes := lengths
	for _, op := range ops {
		bytes += lengths + len(op.key) + len(op.value)
	}
	return bytes
}

func appendOps(e wire.Encoder, ops []Op) wire.Encoder {
	e = slices.Grow(e, encodedBytes(ops)+ChecksumBytes).Count(len(ops))
	for _, op := range ops {
		e = e.Blob(op.key).Blob(op.value)
	}
	return e
}

func decodeOps(d *wire.Decoder) []Op {
	ops := make([]Op, d.Count(2))
	for i := range ops {
		ops[i].key = d.Blob()
		ops[i].value = d.Blob()
		if len(ops[i].value) == 0 {
			ops[i].value = nil
		}
	}
	return ops
}

func checksum(key, value []byte) uint32 { return order.Checksum(key) ^ order.Checksum(value) }

func verify(key, stored []byte) ([]byte, error) {
	end := len(stored) - ChecksumBytes
	if end < 0 || binary.BigEndian.Uint32(stored[end:]) != checksum(key, stored[:end]) {
		return nil, fmt.Errorf("%w: row %x does not match its checksum", disk.ErrDamaged, key)
	}
	return stored[:end], nil
}

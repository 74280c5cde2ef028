package avro

import (
	"encoding/binary"
	"errors"
	"fmt"

	hamba "github.com/hamba/avro/v2"
)

const (
	// maxDepth bounds the nesting of a recursive type, for which the library would use up the stack.
	maxDepth = 100_000
	// spareItems is for those that take no bytes, such as nulls, and so may outnumber them.
	spareItems = 1 << 16
)

var errShort = errors.New("the datum is cut short")

// checkDatum refuses bytes that are not exactly one datum. The library believes any count or length,
// and where it skips a field it goes on after the bytes have run out.
func checkDatum(schema hamba.Schema, data []byte) error {
	d := datum{rest: data, itemsLeft: 2*int64(len(data)) + spareItems}
	d.skip(schema, 0)
	if d.err == nil && len(d.rest) > 0 {
		return fmt.Errorf("the datum ends before all %d are read", len(data))
	}
	return d.err
}

// datum keeps its first fault, and then reads only zeros.
type datum struct {
	rest      []byte
	itemsLeft int64
	err       error
}

func (d *datum) fail(err error) {
	if d.err == nil {
		d.rest, d.err = nil, err
	}
}

func (d *datum) skip(schema hamba.Schema, depth int) {
	if depth > maxDepth {
		d.fail(fmt.Errorf("it is nested more than %d deep", maxDepth))
	}
	if d.err != nil {
		return
	}
	switch s := schema.(type) {
	case *hamba.RefSchema:
		d.skip(s.Schema(), depth)
	case *hamba.RecordSchema:
		for _, field := range s.Fields() {
			d.skip(field.Type(), depth+1)
		}
	case *hamba.UnionSchema:
		if branch := d.number(binary.MaxVarintLen32); branch >= 0 && branch < int64(len(s.Types())) {
			d.skip(s.Types()[branch], depth+1)
		} else {
			d.fail(fmt.Errorf("the union has no branch %d", branch))
		}
	case *hamba.ArraySchema:
		d.skipBlocks(func() { d.skip(s.Items(), depth+1) })
	case *hamba.MapSchema:
		d.skipBlocks(func() {
			d.skipBytes(d.long())
			d.skip(s.Values(), depth+1)
		})
	case *hamba.FixedSchema:
		d.skipBytes(int64(s.Size()))
	default:
		d.skipScalar(schema.Type())
	}
}

func (d *datum) skipScalar(kind hamba.Type) {
	switch kind {
	case hamba.Boolean:
		d.skipBytes(1)
	case hamba.Float:
		d.skipBytes(4)
	case hamba.Double:
		d.skipBytes(8)
	case hamba.Int, hamba.Enum:
		d.number(binary.MaxVarintLen32)
	case hamba.Long:
		d.long()
	case hamba.String, hamba.Bytes:
		d.skipBytes(d.long())
	}
}

func (d *datum) skipBlocks(skipItem func()) {
	for count := d.long(); count != 0; count = d.long() {
		var size int64
		if count < 0 {
			count, size = -count, d.long()
		}
		if count < 0 || count > d.itemsLeft {
			d.fail(errors.New("a block counts more items than the bytes can hold"))
			return
		}
		d.itemsLeft -= count
		before := len(d.rest)
		for ; count > 0 && d.err == nil; count-- {
			skipItem()
		}
		// The library skips by the size, and would then read what has not been checked.
		if size > 0 && size != int64(before-len(d.rest)) {
			d.fail(errors.New("a block's size is not that of its items"))
		}
	}
}

func (d *datum) long() int64 { return d.number(binary.MaxVarintLen64) }

func (d *datum) number(maxBytes int) int64 {
	value, n := binary.Varint(d.rest)
	if n <= 0 || n > maxBytes {
		d.fail(errors.New("a number is cut short or too long"))
		return 0
	}
	d.rest = d.rest[n:]
	return value
}

func (d *datum) skipBytes(n int64) {
	if n < 0 || n > int64(len(d.rest)) {
		d.fail(errShort)
		return
	}
	d.rest = d.rest[n:]
}

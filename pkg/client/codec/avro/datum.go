package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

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
// and where it skips a field it goes on after the bytes have run out. It also cuts a number down to the Go type
// that it is read into.
func checkDatum(schema hamba.Schema, into reflect.Type, data []byte) error {
	d := datum{rest: data, itemsLeft: 2*int64(len(data)) + spareItems}
	d.skip(schema, into, 0)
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

func (d *datum) skip(schema hamba.Schema, into reflect.Type, depth int) {
	if depth > maxDepth {
		d.fail(fmt.Errorf("it is nested more than %d deep", maxDepth))
	}
	if d.err != nil {
		return
	}
	switch s := schema.(type) {
	case *hamba.RefSchema:
		d.skip(s.Schema(), into, depth)
	case *hamba.RecordSchema:
		for _, field := range s.Fields() {
			d.skip(field.Type(), fieldType(into, field), depth+1)
		}
	case *hamba.UnionSchema:
		if into.Kind() == reflect.Pointer {
			into = into.Elem()
		}
		if branch := d.int(); branch >= 0 && branch < int64(len(s.Types())) {
			d.skip(s.Types()[branch], into, depth+1)
		} else {
			d.fail(fmt.Errorf("the union has no branch %d", branch))
		}
	case *hamba.ArraySchema:
		d.skipBlocks(func() { d.skip(s.Items(), itemType(into), depth+1) })
	case *hamba.MapSchema:
		d.skipBlocks(func() {
			d.skipBytes(d.long())
			d.skip(s.Values(), itemType(into), depth+1)
		})
	case *hamba.FixedSchema:
		d.skipBytes(int64(s.Size()))
	default:
		d.skipScalar(schema, into)
	}
}

func (d *datum) skipScalar(schema hamba.Schema, into reflect.Type) {
	switch schema.Type() {
	case hamba.Boolean:
		d.skipBytes(1)
	case hamba.Float:
		d.skipBytes(4)
	case hamba.Double:
		d.skipBytes(8)
	case hamba.Enum:
		d.int()
	case hamba.Int:
		d.checkFits(d.int(), schema, into)
	case hamba.Long:
		d.checkFits(d.long(), schema, into)
	case hamba.String, hamba.Bytes:
		// The library would write a pointer over it, which leaves it zero.
		if schema.Type() == hamba.Bytes && into.Kind() == reflect.Struct && into.ConvertibleTo(ratType) {
			d.fail(errors.New("a decimal is read into a *big.Rat, and one that may be null into a **big.Rat"))
		}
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

func (d *datum) checkFits(n int64, schema hamba.Schema, into reflect.Type) {
	const mostMicros = math.MaxInt64 / int64(time.Microsecond)
	var overflows bool
	switch into.Kind() {
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int:
		overflows = into.OverflowInt(n)
	case reflect.Uint8, reflect.Uint16, reflect.Uint32:
		overflows = into.OverflowUint(uint64(n))
	case reflect.Int64:
		_, logical := logicalOf(schema)
		overflows = logical == hamba.TimeMicros && (n > mostMicros || n < -mostMicros)
	default:
	}
	if overflows {
		d.fail(fmt.Errorf("%d does not fit Go's %v", n, into))
	}
}

func (d *datum) int() int64 {
	n := d.number(binary.MaxVarintLen32)
	if !fitsInt(n) {
		d.fail(errors.New("an int has more than 32 bits"))
		return 0
	}
	return n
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

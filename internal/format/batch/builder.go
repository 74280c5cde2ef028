package batch

import (
	"encoding/binary"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Builder assembles a Batch. The zero Builder is ready to use. Its caller keeps
// steps rising and stays within MaxRecords and MaxBytes.
type Builder struct {
	data  wire.Encoder
	table wire.Encoder
}

// Grow makes room for n more bytes.
func (b *Builder) Grow(n int) {
	if b.data == nil {
		b.data = make([]byte, headerBytes, headerBytes+n)
	}
	b.data = slices.Grow(b.data, n)
}

// Room is how many more bytes fit without a copy of all so far.
func (b *Builder) Room() int { return cap(b.data) - b.Size() }

// MoveTo goes on in other memory, which has room for all so far, and returns what it was using.
func (b *Builder) MoveTo(buffer []byte) (old []byte) {
	old = b.data
	b.data = buffer[:max(len(b.data), headerBytes)]
	copy(b.data, old)
	return old
}

// Add copies in a record that has passed Check, and returns its key window.
func (b *Builder) Add(r Record, step uint32) order.Window {
	b.Grow(0)
	b.data = r.appendTo(b.data)
	window := order.WindowOf(r.Key)
	b.addRow(window, step)
	return window
}

// Copy adds record i of another batch without decoding it.
func (b *Builder) Copy(from Batch, i int, step uint32) {
	b.Grow(0)
	b.data = b.data.Bytes(from.Body(i))
	b.addRow(from.Window(i), step)
}

func (b *Builder) copyRun(source Batch, from, to int) {
	b.Grow(int(source.end(to-1)-source.end(from-1)) + (to-from)*rowBytes)
	for i := from; i < to; i++ {
		b.Copy(source, i, source.Step(i))
	}
}

func (b *Builder) addRow(window order.Window, step uint32) {
	b.table = b.table.U8(uint8(window)).U32(step).U32(uint32(len(b.data)))
}

// Truncate takes back all records but the first n.
func (b *Builder) Truncate(n int) {
	if n < b.Len() {
		b.data = b.data[:Batch{table: b.table}.end(n-1)]
		b.table = b.table[:n*rowBytes]
	}
}

// Len is the number of records so far.
func (b *Builder) Len() int { return len(b.table) / rowBytes }

// Size is the length that the batch would have now.
func (b *Builder) Size() int { return len(b.data) + len(b.table) }

// Finish returns the batch and leaves the Builder empty.
func (b *Builder) Finish() Batch {
	if b.Len() == 0 {
		return Batch{}
	}
	data := b.data.Bytes(b.table)
	data[4] = version
	binary.BigEndian.PutUint32(data[5:], uint32(b.Len()))
	binary.BigEndian.PutUint32(data, order.Checksum(data[4:]))
	finished := Batch{data: data, table: data[len(b.data):]}
	b.data = nil
	b.table = b.table[:0]
	return finished
}

// Package batch is the one encoding of records. A batch is built once, by a
// Producer or a gateway, and its bytes then travel to the owner, the followers,
// their disks and every reader.
//
//	u32 CRC-32C of all that follows | u8 version | u32 count
//	| count × record body
//	| count × (u8 key window | u32 step | u32 end of body)
//
// The table at the end lets a batch be routed, cut and deduplicated without
// reading a body. A record's step is the distance of its sequence number from a
// base that travels beside the batch, like everything else that an owner adds.
//
// The package touches no clock, disk or socket.
package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	version     = 1
	headerBytes = 9
	rowBytes    = 9

	// MaxRecords bounds the records of one batch.
	MaxRecords = 65536
	// MaxBytes leaves room for the largest record and its encoding.
	MaxBytes = api.MaxRecordBytes + 1<<20
	// MaxFrameBytes bounds a frame that holds one batch and what travels beside it.
	MaxFrameBytes = MaxBytes + 1<<20
)

// ErrChecksum reports a batch whose bytes have changed since it was built.
var ErrChecksum = errors.New("the batch does not match its checksum")

// Batch is an immutable run of encoded records. The zero Batch is empty.
type Batch struct {
	data  []byte
	table []byte
}

// Parse checks data's checksum and table, and keeps it without copying.
func Parse(data []byte) (Batch, error) {
	if len(data) >= headerBytes && binary.BigEndian.Uint32(data) != order.Checksum(data[4:]) {
		return Batch{}, ErrChecksum
	}
	return ParseChecked(data)
}

// ParseChecked is Parse for bytes that an enclosing checksum has vouched for.
func ParseChecked(data []byte) (Batch, error) {
	if len(data) < headerBytes || len(data) > MaxBytes {
		return Batch{}, fmt.Errorf("a batch cannot be %d bytes long", len(data))
	}
	if data[4] != version {
		return Batch{}, fmt.Errorf("the batch has format %d, and this build reads format %d", data[4], version)
	}
	count := int64(binary.BigEndian.Uint32(data[5:]))
	tableAt := int64(len(data)) - count*rowBytes
	if count == 0 || count > MaxRecords || tableAt < headerBytes {
		return Batch{}, fmt.Errorf("a batch of %d bytes cannot hold %d records", len(data), count)
	}
	b := Batch{data: data, table: data[tableAt:]}
	lastStep, lastEnd := int64(-1), int64(headerBytes)
	for rows := b.table; len(rows) >= rowBytes; rows = rows[rowBytes:] {
		step, end := int64(binary.BigEndian.Uint32(rows[1:])), int64(binary.BigEndian.Uint32(rows[5:]))
		if step <= lastStep || end <= lastEnd {
			return Batch{}, fmt.Errorf("row %d of the batch's table does not rise", b.Len()-len(rows)/rowBytes)
		}
		lastStep, lastEnd = step, end
	}
	if lastEnd != tableAt {
		return Batch{}, errors.New("the batch's records do not end where its table begins")
	}
	return b, nil
}

// Vet checks what a checksum cannot: that a stranger's batch holds records that
// every reader can decode, each listed under its key's window. It does not look
// at payloads.
func (b Batch) Vet() error {
	var record api.Record
	for i := range b.Len() {
		err := decodeBody(b.Body(i), &record)
		if err == nil {
			err = Check(api.Content{Key: record.Key, Payload: record.Payload, Metadata: record.Metadata})
		}
		if err == nil && order.WindowOf(record.Key) != b.Window(i) {
			err = errors.New("it is listed under the wrong key window")
		}
		if err != nil {
			return fmt.Errorf("record %d of the batch: %w", i, err)
		}
	}
	return nil
}

// Bytes is the encoded batch.
func (b Batch) Bytes() []byte { return b.data }

// Table is a copy with no records in it, which knows only their number, windows and steps.
func (b Batch) Table() Batch { return Batch{table: slices.Clone(b.table)} }

// Len is the number of records.
func (b Batch) Len() int { return len(b.table) / rowBytes }

// Window is record i's key window.
func (b Batch) Window(i int) order.Window { return order.Window(b.table[i*rowBytes]) }

// Step is the distance of record i's sequence number from the batch's base.
func (b Batch) Step(i int) uint32 { return binary.BigEndian.Uint32(b.table[i*rowBytes+1:]) }

// Body is record i, still encoded.
func (b Batch) Body(i int) []byte { return b.data[b.end(i-1):b.end(i)] }

// RequestID is record i's request id, or zero if it has none.
func (b Batch) RequestID(i int) uuid.UUID {
	if body := b.Body(i); len(body) > 16 && body[0]&hasRequestID != 0 {
		return uuid.UUID(body[1:17])
	}
	return uuid.Nil
}

func (b Batch) end(i int) uint32 {
	if i < 0 {
		return headerBytes
	}
	return binary.BigEndian.Uint32(b.table[i*rowBytes+5:])
}

// Filter returns the records that keep accepts, with their steps. It asks about
// each record once, in order, and copies nothing if all are kept.
func (b Batch) Filter(keep func(i int) bool) Batch {
	chosen := make([]int, 0, 256)
	bytes := 0
	for i := range b.Len() {
		if keep(i) {
			chosen = append(chosen, i)
			bytes += len(b.Body(i)) + rowBytes
		}
	}
	if len(chosen) == b.Len() {
		return b
	}
	var kept Builder
	kept.Grow(bytes)
	for _, i := range chosen {
		kept.Copy(b, i, b.Step(i))
	}
	return kept.Finish()
}

// Slice returns records from up to but not including to, with their steps.
func (b Batch) Slice(from, to int) Batch {
	if from == 0 && to == b.Len() {
		return b
	}
	var kept Builder
	kept.copyRun(b, from, to)
	return kept.Finish()
}

// Package frames is the protocol's binary encoding of pages and append batches,
// which the Rust SDK uses in place of JSON.
//
// The package touches no clock, disk or socket.
package frames

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// AppendPageHeader starts a page. Its lengths, unlike a frame's, are little-endian.
func AppendPageHeader(to []byte, records int, next api.Cursor) []byte {
	return appendCursor(binary.LittleEndian.AppendUint32(to, uint32(records)), next)
}

func appendCursor(to []byte, cursor api.Cursor) []byte {
	return append(binary.LittleEndian.AppendUint32(to, uint32(len(cursor))), cursor...)
}

// AppendRecord adds one record to a page.
func AppendRecord(to []byte, r api.Record) []byte {
	to = appendCursor(to, r.Cursor)
	lengthsAt := len(to)
	e := wire.Encoder(to).U32(0).U32(0)
	bodyAt := len(e)
	e = append(e, "FSR2"...).UUID(r.MessageID).UUID(r.ProducerID).U64(r.Sequence)
	e = e.U64(uint64(r.EventTime)).U64(uint64(r.IngestTime))
	e = e.U32(uint32(len(r.Key))).U32(uint32(len(r.Payload))).U16(uint16(len(r.Metadata)))
	e = e.Bytes(r.Key).Bytes(r.Payload)
	if len(r.Metadata) > 0 {
		for _, name := range slices.Sorted(maps.Keys(r.Metadata)) {
			e = append(e.U16(uint16(len(name))).U32(uint32(len(r.Metadata[name]))), name...).Bytes(r.Metadata[name])
		}
	}
	body := e[bodyAt:]
	binary.LittleEndian.PutUint32(e[lengthsAt:], uint32(len(body)+8))
	binary.BigEndian.PutUint32(e[lengthsAt+4:], uint32(len(body)))
	return e.U32(crc32.ChecksumIEEE(body))
}

// ParseAppends reads the body of an append-batch request. The records keep its memory.
func ParseAppends(data []byte) ([]api.WriterAppend, error) {
	d := wire.Decode(data)
	count := d.U32()
	if count > api.MaxBatchRecords {
		return nil, fmt.Errorf("it counts %d records, and the limit is %d", count, api.MaxBatchRecords)
	}
	const framingBytes = 8 // a record's length and checksum
	if int(count)*framingBytes > len(data) {
		return nil, fmt.Errorf("it counts %d records: %w", count, wire.ErrShort)
	}
	appends := make([]api.WriterAppend, count)
	for i := range appends {
		body := d.Bytes(uint64(d.U32()))
		sum := d.U32()
		var err error
		switch {
		case d.Short():
			err = wire.ErrShort
		case sum != crc32.ChecksumIEEE(body):
			err = errors.New("its frame does not match its checksum")
		default:
			appends[i], err = parseAppend(body)
		}
		if err != nil {
			return nil, fmt.Errorf("record %d: %w", i, err)
		}
	}
	return appends, d.Finish()
}

// CountItems is at least the number of records and metadata entries that ParseAppends would build.
func CountItems(data []byte) (items int) {
	d := wire.Decode(data)
	for records := min(d.U32(), api.MaxBatchRecords); records > 0; records-- {
		body := wire.Decode(d.Bytes(uint64(d.U32())))
		d.U32() // its checksum
		_, _ = parseUpToMetadata(&body)
		items += 1 + int(body.U16())
	}
	return items
}

func parseUpToMetadata(d *wire.Decoder) (a api.WriterAppend, err error) {
	const hasEventTime = 1
	if string(d.Bytes(4)) != "FSA1" {
		return a, errors.New("it does not begin with FSA1")
	}
	a.Writer = string(d.Bytes(uint64(d.U16())))
	a.RequestID = d.UUID()
	a.SessionEpoch = d.U64()
	if d.U8()&hasEventTime != 0 {
		a.EventTime = new(api.Nanos(d.U64()))
	}
	a.Key = d.Bytes(uint64(d.U32()))
	a.Payload = d.Bytes(uint64(d.U32()))
	return a, nil
}

func parseAppend(body []byte) (api.WriterAppend, error) {
	d := wire.Decode(body)
	a, err := parseUpToMetadata(&d)
	if err != nil {
		return a, err
	}
	for entries := d.U16(); entries > 0 && !d.Short(); entries-- {
		if a.Metadata == nil {
			a.Metadata = map[string][]byte{}
		}
		nameBytes, valueBytes := d.U16(), d.U32()
		name := string(d.Bytes(uint64(nameBytes)))
		a.Metadata[name] = d.Bytes(uint64(valueBytes))
	}
	return a, d.Finish()
}

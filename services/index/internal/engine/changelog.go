package engine

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// chunkBytes of changes share a key, unless one alone is larger.
	chunkBytes = 3800
	// minLogBytes of changes are kept by default, or as many as the rows hold.
	minLogBytes = 16 << 20
)

// logAfter holds the chunks that have a change after the sequence.
func logAfter(sequence uint64) extract.Span {
	return extract.Span{From: logKey(sequence + 1), To: prefix(spaceLog, 1)}
}

// log stores: u8 kind | uvarint sequence | i64 stamp | blob key | blob before | blob after.
func (s *State) log(kind api.ChangeKind, key, before, after []byte) {
	if s.def.isIndex() {
		return
	}
	if len(s.chunk)+len(key)+len(before)+len(after) > chunkBytes {
		s.closeChunk()
		s.chunk = make([]byte, 0, chunkBytes+32)
	}
	s.chunk = wire.Encoder(s.chunk).U8(uint8(slices.Index(changeKinds, kind))).Uvarint(s.Sequence).U64(uint64(s.Position.Stamp)).Blob(key).Blob(before).Blob(after)
	s.chunkLast = s.Sequence
}

func (s *State) closeChunk() {
	if len(s.chunk) > 0 {
		s.set(logKey(s.chunkLast), s.chunk)
		s.LogBytes += int64(len(s.chunk))
		s.chunk = nil
	}
}

// trimLog lets the oldest changes go, once they are enough to be worth a scan.
func (s *State) trimLog() error {
	keep := cmp.Or(s.def.ChangelogBytes, max(minLogBytes, s.Bytes))
	if s.LogBytes <= max(keep, s.trimmedTo)+min(keep/8, 256<<10) {
		return nil
	}
	var gone []uint64
	err := s.scan(logAfter(s.LogFloor), func(key, chunk []byte) (bool, error) {
		if s.LogBytes-int64(len(chunk)) < keep {
			return false, nil
		}
		s.LogBytes -= int64(len(chunk))
		gone = append(gone, binary.BigEndian.Uint64(key[PrefixBytes:]))
		return true, nil
	})
	for _, last := range gone {
		s.set(logKey(last), nil)
		s.LogFloor = last
	}
	s.trimmedTo = s.LogBytes
	return err
}

// Place is how far a reader of the changelog has come: it has an exact copy, as of
// the sequence, of every row or, during the snapshot, of those up to the key.
type Place struct {
	Sequence uint64
	snapshot bool
	key      []byte
}

// cursor encodes: copy[16] | u64 sequence | u8 snapshot | key | u32 CRC-32C.
func (s *State) cursor(p Place) api.Cursor {
	e := make(wire.Encoder, 0, 32+len(p.key)).UUID(s.def.Copy).U64(p.Sequence).Bool(p.snapshot).Bytes(p.key)
	return api.Cursor(base64.RawURLEncoding.EncodeToString(e.U32(order.Checksum(e))))
}

// Locate finds where a request reads from.
func (s *State) Locate(request api.ReadChanges) (Place, error) {
	if request.After == "" {
		return Place{Sequence: s.Sequence, snapshot: !request.NewOnly}, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(string(request.After))
	end := len(raw) - 4
	if err != nil || end < 25 || binary.BigEndian.Uint32(raw[end:]) != order.Checksum(raw[:end]) {
		return Place{}, api.Errorf(api.InvalidCursor, "%.64q is not a changelog's Cursor", request.After).WithRemedy("pass one exactly as a page of changes gave it")
	}
	p := Place{Sequence: binary.BigEndian.Uint64(raw[16:]), snapshot: raw[24] == 1, key: raw[25:end]}
	const remedy = "discard what was read, and read again without a Cursor to get a new snapshot"
	switch {
	case uuid.UUID(raw[:16]) != s.def.Copy:
		return p, api.Errorf(api.ChangesExpired, "the Cursor is from another StateStore, or from before this one was rebuilt").WithRemedy(remedy)
	case p.Sequence < s.LogFloor:
		return p, api.Errorf(api.ChangesExpired, "the Cursor is at sequence %d, and the changes through %d are no longer kept", p.Sequence, s.LogFloor).WithRemedy(remedy)
	}
	return p, nil
}

// Changes reads a page of the changelog. During the snapshot it first brings the rows
// that the reader has up to date, so no page needs the store to stand still.
func (s *State) Changes(at Place, limit int, columns []string) (page api.ChangePage, err error) {
	room, full := budget{left: api.MaxRowsBytes / 2}, false
	// add takes the reader to the next Place, by way of the change if it is wanted.
	add := func(c api.Change, wanted bool, next Place) bool {
		if full = len(page.Changes) == limit || !room.take(len(c.Key)+len(c.Previous)+len(c.Payload)+len(next.key)); full {
			return false
		}
		if at = next; wanted {
			c.Payload, c.Previous, c.Cursor = extract.Project(c.Payload, columns), extract.Project(c.Previous, columns), s.cursor(at)
			page.Changes = append(page.Changes, c)
		}
		return true
	}
	err = s.scan(logAfter(at.Sequence), func(_, chunk []byte) (bool, error) {
		for d := wire.Decode(chunk); !full && d.Finish() != nil && !d.Short(); {
			if c := decodeChange(&d); c.Sequence > at.Sequence {
				add(c, !at.snapshot || bytes.Compare(c.Key, at.key) <= 0, Place{c.Sequence, at.snapshot, at.key})
			}
		}
		return !full, nil
	})
	if page.CaughtUp = err == nil && !full && at.Sequence <= s.Sequence; page.CaughtUp {
		at.Sequence = s.Sequence
	}
	if page.CaughtUp && at.snapshot {
		err = s.scan(extract.After(at.key).Under(s.rowKey(nil)), func(stored, value []byte) (bool, error) {
			r, key := decodeRow(value), bytes.Clone(stored[PrefixBytes:])
			row := api.Change{Kind: api.ChangeSnapshot, Sequence: r.sequence, IngestTime: api.Nanos(r.stamp), Key: key, Payload: r.payload}
			return add(row, true, Place{at.Sequence, true, key}), nil
		})
		if page.CaughtUp = !full; page.CaughtUp {
			at = Place{Sequence: at.Sequence}
		}
	}
	page.NextCursor = s.cursor(at)
	return page, err
}

package engine

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	maxChangePageBytes = api.MaxRowsBytes / 2
	// A Cursor has fixedBytes before its key, and checksumBytes after.
	fixedBytes, checksumBytes = 16 + 8 + 1, 4
)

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

// parseCursor reads what cursor wrote.
func parseCursor(cursor api.Cursor) (copyID uuid.UUID, p Place, ok bool) {
	raw, err := base64.RawURLEncoding.DecodeString(string(cursor))
	end := len(raw) - checksumBytes
	if err != nil || end < fixedBytes || binary.BigEndian.Uint32(raw[end:]) != order.Checksum(raw[:end]) {
		return uuid.Nil, Place{}, false
	}
	d := wire.Decode(raw[:end])
	copyID = d.UUID()
	return copyID, Place{Sequence: d.U64(), snapshot: d.U8() == 1, key: d.Rest()}, true
}

// Locate finds where a request reads from.
func (s *State) Locate(request api.ReadChanges) (Place, error) {
	if request.After == "" {
		return Place{Sequence: s.Sequence, snapshot: !request.NewOnly}, nil
	}
	const remedy = "discard what was read, and read again without a Cursor to get a new snapshot"
	copyID, p, ok := parseCursor(request.After)
	switch {
	case !ok:
		return p, api.Errorf(api.InvalidCursor, "%.64q is not a changelog's Cursor", request.After).
			WithRemedy("pass one exactly as a page of changes gave it")
	case copyID != s.def.Copy:
		return p, api.Errorf(api.ChangesExpired,
			"the Cursor is from another StateStore, or from before this one was rebuilt").WithRemedy(remedy)
	case p.Sequence < s.LogFloor:
		return p, api.Errorf(api.ChangesExpired,
			"the Cursor is at sequence %d, and the changes through %d are no longer kept", p.Sequence, s.LogFloor).
			WithRemedy(remedy)
	}
	return p, nil
}

// Changes reads a page of the changelog. During the snapshot it first brings the rows
// that the reader has up to date, so no page needs the store to stand still. The page
// ends within room, unless that is zero or the first change is larger.
func (s *State) Changes(at Place, limit int, columns []string, room int) (api.ChangePage, error) {
	room = min(cmp.Or(room, maxChangePageBytes), maxChangePageBytes)
	p := changePager{state: s, at: at, limit: limit, columns: columns, room: budget{left: room}}
	err := p.addLogged()
	// A reader may come from a copy that is further than this one.
	caughtUp := err == nil && !p.full && p.at.Sequence <= s.Sequence
	if caughtUp {
		p.at.Sequence = s.Sequence
	}
	if caughtUp && p.at.snapshot {
		err = p.addSnapshotRows()
		caughtUp = !p.full
	}
	return api.ChangePage{
		Changes: p.changes, CaughtUp: caughtUp,
		NextCursor: s.cursor(p.at), Sequence: p.at.Sequence, InSnapshot: p.at.snapshot,
	}, err
}

// changePager fills one page of changes, and keeps the reader's Place.
type changePager struct {
	state   *State
	limit   int
	columns []string
	room    budget

	at      Place
	changes []api.Change
	full    bool
}

// addLogged adds the changes that follow the Place.
func (p *changePager) addLogged() error {
	return p.state.scan(logAfter(p.at.Sequence), func(_, chunk []byte) (bool, error) {
		for d := wire.Decode(chunk); d.More(); {
			c := decodeChange(&d)
			if c.Sequence <= p.at.Sequence {
				continue
			}
			next := p.at
			next.Sequence = c.Sequence
			if !p.advance(c, next) {
				return false, nil
			}
			// A row that the snapshot has yet to reach will be shown as it is by then.
			if readerHasRow := !p.at.snapshot || bytes.Compare(c.Key, p.at.key) <= 0; readerHasRow {
				p.add(c)
			}
		}
		return true, nil
	})
}

// addSnapshotRows adds the rows that follow the Place, and ends the snapshot if they all fit.
func (p *changePager) addSnapshotRows() error {
	rest := scalar.After(p.at.key).Under(p.state.rowKey(nil))
	err := p.state.scan(rest, func(stored, value []byte) (bool, error) {
		r := decodeRow(value)
		key := bytes.Clone(stored[PrefixBytes:])
		c := api.Change{
			Kind: api.ChangeSnapshot, Sequence: r.sequence, IngestTime: api.Nanos(r.stamp),
			Key: key, Payload: r.payload,
		}
		if !p.advance(c, Place{Sequence: p.at.Sequence, snapshot: true, key: key}) {
			return false, nil
		}
		p.add(c)
		return true, nil
	})
	if !p.full {
		p.at = Place{Sequence: p.at.Sequence}
	}
	return err
}

// advance moves the reader past a change, unless the page has no room for that change.
func (p *changePager) advance(c api.Change, next Place) bool {
	size := indexrpc.ChangeSize(c) + base64.RawURLEncoding.EncodedLen(fixedBytes+len(next.key)+checksumBytes)
	p.full = len(p.changes) == p.limit || !p.room.take(size)
	if !p.full {
		p.at = next
	}
	return !p.full
}

func (p *changePager) add(c api.Change) {
	c.Payload = extract.Project(c.Payload, p.columns)
	c.Previous = extract.Project(c.Previous, p.columns)
	c.Cursor = p.state.cursor(p.at)
	p.changes = append(p.changes, c)
}

package logstore

import (
	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/disk/segment"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// The first byte of a key says what kind of row it is. The package comment gives the rest of each.
const (
	descriptorRow = 'd'
	boundsRow     = 'b'
	termsRow      = 't'
	checkpointRow = 'c'
	entryRow      = 'e'
	usageRow      = 'u'
	requestRow    = 'q'
	garbageRow    = 'g'
	versionRow    = 's'
	lineageRow    = 'l'
	seenRow       = 'o'
	nodesRow      = 'n'
	cutRow        = 'x'
	expiredRow    = 'y'

	departedRow         = 'v'
	departuresMarkedRow = 'w'
)

func keyOf(row byte, id uuid.UUID) wire.Encoder { return make(wire.Encoder, 0, 33).U8(row).UUID(id) }

func entryKey(log replica.LogID, index uint64) []byte { return keyOf(entryRow, log).U64(index) }

func requestKey(feed, id uuid.UUID) []byte { return keyOf(requestRow, feed).UUID(id) }

func encodeBounds(b replica.Bounds) []byte {
	return make(wire.Encoder, 0, 32+kv.ChecksumBytes).U64(b.Term).U64(b.Vote).U64(b.Commit).U64(b.Last)
}

func decodeBounds(d *wire.Decoder) replica.Bounds {
	return replica.Bounds{Term: d.U64(), Vote: d.U64(), Commit: d.U64(), Last: d.U64()}
}

func encodeTerms(terms []replica.TermStart) []byte {
	row := wire.Encoder{}.Count(len(terms))
	for _, start := range terms {
		row = row.Uvarint(start.Index).Uvarint(start.Term)
	}
	for _, start := range terms {
		row = row.Uvarint(start.Tag)
	}
	return row
}

func decodeTerms(row []byte) ([]replica.TermStart, error) {
	d := wire.Decode(row)
	terms := make([]replica.TermStart, d.Count(2))
	for i := range terms {
		terms[i] = replica.TermStart{Index: d.Uvarint(), Term: d.Uvarint()}
	}
	rest := d.Rest()
	if len(rest) == 0 {
		return terms, d.Finish() // the first release had no tags
	}
	tags := wire.Decode(rest)
	for i := range terms {
		terms[i].Tag = tags.Uvarint()
	}
	return terms, tags.Finish()
}

// parseRow reads an entry's row. If the entry's data is not in it, the extent has a length.
func parseRow(index uint64, row []byte) (*raftpb.Entry, segmentRef) {
	d := wire.Decode(row)
	e := &raftpb.Entry{Index: new(index), Term: new(d.U64()), Type: raftpb.EntryType(d.U8()).Enum()}
	if d.U8() == inSegment {
		extent := segment.DecodeExtent(&d)
		return e, segmentRef{Extent: extent, end: decodePosition(&d)}
	}
	e.Data = d.Rest()
	return e, segmentRef{}
}

// segmentRef is what a row keeps of an entry that lies in a segment: enough for a seek
// to pass over it unread.
type segmentRef struct {
	segment.Extent
	end order.Position
}

func encodeRequest(request dedup.Request) []byte {
	row := make(wire.Encoder, 0, 17+kv.ChecksumBytes).U64(request.Fingerprint)
	return appendPosition(row, request.Position)
}

func parseRequest(id uuid.UUID, row []byte) (dedup.Request, error) {
	d := wire.Decode(row)
	request := dedup.Request{ID: id, Fingerprint: d.U64(), Position: decodePosition(&d)}
	return request, d.Finish()
}

func appendPosition(row wire.Encoder, p order.Position) wire.Encoder {
	return row.U64(uint64(p.Stamp)).U8(uint8(p.Window))
}

func decodePosition(d *wire.Decoder) order.Position {
	return order.Position{Stamp: order.Stamp(d.U64()), Window: order.Window(d.U8())}
}

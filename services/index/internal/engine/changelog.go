package engine

import (
	"cmp"
	"encoding/binary"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// chunkBytes of changes share a key, unless one alone is larger.
	chunkBytes = 3800
	// minLogBytes of changes are kept by default, or as many as the rows hold.
	minLogBytes = 16 << 20
)

// logAfter holds the chunks that have a change after the sequence.
func logAfter(sequence uint64) scalar.Span {
	return scalar.Span{From: logKey(sequence + 1), To: prefix(spaceLog, 1)}
}

// log adds a change to the changelog. An Index has none.
func (s *State) log(kind api.ChangeKind, key, before, after []byte) {
	if s.def.isIndex() {
		return
	}
	if len(s.chunk)+len(key)+len(before)+len(after) > chunkBytes {
		s.closeChunk()
		s.chunk = make([]byte, 0, chunkBytes+32)
	}
	s.chunk = appendChange(s.chunk, &api.Change{
		Kind: kind, Sequence: s.Sequence, IngestTime: api.Nanos(s.Time()),
		Key: key, Previous: before, Payload: after,
	})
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
	slack := min(keep/8, 256<<10)
	if s.LogBytes <= max(keep, s.trimmedTo)+slack {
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

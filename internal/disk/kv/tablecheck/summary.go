package tablecheck

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"slices"
	"sort"

	"github.com/dgraph-io/badger/v4/fb"
	"github.com/dgraph-io/badger/v4/y"
)

// filterPieceBytes of a bloom filter share a checksum.
const filterPieceBytes = 256

// summary lets a read check just the pieces of a table's index that it used. It takes about a thousandth of the table's
// size, where a copy of the index would take a thirtieth.
//
// Its methods read the mapped file: the table must be held, and they may panic or fault.
type summary struct {
	// These are in the mapped file.
	data, mappedHead, filter []byte
	index                    *fb.TableIndex

	// These were taken from the index when it matched its checksum.
	head                  []byte
	probes                int
	filterSums, entrySums []uint32
}

func summarize(data []byte) (s *summary, err error) {
	defer recoverFault(&err, debug.SetPanicOnFault(true))
	start, end, checksum := findIndex(data)
	mapped := data[start:end]
	copied := slices.Clip(slices.Clone(mapped)) // which cannot rot between its check and its use
	if err := matches(copied, checksum); err != nil {
		return nil, fmt.Errorf("its index %w", err)
	}
	index := fb.GetRootAsTableIndex(copied, 0)
	filter := index.BloomFilterBytes()
	headBytes := len(copied) - cap(filter)
	s = &summary{
		data:       data,
		mappedHead: mapped[:headBytes],
		filter:     mapped[headBytes:][:len(filter)-1],
		index:      &fb.TableIndex{},
		head:       slices.Clone(copied[:headBytes]),
		probes:     int(filter[len(filter)-1]),
		entrySums:  make([]uint32, index.OffsetsLength()),
	}
	s.index.Init(mapped, index.Table().Pos)
	for piece := range slices.Chunk(filter[:len(filter)-1], filterPieceBytes) {
		s.filterSums = append(s.filterSums, sum(piece))
	}
	var entry fb.BlockOffset
	for i := range s.entrySums {
		index.Offsets(&entry, i)
		s.entrySums[i] = entrySum(&entry)
	}
	return s, nil
}

func sum(data []byte) uint32 { return crc32.Checksum(data, y.CastagnoliCrcTable) }

// entrySum leaves out the block's length: with another, the block fails its own checksum.
func entrySum(entry *fb.BlockOffset) uint32 { return sum(entry.KeyBytes()) ^ entry.Offset() }

var errIndexChanged = errors.New("its index has changed")

func (s *summary) checkHead() error {
	if !bytes.Equal(s.mappedHead, s.head) {
		return errIndexChanged
	}
	return nil
}

// rulesOut probes the bloom filter as Badger does. One clear bit rules a key out, if the piece around it is whole.
func (s *summary) rulesOut(hash uint32) (bool, error) {
	bits := uint32(8 * len(s.filter))
	step := hash>>17 | hash<<15
	for range s.probes {
		bit := hash % bits
		if s.filter[bit/8]&(1<<(bit%8)) == 0 {
			piece := int(bit / 8 / filterPieceBytes)
			rest := s.filter[piece*filterPieceBytes:]
			if sum(rest[:min(len(rest), filterPieceBytes)]) != s.filterSums[piece] {
				return false, errIndexChanged
			}
			return true, nil
		}
		hash += step
	}
	return false, nil
}

// seek finds the block at which Badger's seek begins, by the same search of the same bytes. The search ends between two
// entries that it has compared, so it is right if those two are whole, which checkBlocks goes on to see.
func (s *summary) seek(versionedKey []byte) int {
	var entry fb.BlockOffset
	after := sort.Search(len(s.entrySums), func(i int) bool {
		s.index.Offsets(&entry, i)
		return y.CompareKeys(entry.KeyBytes(), versionedKey) > 0
	})
	return max(after-1, 0)
}

// checkBlocks checks a block, and those after it that begin at or below a key, or all of them if that is nil.
// It returns the last that it checked, and the first key of the next, which is nil at the table's end.
func (s *summary) checkBlocks(first int, through []byte) (last int, next []byte, err error) {
	var entry fb.BlockOffset
	for i := first; i < len(s.entrySums); i++ {
		s.index.Offsets(&entry, i)
		if entrySum(&entry) != s.entrySums[i] {
			return 0, nil, errIndexChanged
		}
		begins := y.ParseKey(entry.KeyBytes())
		if i > first && !atOrBelow(begins, through) {
			return i - 1, begins, nil
		}
		if err := verifyBlock(s.data, &entry); err != nil {
			return 0, nil, err
		}
	}
	return len(s.entrySums) - 1, nil, nil
}

// atOrBelow takes a nil limit to be above every key.
func atOrBelow(key, limit []byte) bool { return limit == nil || bytes.Compare(key, limit) <= 0 }

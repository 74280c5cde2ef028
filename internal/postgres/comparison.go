package postgres

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/postgres/capture"
)

// comparison finds the records that turn what a Feed holds into what is wanted. Both go to temporary files, by key
// window, so that only the keys of one window are ever in memory. The zero value is empty.
type comparison struct{ windows [order.Windows]*spill }

type spill struct {
	file *os.File
	out  *bufio.Writer
}

// Each frame of a spill begins with the key.
const (
	kindHeld    wire.Kind = iota + 1 // and then a hash of the payload, and the key's columns
	kindDeleted                      // and nothing else
	kindWanted                       // and then the payload
)

// addHeld takes the Feed's records in order. keyNames are the members that a row's tombstone would have.
func (c *comparison) addHeld(r record, keyNames []string) error {
	if r.isTombstone() {
		return c.add(kindDeleted, r.Key)
	}
	hash := sha256.Sum256(r.Payload)
	return c.add(kindHeld, r.Key, hash[:], capture.Pick(r.Payload, keyNames))
}

// addWanted takes the table's rows, after all that is held.
func (c *comparison) addWanted(row output) error { return c.add(kindWanted, row.key, row.payload) }

func (c *comparison) isEmpty() bool { return c.windows == [order.Windows]*spill{} }

func (c *comparison) add(kind wire.Kind, key []byte, rest ...[]byte) error {
	window := &c.windows[order.WindowOf(key)]
	if *window == nil {
		file, err := os.CreateTemp("", "wwctl-source-")
		if err != nil {
			return errSpill(err)
		}
		_ = os.Remove(file.Name()) // so a kill leaves nothing behind, on systems that allow it
		*window = &spill{file, bufio.NewWriterSize(file, 16<<10)}
	}
	_, err := wire.NewFrame(kind, append([][]byte{wire.Encoder{}.Blob(key)}, rest...)...).WriteTo((*window).out)
	return errSpill(err)
}

func errSpill(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; set TMPDIR to a directory with room for the table as JSON", err)
}

// differences gives all tombstones first, so that a unique value which has passed from a deleted row to another does
// not collide. The order depends only on the keys that are held, and on the order of the wanted rows.
func (c *comparison) differences(emit func(output) error) error {
	for _, tombstones := range []bool{true, false} {
		for _, window := range c.windows {
			if window == nil {
				continue
			}
			if err := window.differences(tombstones, emit); err != nil {
				return err
			}
		}
	}
	return nil
}

// differences gives either the tombstones or the rows.
func (s *spill) differences(tombstones bool, emit func(output) error) error {
	if err := s.out.Flush(); err != nil {
		return errSpill(err)
	}
	held := map[string][]byte{}
	for frames := wire.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64), math.MaxInt32); ; {
		kind, body, err := frames.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return errSpill(err)
		}
		frame := wire.Decode(body)
		key, rest := frame.Blob(), frame.Rest()
		was, isHeld := held[string(key)]
		delete(held, string(key))
		switch kind {
		case kindHeld:
			held[string(key)] = rest
		case kindWanted:
			if tombstones || isHeld && [sha256.Size]byte(was) == sha256.Sum256(rest) {
				continue
			}
			if err := emit(output{key: key, payload: rest}); err != nil {
				return err
			}
		}
	}
	if !tombstones {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(held)) {
		if err := emit(output{key: []byte(key), payload: held[key][sha256.Size:], tombstone: true}); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) close() {
	for _, window := range c.windows {
		if window != nil {
			_ = window.file.Close()
			_ = os.Remove(window.file.Name())
		}
	}
}

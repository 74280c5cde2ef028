package tablecheck

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/dgraph-io/badger/v4/fb"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
	"google.golang.org/protobuf/proto"
)

// A table's file, where each length is a u32 that follows what it measures:
//
//	block...   keys and values | checksum | length
//	index      head | bloom filter | an entry for each block: its first key and its place
//	footer     the index's length | the index's checksum | length
const lengthBytes = 4

// VerifyFile checks every byte of a table that Badger does not have open.
func VerifyFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return fmt.Errorf("the table %s %w: it is empty", filepath.Base(path), ErrCorrupt)
	}
	data, err := z.Mmap(file, false, info.Size())
	if err != nil {
		return fmt.Errorf("mapping %s: %w", path, err)
	}
	err = classifyFile(file, len(data), verify(data))
	return errors.Join(err, z.Munmap(data))
}

// Written returns nil once Badger has filled a new table's file, whose last bytes are then not zero.
func Written(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var last [lengthBytes]byte
	if _, err := file.ReadAt(last[:], info.Size()-lengthBytes); err != nil {
		return err
	}
	if last == [lengthBytes]byte{} {
		return fmt.Errorf("%s is blank", path)
	}
	return nil
}

func verify(data []byte) (err error) {
	defer recoverFault(&err, debug.SetPanicOnFault(true))
	start, end, checksum := findIndex(data)
	if err := matches(data[start:end], checksum); err != nil {
		return fmt.Errorf("its index %w", err)
	}
	index := fb.GetRootAsTableIndex(data[start:end], 0)
	var entry fb.BlockOffset
	for i := range index.OffsetsLength() {
		index.Offsets(&entry, i)
		if err := verifyBlock(data, &entry); err != nil {
			return err
		}
	}
	return nil
}

func findIndex(data []byte) (start, end int, checksum []byte) {
	rest, checksum := cutLast(data)
	blocks, index := cutLast(rest)
	return len(blocks), len(blocks) + len(index), checksum
}

func verifyBlock(data []byte, entry *fb.BlockOffset) error {
	if err := matches(cutLast(data[entry.Offset():][:entry.Len()])); err != nil {
		return fmt.Errorf("its block at byte %d %w", entry.Offset(), err)
	}
	return nil
}

// cutLast splits off the part that the final length measures. It panics if there is not so much.
func cutLast(data []byte) (rest, last []byte) {
	end := len(data) - lengthBytes
	start := end - int(binary.BigEndian.Uint32(data[end:]))
	return data[:start], data[start:end]
}

var errMismatch = errors.New("does not match its checksum")

func matches(data, checksum []byte) error {
	var expected pb.Checksum
	if proto.Unmarshal(checksum, &expected) != nil || y.VerifyChecksum(data, &expected) != nil {
		return errMismatch
	}
	return nil
}

// recoverFault makes an error of a length that points out of bounds, and of the fault that a mapped file gives where it
// is cut short or the disk cannot read it. Defer it with debug.SetPanicOnFault(true).
func recoverFault(err *error, panickedOnFault bool) {
	debug.SetPanicOnFault(panickedOnFault)
	cause := recover()
	if _, fault := cause.(interface{ Addr() uintptr }); fault {
		*err = errFault
	} else if cause != nil {
		*err = fmt.Errorf("it is unreadable: %.200v", cause)
	}
}

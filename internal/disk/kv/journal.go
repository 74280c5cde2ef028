package kv

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

const (
	journalFile = "journal"
	// journalBytes are written when the file is made, so no later sync has to grow it.
	journalBytes = 512 << 10
	// journalHeaderBytes come before a commit's operations.
	journalHeaderBytes = 16
	// journalEndBytes are the zeros that follow the last commit.
	journalEndBytes = 8
)

// journal holds the commits that follow one of Badger's, each as
//
//	u32 CRC-32C of the rest | u32 length of the rest | u64 number of Badger's commit | operations
//
// It is written over from its start after each of Badger's commits, whose number tells new from old. Zeros follow the
// last commit. Without them a reader would go on into the midst of an older one, whose bytes a client has chosen.
type journal struct {
	file   disk.File
	at     int
	buffer wire.Encoder
}

func openJournal(v disk.Volume, fresh bool) (*journal, error) {
	if fresh {
		if err := disk.CreateSynced(v, journalFile, make([]byte, journalBytes)); err != nil {
			return nil, fmt.Errorf("making the journal: %w", err)
		}
	}
	file, err := v.OpenFile(journalFile, os.O_RDWR)
	if err != nil {
		return nil, fmt.Errorf("opening the journal: %w", asDamage(err))
	}
	return &journal{file: file}, nil
}

// read gives the commits that follow Badger's numbered one, up to the first that is not whole. A power cut can tear
// only the last, since each is synced before the next is written. So a whole one after a bad one is proof of damage,
// even if the commit note is too old to give any.
func (j *journal) read(after uint64) (commits [][]Op, err error) {
	file := bufio.NewReader(io.NewSectionReader(j.file, 0, journalBytes))
	for bad := false; ; {
		body, whole, err := readCommit(file)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("reading the journal: %w", asDamage(err))
		}
		d := wire.Decode(body)
		switch {
		case len(body) == 0, whole && d.U64() != after, bad && !whole:
			return commits, nil
		case bad:
			return nil, fmt.Errorf("%w: commit %d of the journal is bad, and the next is whole",
				disk.ErrDamaged, len(commits)+1)
		case whole:
			commits = append(commits, decodeOps(&d))
		default:
			bad = true
		}
	}
}

// readCommit returns what follows a commit's checksum and length, and whether that matches the checksum.
func readCommit(file io.Reader) (body []byte, whole bool, err error) {
	var header [8]byte
	if _, err := io.ReadFull(file, header[:]); err != nil {
		return nil, false, err
	}
	sum := binary.BigEndian.Uint32(header[:])
	length := binary.BigEndian.Uint32(header[4:])
	if length > journalBytes {
		return nil, false, nil
	}
	body = make([]byte, length)
	if _, err := io.ReadFull(file, body); err != nil {
		return nil, false, err
	}
	return body, sum == order.Checksum(body), nil
}

func (j *journal) fits(bytes int) bool {
	return j.at+journalHeaderBytes+bytes+journalEndBytes <= journalBytes
}

func (j *journal) empty() bool { return j.at == 0 }

func (j *journal) rewind() { j.at = 0 }

func (j *journal) append(after uint64, ops []Op) error {
	j.buffer = appendOps(j.buffer[:0].U32(0).U32(0).U64(after), ops)
	body := j.buffer[8:]
	binary.BigEndian.PutUint32(j.buffer, order.Checksum(body))
	binary.BigEndian.PutUint32(j.buffer[4:], uint32(len(body)))
	j.buffer = j.buffer.U64(0)
	if _, err := j.file.WriteAt(j.buffer, int64(j.at)); err != nil {
		return err
	}
	j.at += len(j.buffer) - journalEndBytes
	return j.file.SyncData()
}

func (j *journal) close() error { return j.file.Close() }

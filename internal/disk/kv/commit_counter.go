package kv

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

const (
	// ringSlots is more commits than Badger's write-ahead logs can hold, which is
	// where it loses them silently. Older ones are in checksummed tables.
	ringSlots = 1 << 19
	// noteInterval is how often the note is synced. The kernel has it at once, so
	// only a power cut can lose the latest, and then the note is merely cautious.
	noteInterval = time.Second
	noteBytes    = 16
	noteFile     = "commit-note"
)

var ringPrefix = []byte{0, 'c'}

// commitCounter proves at open that no synced commit is missing. Badger cuts its
// write-ahead log at the first bad checksum without a word, which can drop the
// last commits or some from the middle. So each commit also writes its number to
// a ring of keys, and the last number is noted in a file outside Badger.
type commitCounter struct {
	last uint64
	// journaled counts the commits that a JournaledDB has synced since.
	journaled int
	note      disk.File
	// stale says that the note has been written since it was last synced.
	stale       atomic.Bool
	stopSyncing func()
}

func openCommitCounter(v disk.Volume, db *DB, fresh bool) (*commitCounter, error) {
	if fresh {
		if err := disk.CreateSynced(v, noteFile, encodeNote(0, 0)); err != nil {
			return nil, fmt.Errorf("making the commit note: %w", err)
		}
	}
	noted, journaled, err := readNote(v)
	if err != nil {
		return nil, err
	}
	c := &commitCounter{}
	c.last, err = verifyRing(db, noted)
	if err != nil {
		return nil, err
	}
	if c.last == noted {
		c.journaled = journaled
	}
	c.note, err = v.OpenFile(noteFile, os.O_WRONLY)
	if err != nil {
		return nil, fmt.Errorf("opening the commit note: %w", err)
	}
	c.stale.Store(true)
	c.stopSyncing = v.Every(noteInterval, func() { c.syncNote(v) })
	return c, nil
}

func encodeNote(number uint64, journaled int) []byte {
	note := make(wire.Encoder, 0, noteBytes).U64(number).U32(uint32(journaled))
	return note.U32(crc32.ChecksumIEEE(note))
}

func readNote(v disk.Volume) (number uint64, journaled int, err error) {
	note, err := disk.ReadFile(v, noteFile)
	if err != nil {
		return 0, 0, fmt.Errorf("reading the commit note: %w", asDamage(err))
	}
	if len(note) != noteBytes || crc32.ChecksumIEEE(note[:12]) != binary.BigEndian.Uint32(note[12:]) {
		return 0, 0, fmt.Errorf("%w: the commit note does not match its checksum", disk.ErrDamaged)
	}
	return binary.BigEndian.Uint64(note), int(binary.BigEndian.Uint32(note[8:])), nil
}

// verifyRing returns the last commit's number, if the numbers run unbroken up to
// it and it is no earlier than the note's.
func verifyRing(db *DB, noted uint64) (uint64, error) {
	var count, last uint64
	first := ^uint64(0)
	err := db.Walk(ringPrefix, func(_, value []byte) error {
		d := wire.Decode(value)
		number := d.U64()
		count++
		first = min(first, number)
		last = max(last, number)
		return d.Finish()
	})
	unbroken := count == 0 || last-first+1 == count
	switch {
	case err != nil:
		return 0, fmt.Errorf("reading the commit numbers: %w", err)
	case last < noted:
		return 0, fmt.Errorf("%w: commit %d was synced, but the database ends at commit %d",
			disk.ErrDamaged, noted, last)
	case count != min(last, ringSlots) || !unbroken:
		return 0, fmt.Errorf("%w: some of the commits before commit %d are missing", disk.ErrDamaged, last)
	}
	return last, nil
}

// next is the operation that numbers the coming commit.
func (c *commitCounter) next() Op {
	number := c.last + 1
	return Put(ringKey(number), wire.Encoder{}.U64(number))
}

func ringKey(number uint64) []byte {
	return wire.Encoder{}.Bytes(ringPrefix).U32(uint32(number % ringSlots))
}

// done notes that the commit is synced.
func (c *commitCounter) done() error {
	c.last++
	c.journaled = 0
	return c.write()
}

// noteJournaled notes that one more of a JournaledDB's commits is synced.
func (c *commitCounter) noteJournaled() error {
	c.journaled++
	return c.write()
}

func (c *commitCounter) write() error {
	defer c.stale.Store(true)
	if _, err := c.note.WriteAt(encodeNote(c.last, c.journaled), 0); err != nil {
		return fmt.Errorf("writing the commit note: %w", err)
	}
	return nil
}

// syncNote also syncs Badger's directory, which it neglects after making a new
// write-ahead log. A failure here leaves an older note, which is still true.
func (c *commitCounter) syncNote(v disk.Volume) {
	if c.stale.Swap(false) {
		_ = v.SyncDir(engineDir)
		_ = c.note.Sync()
	}
}

func (c *commitCounter) close() error {
	c.stopSyncing()
	return errors.Join(c.note.Sync(), c.note.Close())
}

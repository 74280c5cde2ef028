// Package segment keeps large values in plain append-only files.
package segment

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/order"
)

const (
	segmentsDir = "segments"
	// segmentBytes is the size at which a segment is finished and another begun.
	segmentBytes = 128 << 20
	// Values under gatherBelow are written together, up to gatherBytes at a time.
	gatherBelow = 64 << 10
	gatherBytes = 256 << 10
)

// ID numbers one file of a Store.
type ID uint64

// Store holds large values in plain append-only files, for rows in a database to point at. Badger's own value log
// writes through a memory map, which costs a page fault and a TLB flush for every 4 KiB, and it gives space back only
// by copying. docs/performance.md compares the two.
//
// Any goroutine may take a Reader, Release and Remove. The rest belongs to the committer.
type Store struct {
	volume  disk.Volume
	current ID
	// file is nil until the current segment has its first value.
	file     disk.File
	writer   io.Writer
	gathered *bufio.Writer
	size     int64
	unsynced bool
	// cold are the unsynced values that are unlikely to be read.
	cold []Extent
}

// Open writes only to segments numbered above both after and those on
// disk, so nothing is ever added to a file whose end a crash may have torn.
func Open(v disk.Volume, after ID) (*Store, error) {
	s := &Store{volume: v, gathered: bufio.NewWriterSize(nil, gatherBytes)}
	if err := errors.Join(v.MakeDir(segmentsDir), v.SyncDir("")); err != nil {
		return nil, fmt.Errorf("making the segments' directory: %w", err)
	}
	found, err := s.list()
	s.current = slices.Max(append(found, after)) + 1
	return s, err
}

func (s ID) fileName() string { return fmt.Sprintf("%s/%012d", segmentsDir, s) }

func (s *Store) list() (found []ID, err error) {
	names, err := s.volume.List(segmentsDir)
	for _, name := range names {
		if number, err := strconv.ParseUint(name, 10, 64); err == nil {
			found = append(found, ID(number))
		}
	}
	return found, err
}

// Append writes a value. A row may point at it only after the next Sync.
func (s *Store) Append(value []byte) (Extent, error) {
	if s.size >= segmentBytes {
		if err := s.Finish(); err != nil {
			return Extent{}, err
		}
	}
	extent := Extent{
		Segment:  s.current,
		Offset:   uint32(s.size),
		Length:   uint32(len(value)),
		Checksum: order.Checksum(value),
	}
	if s.file == nil {
		if err := s.begin(); err != nil {
			return extent, fmt.Errorf("starting a segment: %w", err)
		}
	}
	s.size += int64(len(value))
	s.unsynced = true
	if len(value) < gatherBelow {
		_, err := s.gathered.Write(value)
		return extent, err
	}
	err := s.gathered.Flush()
	if err == nil {
		_, err = s.writer.Write(value)
	}
	return extent, err
}

func (s *Store) begin() (err error) {
	s.file, err = s.volume.OpenFile(s.current.fileName(), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	s.writer = io.NewOffsetWriter(s.file, 0)
	s.gathered.Reset(s.writer)
	return s.volume.SyncDir(segmentsDir)
}

// Sync makes all appended values durable.
func (s *Store) Sync() error {
	if !s.unsynced {
		return nil
	}
	s.unsynced = false
	err := errors.Join(s.gathered.Flush(), s.file.Sync())
	for run := range runs(s.cold) {
		s.file.DropCached(int64(run.Offset), int64(run.Length))
	}
	s.cold = s.cold[:0]
	return err
}

// MarkCold says that the value just appended is unlikely to be read, so that it does not
// take the page cache from those that are.
func (s *Store) MarkCold(x Extent) { s.cold = append(s.cold, x) }

// Finish syncs and closes the current segment, if it has been begun.
func (s *Store) Finish() error {
	if s.file == nil {
		return nil
	}
	err := errors.Join(s.Sync(), s.file.Close())
	s.file = nil
	s.size = 0
	s.current++
	return err
}

// Reader keeps the segment that it last read open. It belongs to one
// goroutine, which closes it.
type Reader struct {
	segments *Store
	segment  ID
	file     disk.File
}

// Reader returns a Reader, which opens no file until it reads.
func (s *Store) Reader() Reader { return Reader{segments: s} }

// Close may be followed by more reads.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close() // nothing was written
		r.file = nil
	}
}

// Read returns a value, reusing buffer if it fits.
func (r *Reader) Read(x Extent, buffer []byte) (value []byte, err error) {
	if r.file == nil || r.segment != x.Segment {
		r.Close()
		r.segment = x.Segment
		r.file, err = r.segments.volume.OpenFile(x.Segment.fileName(), os.O_RDONLY)
	}
	value = slices.Grow(buffer[:0], int(x.Length))[:x.Length]
	if err == nil {
		_, err = r.file.ReadAt(value, int64(x.Offset))
	}
	if err != nil {
		return nil, disk.AsDamage(err)
	}
	if order.Checksum(value) != x.Checksum {
		return nil, fmt.Errorf("%w: segment %d does not match its checksum at byte %d",
			disk.ErrDamaged, x.Segment, x.Offset)
	}
	return value, nil
}

// Release gives back the space of values that are no longer needed. Where the
// system cannot free part of a file, that waits until Remove takes all of it.
func (s *Store) Release(extents []Extent) {
	for run := range runs(extents) {
		if file, err := s.volume.OpenFile(run.Segment.fileName(), os.O_RDWR); err == nil {
			file.PunchHole(int64(run.Offset), int64(run.Length))
			_ = file.Close()
		}
	}
}

// Current is the first segment that may yet be written to.
func (s *Store) Current() ID { return s.current }

// Remove deletes the segments before one that are not in use.
func (s *Store) Remove(before ID, inUse func(ID) bool) error {
	found, err := s.list()
	for _, segment := range found {
		if segment < before && !inUse(segment) {
			err = errors.Join(err, s.volume.Remove(segment.fileName()))
		}
	}
	return err
}

package logstore

import (
	"fmt"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/disk/segment"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// BadEntryError names a log entry that cannot be read here. If it is committed,
// another replica has the same bytes.
type BadEntryError struct {
	Index uint64
	Err   error
}

func (e *BadEntryError) Error() string {
	return fmt.Sprintf("entry %d: %v", e.Index, e.Err)
}

func (e *BadEntryError) Unwrap() error { return e.Err }

// endOf is the position of an entry's last record, or zero.
func endOf(raw *raftpb.Entry) order.Position {
	if e, err := entry.Parse(raw); err == nil && e.Kind.HasRecords() {
		return e.Records().End()
	}
	return order.Position{}
}

// Admit is asked before each entry of a read is held in memory, and its error ends the read. last is the stamp of the
// entry's last record, if that is known by then.
type Admit func(bytes int, last order.Stamp) error

// logReader reads one log's entries. Its user closes it.
type logReader struct {
	db  *kv.JournaledDB
	log replica.LogID
	// admit may be nil.
	admit Admit
	segment.Reader
}

func (s *Store) open(log replica.LogID) logReader {
	return logReader{db: s.db, log: log, Reader: s.segments.Reader()}
}

// entry reads one entry. With a buffer, it lasts until that is used again.
func (r *logReader) entry(index uint64, buffer *[]byte) (*raftpb.Entry, error) {
	if buffer == nil {
		buffer = new([]byte)
	}
	row, err := r.db.Get(entryKey(r.log, index), *buffer)
	e, extent := parseRow(index, row)
	if err == nil && r.admit != nil {
		if err := r.admit(len(row)+int(extent.Length), extent.end.Stamp); err != nil {
			return nil, err
		}
	}
	if extent.Length > 0 {
		row, err = r.Read(extent.Extent, row)
		e.Data = row
	}
	if err != nil {
		return nil, &BadEntryError{Index: index, Err: err}
	}
	*buffer = row
	return e, nil
}

// end is endOf an entry, from its row alone.
func (r *logReader) end(index uint64, buffer *[]byte) (order.Position, error) {
	row, err := r.db.Get(entryKey(r.log, index), *buffer)
	if err != nil {
		return order.Position{}, &BadEntryError{Index: index, Err: err}
	}
	e, extent := parseRow(index, row)
	if extent.Length > 0 {
		return extent.end, nil
	}
	return endOf(e), nil
}

// Entries reads from the start of [from, through] until it has maxBytes.
func (s *Store) Entries(log replica.LogID, from, through uint64, maxBytes int) ([]*raftpb.Entry, error) {
	return s.EntriesWithin(nil, log, from, through, maxBytes)
}

// EntriesWithin is Entries for a caller who bounds its memory.
func (s *Store) EntriesWithin(
	admit Admit, log replica.LogID, from, through uint64, maxBytes int,
) ([]*raftpb.Entry, error) {
	const overhead = 64
	var entries []*raftpb.Entry
	r := s.open(log)
	r.admit = admit
	defer r.Close()
	for index := from; index <= through && maxBytes > 0; index++ {
		e, err := r.entry(index, nil)
		if err != nil {
			return entries, err
		}
		entries = append(entries, e)
		maxBytes -= overhead + len(e.GetData())
	}
	return entries, nil
}

package logstore

import (
	"fmt"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/wire"
)

const entryHeaderBytes = 9

// BadEntryError names a log entry that cannot be read here. If it is committed,
// another replica has the same bytes.
type BadEntryError struct {
	Range uuid.UUID
	Index uint64
	Err   error
}

func (e *BadEntryError) Error() string {
	return fmt.Sprintf("entry %d of range %s: %v", e.Index, e.Range, e.Err)
}

func (e *BadEntryError) Unwrap() error { return e.Err }

// entry reads one entry. With a buffer, it lasts until that is used again.
func (s *Store) entry(rng uuid.UUID, index uint64, buffer *[]byte) (*raftpb.Entry, error) {
	if buffer == nil {
		buffer = new([]byte)
	}
	row, err := s.db.Get(entryKey(rng, index), *buffer)
	if err != nil {
		return nil, &BadEntryError{Range: rng, Index: index, Err: err}
	}
	*buffer = row
	d := wire.Decode(row)
	return &raftpb.Entry{Index: new(index), Term: new(d.U64()), Type: raftpb.EntryType(d.U8()).Enum(), Data: d.Rest()}, nil
}

// Entries reads from the start of [from, through] until it has maxBytes.
func (s *Store) Entries(rng uuid.UUID, from, through uint64, maxBytes int) ([]*raftpb.Entry, error) {
	const overhead = 64
	var entries []*raftpb.Entry
	for index := from; index <= through && maxBytes > 0; index++ {
		e, err := s.entry(rng, index, nil)
		if err != nil {
			return entries, err
		}
		entries, maxBytes = append(entries, e), maxBytes-overhead-len(e.GetData())
	}
	return entries, nil
}

package rowstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

const (
	// reclaimAfterBytes of large values have been written, the value log is looked over.
	reclaimAfterBytes = 256 << 20
	// Badger merges its newest tables only when there are five, which may be never once writes
	// stop. So a pause in them does it, after mergeAfterBytes more than all copies hold.
	mergeAfterBytes = 16 << 20
)

// Sweep gives back the disk of ended slots, cleared and deleted rows, old receipts and overwritten large values.
// Reads and Saves go on meanwhile. One goroutine calls it.
func (s *Store) Sweep(ctx context.Context) error {
	garbage, err := s.garbage()
	if err != nil {
		return err
	}
	if len(garbage) > 0 {
		s.awaitViews() // on a full disk, a drop takes keys from under them
	}
	for _, prefix := range garbage {
		err := s.db.Drop(ctx, prefix, s.commit)
		if errors.Is(err, disk.ErrFull) {
			s.sweepAgain()
		} else if err != nil {
			return err
		}
	}
	if s.bloated() {
		if err := s.db.Compact(); err != nil {
			return err
		}
	}
	return s.db.Reclaim(ctx)
}

// sweepAgain leaves garbage for a Sweep that has the room to remove it.
func (s *Store) sweepAgain() {
	s.committing.Lock()
	defer s.committing.Unlock()
	s.needsSweep = true
}

func (s *Store) commit(ops []kv.Op) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	return s.db.Commit(ops)
}

func (s *Store) heldBytes() (bytes int64) {
	for _, head := range s.heads {
		bytes += head.Bytes + head.LogBytes
	}
	return bytes
}

// bloated reports, once, that much may have been written over.
func (s *Store) bloated() bool {
	s.committing.Lock()
	defer s.committing.Unlock()
	idleAfterManyWrites := !s.savedSinceSweep && s.savedBytes > mergeAfterBytes+s.heldBytes()
	bloated := s.largeBytes > reclaimAfterBytes || idleAfterManyWrites
	s.savedSinceSweep = false
	if bloated {
		s.largeBytes, s.savedBytes = 0, 0
	}
	return bloated
}

// garbage lists the prefixes that nothing saved refers to.
func (s *Store) garbage() (prefixes [][]byte, err error) {
	s.committing.Lock()
	if !s.needsSweep {
		s.committing.Unlock()
		return nil, nil
	}
	s.needsSweep = false
	view := s.db.View()
	heads := maps.Clone(s.heads)
	s.committing.Unlock() // the search may step over many deleted rows
	defer view.Close()
	for rest := scalar.Prefixed([]byte{keyTag}); ; {
		var prefix []byte
		err := view.Scan(rest.From, rest.To, func(key, _ []byte) (bool, error) {
			prefix = bytes.Clone(key[:slotBytes+engine.PrefixBytes])
			return false, nil
		})
		if prefix == nil {
			return prefixes, err
		}
		head, live := heads[Slot(binary.BigEndian.Uint64(prefix[1:]))]
		switch {
		case !live:
			prefix = prefix[:slotBytes]
			prefixes = append(prefixes, prefix)
		case head.Outlived(prefix[slotBytes:]):
			prefixes = append(prefixes, prefix)
		}
		rest.From = scalar.Prefixed(prefix).To
	}
}

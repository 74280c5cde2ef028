package rowstore

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/whitewater-go/whitewater/internal/extract"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

const (
	// reclaimAfterBytes of large values have been written, the value log is looked over.
	reclaimAfterBytes = 256 << 20
	// Badger merges its newest tables only when there are five, which may be never once writes
	// stop. So a pause in them does it, after mergeAfterBytes more than all copies hold.
	mergeAfterBytes = 16 << 20
)

// Sweep gives back the disk of ended slots, cleared rows, old receipts and overwritten
// large values. One goroutine calls it.
func (s *Store) Sweep(ctx context.Context) error {
	garbage, bloated, err := s.garbage()
	if err != nil || len(garbage) == 0 && !bloated {
		return err
	}
	s.awaitViews()
	s.committing.Lock()
	if len(garbage) > 0 {
		err = s.db.Drop(garbage)
	} else {
		err = s.db.Compact()
	}
	s.committing.Unlock()
	if err != nil {
		return err
	}
	return s.db.Reclaim(ctx)
}

func (s *Store) heldBytes() (bytes int64) {
	for _, head := range s.heads {
		bytes += head.Bytes + head.LogBytes
	}
	return bytes
}

// garbage lists the prefixes that nothing saved refers to.
func (s *Store) garbage() (prefixes [][]byte, bloated bool, err error) {
	s.committing.Lock()
	defer s.committing.Unlock()
	bloated = s.largeBytes > reclaimAfterBytes || !s.lately && s.savedBytes > mergeAfterBytes+s.heldBytes()
	if s.lately = false; bloated {
		s.largeBytes, s.savedBytes = 0, 0
	}
	if !s.untidy {
		return nil, bloated, nil
	}
	s.untidy = false
	view := s.db.View()
	defer view.Close()
	for rest := extract.Prefixed([]byte{keyTag}); ; {
		var prefix []byte
		err := view.Scan(rest.From, rest.To, func(key, _ []byte) (bool, error) {
			prefix = bytes.Clone(key[:slotBytes+engine.PrefixBytes])
			return false, nil
		})
		if prefix == nil {
			return prefixes, bloated, err
		}
		switch head, live := s.heads[Slot(binary.BigEndian.Uint64(prefix[1:]))]; {
		case !live:
			prefix = prefix[:slotBytes]
			prefixes = append(prefixes, prefix)
		case head.Outlived(prefix[slotBytes:]):
			prefixes = append(prefixes, prefix)
		}
		rest.From = extract.Prefixed(prefix).To
	}
}

package logstore

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/disk"
)

// maxSweep bounds the prefixes that one Sweep drops.
const maxSweep = 2048

func garbage(prefix []byte) disk.Op { return disk.Put(append([]byte{garbageRow}, prefix...), nil) }

// Sweep drops the rows of destroyed replicas, and reports whether there were any.
// It holds up all commits while it runs, so it takes many replicas at once.
func (s *Store) Sweep() (swept bool, err error) {
	var prefixes [][]byte
	var marks []disk.Op
	err = s.db.Walk([]byte{garbageRow}, func(key, _ []byte) error {
		if len(marks) < maxSweep {
			key = slices.Clone(key)
			prefixes, marks = append(prefixes, key[1:]), append(marks, disk.Delete(key))
		}
		return nil
	})
	if err != nil || len(marks) == 0 {
		return false, err
	}
	if err := s.db.Drop(prefixes); err != nil {
		return false, err
	}
	return true, s.db.Commit(marks)
}

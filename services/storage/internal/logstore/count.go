package logstore

import (
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Count is how many kept records lie after scan.After, in the entries through scan.Index.
// It takes the difference of two running totals, and reads nothing in between.
func (s *Store) Count(admit Admit, kept replica.Retained, scan storagerpc.Scan) (uint64, error) {
	r := s.readerOf(kept, scan)
	r.admit = admit
	defer r.close()
	if err := r.checkHistory(kept); err != nil {
		return 0, err
	}
	next, err := r.seek()
	if err != nil || next > scan.Index {
		return 0, err
	}
	first, err := r.read(next)
	if err != nil {
		return 0, err
	}
	before := first.Before.Records + uint64(first.Records().CountThrough(scan.After))
	last, err := r.read(scan.Index)
	return last.After().Records - before, err
}

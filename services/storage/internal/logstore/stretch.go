package logstore

import (
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Stretch answers storagerpc.RangeStretch. It goes by the entries' running totals, and reads only a few of them.
func (s *Store) Stretch(admit Admit, kept replica.Retained, scan storagerpc.Scan) (storagerpc.Stretch, error) {
	r := s.readerOf(kept, scan)
	r.admit = admit
	defer r.close()
	if err := r.checkHistory(kept); err != nil {
		return storagerpc.Stretch{}, err
	}
	if scan.Tail {
		return r.lastStretch()
	}
	return r.firstStretch()
}

// landmark is what a Stretch needs of an entry that has records.
type landmark struct {
	index         uint64
	before, after entry.Totals
	first         order.Stamp
	// lo and hi are the range's count of records ahead of the first that the scan wants of the entry, and through the
	// last.
	lo, hi uint64
}

// landmarkAt is that of the last entry with records in [floor, index]. Its index is zero if there is none.
func (r *reader) landmarkAt(index, floor uint64) (landmark, error) {
	at, e, err := r.recordsBefore(index+1, floor)
	if err != nil || !e.Kind.HasRecords() {
		return landmark{}, err
	}
	lo, hi := r.scan.Wanted(e.Records())
	return landmark{
		index: at, before: e.Before, after: e.After(), first: e.Records().First,
		lo: e.Before.Records + uint64(lo), hi: e.Before.Records + uint64(hi),
	}, nil
}

// stampOf is that of the record which has so many ahead of it in the range.
func (m landmark) stampOf(record uint64) order.Stamp {
	return m.first + order.Stamp(record-m.before.Records)
}

func (r *reader) exceeds(records, bytes uint64) bool {
	return records >= uint64(r.scan.Limit) || bytes >= uint64(r.scan.Bytes)
}

func (r *reader) firstStretch() (storagerpc.Stretch, error) {
	whole := storagerpc.Stretch{Edge: r.scan.Through}
	from, err := r.seek()
	if err != nil || from > r.scan.Index {
		return whole, err
	}
	start, err := r.landmarkAt(from, from)
	if err != nil || start.lo >= start.hi {
		return whole, err
	}
	// end becomes the first entry that fills the Stretch or passes Through, or else the last.
	end := start
	ends := func(m landmark) bool {
		return m.hi < m.after.Records || r.exceeds(m.hi-start.lo, m.after.Bytes-start.before.Bytes)
	}
	if !ends(start) {
		err = gallop(r.scan.Index-from, func(distance uint64) (bool, error) {
			m, err := r.landmarkAt(from+distance, from)
			if err == nil && (ends(m) || !ends(end)) {
				end = m
			}
			return err == nil && ends(m), err
		})
	}
	if err != nil {
		return whole, err
	}
	whole.Records = min(end.hi-start.lo, uint64(r.scan.Limit))
	whole.Bytes = end.after.Bytes - start.before.Bytes
	if last := start.lo + whole.Records - 1; r.exceeds(whole.Records, whole.Bytes) && end.lo < end.hi {
		whole.Edge = end.stampOf(last)
	}
	return whole, nil
}

func (r *reader) lastStretch() (storagerpc.Stretch, error) {
	var whole storagerpc.Stretch
	past, err := r.seekAfter(order.EndOf(r.scan.Through))
	if err != nil {
		return whole, err
	}
	end, err := r.landmarkAt(min(past, r.scan.Index), r.first)
	if err == nil && end.index > 0 && end.hi == end.before.Records { // it begins past Through
		end, err = r.landmarkAt(end.index-1, r.first)
	}
	if err != nil || end.lo >= end.hi {
		return whole, err
	}
	// start becomes the last entry that fills the Stretch or reaches After, or else the first.
	start := end
	begins := func(m landmark) bool {
		return m.lo > m.before.Records || r.exceeds(end.hi-m.lo, end.after.Bytes-m.before.Bytes)
	}
	if !begins(end) {
		err = gallop(end.index-r.first, func(distance uint64) (bool, error) {
			m, err := r.landmarkAt(end.index-distance, r.first)
			if m.index > 0 && (begins(m) || !begins(start)) {
				start = m
			}
			return m.index == 0 || begins(m), err
		})
	}
	if err != nil {
		return whole, err
	}
	whole.Records = min(end.hi-start.lo, uint64(r.scan.Limit))
	whole.Bytes = end.after.Bytes - start.before.Bytes
	if r.exceeds(whole.Records, whole.Bytes) && start.lo < start.hi {
		whole.Edge = start.stampOf(end.hi-whole.Records) - 1
	}
	return whole, nil
}

// gallop tries distances from 1 to most, in steps that grow, until it has tried the least at which reached holds, or
// else most. Each at which it holds is the least so far, and each other the greatest.
func gallop(most uint64, reached func(distance uint64) (bool, error)) error {
	lo, hi := uint64(1), most+1
	for lo < hi {
		probe := min(4*lo-3, lo+(hi-lo)/2)
		holds, err := reached(probe)
		switch {
		case err != nil:
			return err
		case holds:
			hi = probe
		default:
			lo = probe + 1
		}
	}
	return nil
}

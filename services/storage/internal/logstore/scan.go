package logstore

import (
	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Scan emits the committed records that a reader asks for. The replica must have
// applied scan.Index. Each batch lasts only until emit returns.
//
// It reads entries by index, one after another, so a missing one is an error and
// never a silent gap.
func (s *Store) Scan(scan rpc.Scan, emit func(batch.Stamped) error) error {
	r := reader{store: s, scan: scan}
	from, err := r.start()
	if err != nil {
		return err
	}
	for index, sent := from, 0; index <= scan.Index; index++ {
		records, err := r.read(index)
		if err != nil {
			return err
		}
		if records.Len() == 0 {
			continue
		}
		lo, hi := r.wanted(records)
		if scan.Limit > 0 && !scan.Tail {
			hi = min(hi, lo+scan.Limit-sent)
		}
		if lo < hi {
			if err := emit(records.Slice(lo, hi)); err != nil {
				return err
			}
			sent += hi - lo
		}
		if hi < records.Len() || sent == scan.Limit && sent > 0 && !scan.Tail {
			break
		}
	}
	return nil
}

type reader struct {
	store  *Store
	scan   rpc.Scan
	buffer []byte
}

// read returns an entry's records, which are none for most kinds of entry.
func (r *reader) read(index uint64) (batch.Stamped, error) {
	raw, err := r.store.entry(r.scan.Range, index, &r.buffer)
	if err != nil {
		return batch.Stamped{}, err
	}
	e, err := entry.Parse(raw)
	return e.Records(), err
}

func (r *reader) wanted(records batch.Stamped) (lo, hi int) {
	return records.CountThrough(r.scan.After), records.CountThrough(order.EndOf(r.scan.Through))
}

func (r *reader) start() (uint64, error) {
	switch {
	case r.scan.Tail:
		return r.startOfTail()
	case r.scan.After == order.Position{}:
		return 1, nil
	}
	return r.seek()
}

// seek finds the first entry with a record after scan.After. Stamps rise with the
// index, so the log is its own index. Most readers are near its end, so the
// search strides back from there before it bisects.
func (r *reader) seek() (uint64, error) {
	lo, hi := uint64(1), r.scan.Index+1 // nothing before lo is wanted, and all from hi on is
	for stride := uint64(1); lo < hi; {
		probe := hi - min(stride, (hi-lo+1)/2)
		at, records, err := r.recordsBefore(probe+1, lo)
		switch {
		case err != nil:
			return 0, err
		case records.Len() > 0 && records.End().After(r.scan.After):
			hi, stride = at, min(4*stride, hi)
		default:
			lo = probe + 1
		}
	}
	return lo, nil
}

// recordsBefore finds the last entry in [floor, end) that has records, if any.
func (r *reader) recordsBefore(end, floor uint64) (uint64, batch.Stamped, error) {
	for index := end - 1; index >= floor; index-- {
		if records, err := r.read(index); err != nil || records.Len() > 0 {
			return index, records, err
		}
	}
	return floor, batch.Stamped{}, nil
}

// startOfTail walks back until it has passed a page's worth of records.
func (r *reader) startOfTail() (uint64, error) {
	from := r.scan.Index + 1
	for count, bytes := 0, 0; count < r.scan.Limit && bytes < api.MaxPageBytes; {
		at, records, err := r.recordsBefore(from, 1)
		if err != nil || records.Len() == 0 {
			return from, err
		}
		lo, hi := r.wanted(records)
		if from, count, bytes = at, count+max(hi-lo, 0), bytes+len(records.Bytes()); lo > 0 {
			break
		}
	}
	return from, nil
}

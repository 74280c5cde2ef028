package logstore

import (
	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Scan emits the committed records that a reader asks for. The replica must have
// applied scan.Index. Each batch lasts only until emit returns.
//
// It reads entries by index, one after another, so a missing one is an error and
// never a silent gap.
func (s *Store) Scan(kept replica.Kept, scan rpc.Scan, emit func(batch.Stamped) error) error {
	r := s.readerOf(kept, scan)
	defer r.Close()
	from, err := r.start()
	if err != nil {
		return err
	}
	read := r.read
	if scan.Outline {
		read = r.outlined
	}
	for index, sent := from, 0; index <= scan.Index; index++ {
		e, err := read(index)
		if err != nil {
			return err
		}
		records := e.Records()
		if records.Len() == 0 {
			continue
		}
		lo, hi := r.wanted(records)
		if scan.Limit > 0 && !scan.Tail {
			hi = min(hi, lo+scan.Limit-sent)
		}
		if lo < hi {
			if err := r.emit(records, lo, hi, emit); err != nil {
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
	logReader
	outlines *outlines
	// first is the first entry that is kept.
	first  uint64
	scan   rpc.Scan
	buffer []byte
}

func (s *Store) readerOf(kept replica.Kept, scan rpc.Scan) *reader {
	return &reader{logReader: s.open(kept.Log), outlines: &s.outlines, first: kept.Cut.Index + 1, scan: scan}
}

// read returns an entry that lasts until the next read.
func (r *reader) read(index uint64) (entry.Entry, error) {
	raw, err := r.entry(index, &r.buffer)
	if err != nil {
		return entry.Entry{}, err
	}
	return entry.Parse(raw)
}

func (r *reader) wanted(records batch.Stamped) (lo, hi int) {
	return records.CountThrough(r.scan.After), records.CountThrough(order.EndOf(r.scan.Through))
}

// emit passes on those of the records from lo up to hi that are in the scan's windows.
func (r *reader) emit(records batch.Stamped, lo, hi int, emit func(batch.Stamped) error) error {
	if r.scan.Windows == (order.WindowSet{}) {
		return emit(records.Slice(lo, hi))
	}
	return records.Runs(func(i int) bool { return lo <= i && i < hi && r.scan.Windows.Has(records.Window(i)) }, emit)
}

func (r *reader) start() (uint64, error) {
	switch {
	case r.scan.Tail:
		return r.startOfTail()
	case r.scan.After == order.Position{}:
		return r.first, nil
	}
	return r.seek()
}

// seek finds the first entry with a record after scan.After. Stamps rise with the
// index, so the log is its own index. Most readers are near its end, so the
// search strides back from there before it bisects.
func (r *reader) seek() (uint64, error) {
	lo, hi := r.first, r.scan.Index+1 // nothing before lo is wanted, and all from hi on is
	for stride := uint64(1); lo < hi; {
		probe := hi - min(stride, (hi-lo+1)/2)
		at, e, err := lastRecords(probe+1, lo, r.outlined)
		switch {
		case err != nil:
			return 0, err
		case e.Kind.HasRecords() && e.Records().End().After(r.scan.After):
			hi, stride = at, min(4*stride, hi)
		default:
			lo = probe + 1
		}
	}
	return lo, nil
}

// recordsBefore finds the last entry in [floor, end) that has records, if any.
func (r *reader) recordsBefore(end, floor uint64) (uint64, entry.Entry, error) {
	return lastRecords(end, floor, r.read)
}

func lastRecords(end, floor uint64, read func(uint64) (entry.Entry, error)) (uint64, entry.Entry, error) {
	for index := end - 1; index >= floor; index-- {
		if e, err := read(index); err != nil || e.Kind.HasRecords() {
			return index, e, err
		}
	}
	return floor, entry.Entry{}, nil
}

// startOfTail walks back until it has passed a page's worth of records.
func (r *reader) startOfTail() (uint64, error) {
	from := r.scan.Index + 1
	for count, bytes := 0, 0; count < r.scan.Limit && bytes < api.MaxPageBytes; {
		at, e, err := r.recordsBefore(from, r.first)
		if err != nil || !e.Kind.HasRecords() {
			return from, err
		}
		records := e.Records()
		lo, hi := r.wanted(records)
		if from, count, bytes = at, count+max(hi-lo, 0), bytes+len(records.Bytes()); lo > 0 {
			break
		}
	}
	return from, nil
}

package logstore

import (
	"sync"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Scan emits a Portion of the committed records that a reader asks for, and returns
// its Next. The replica must have applied scan.Index. Each batch lasts only until emit returns.
//
// It reads entries by index, one after another, so a missing one is an error and
// never a silent gap. admit may be nil.
func (s *Store) Scan(
	admit Admit, kept replica.Retained, scan storagerpc.Scan, emit func(batch.Stamped) error,
) (next uint64, err error) {
	r := s.readerOf(kept, scan)
	r.admit = admit
	defer r.close()
	if err := r.checkHistory(kept); err != nil {
		return 0, err
	}
	from, err := r.start()
	if err != nil {
		return 0, err
	}
	read := r.read
	if scan.Outline {
		read = r.outlined
	}
	bytes := 0
	counted := func(run batch.Stamped) error {
		bytes += len(run.Bytes())
		return emit(run)
	}
	for index, sent := from, 0; index <= scan.Index; index++ {
		if scan.Bytes > 0 && bytes >= scan.Bytes {
			return index, nil
		}
		e, err := read(index)
		if err != nil {
			return 0, err
		}
		records := e.Records()
		if records.Len() == 0 {
			continue
		}
		lo, hi := scan.Wanted(records)
		if scan.Limit > 0 && !scan.Tail {
			hi = min(hi, lo+scan.Limit-sent)
		}
		if err := scan.Pick(records, lo, hi, counted); err != nil {
			return 0, err
		}
		sent += max(hi-lo, 0)
		passedTheEnd := hi < records.Len()
		reachedLimit := sent == scan.Limit && sent > 0 && !scan.Tail
		if passedTheEnd || reachedLimit {
			break
		}
	}
	return 0, nil
}

type reader struct {
	logReader
	outlines *outlines
	// first is the first entry that is kept.
	first  uint64
	scan   storagerpc.Scan
	buffer *[]byte
}

// maxPooledBytes keeps a small read from holding the buffer of a very large one.
const maxPooledBytes = 5 << 20

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (s *Store) readerOf(kept replica.Retained, scan storagerpc.Scan) *reader {
	return &reader{
		logReader: s.open(kept.Log),
		outlines:  &s.outlines,
		first:     kept.Cut.Index + 1,
		scan:      scan,
		buffer:    buffers.Get().(*[]byte),
	}
}

func (r *reader) close() {
	r.Close()
	if cap(*r.buffer) <= maxPooledBytes {
		buffers.Put(r.buffer)
	}
}

// read returns an entry that lasts until the next read.
func (r *reader) read(index uint64) (entry.Entry, error) {
	raw, err := r.entry(index, r.buffer)
	if err != nil {
		return entry.Entry{}, err
	}
	return entry.Parse(raw)
}

// checkHistory declines a scan whose last entry is another one here. A replica on the wrong side of a fork has such
// entries, and may be asked before it has heard from its owner.
func (r *reader) checkHistory(kept replica.Retained) error {
	last := kept.Head.Last
	if r.scan.Index != kept.Head.Index {
		if r.scan.Index < r.first {
			return nil // it has all expired
		}
		end, err := r.end(r.scan.Index, r.buffer)
		if err != nil {
			return err
		}
		last = end.Stamp
	}
	if last != r.scan.Last {
		return &rpc.RedirectError{Reason: "a replica has another history than its owner"}
	}
	return nil
}

func (r *reader) start() (uint64, error) {
	switch {
	case r.scan.From > 0:
		return max(r.scan.From, r.first), nil
	case r.scan.Tail:
		return r.startOfTail()
	case r.scan.After == order.Position{}:
		return r.first, nil
	}
	return r.seek()
}

func (r *reader) seek() (uint64, error) { return r.seekAfter(r.scan.After) }

// seekAfter finds the first entry with a record after a position. Stamps rise with the
// index, so the log is its own index. Most readers are near its end, so the
// search strides back from there before it bisects.
func (r *reader) seekAfter(after order.Position) (uint64, error) {
	lo, hi := r.first, r.scan.Index+1 // nothing before lo is wanted, and all from hi on is
	for stride := uint64(1); lo < hi; {
		probe := hi - min(stride, (hi-lo+1)/2)
		at, end, err := r.lastEnd(probe, lo)
		switch {
		case err != nil:
			return 0, err
		case end.After(after):
			stride = min(4*stride, hi)
			hi = at
		default:
			lo = probe + 1
		}
	}
	return lo, nil
}

// lastEnd finds the last entry in [floor, index] that has records, and where those end.
// Without one, the position is zero.
func (r *reader) lastEnd(index, floor uint64) (uint64, order.Position, error) {
	for ; index >= floor; index-- {
		if end, err := r.end(index, r.buffer); err != nil || end.Stamp != 0 {
			return index, end, err
		}
	}
	return floor, order.Position{}, nil
}

// recordsBefore finds the last entry in [floor, end) that has records, if any.
func (r *reader) recordsBefore(end, floor uint64) (uint64, entry.Entry, error) {
	for index := end - 1; index >= floor; index-- {
		if e, err := r.read(index); err != nil || e.Kind.HasRecords() {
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
		lo, hi := r.scan.Wanted(records)
		from = at
		count += max(hi-lo, 0)
		bytes += len(records.Bytes())
		if lo > 0 {
			break
		}
	}
	return from, nil
}

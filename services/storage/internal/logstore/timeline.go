package logstore

import (
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// timelineMarks is how many entries a Timeline samples.
const timelineMarks = 32

// Timeline says how a log's records lie in time, and around a stamp.
func (s *Store) Timeline(kept replica.Retained, stamp order.Stamp) (timeline storagerpc.Timeline, err error) {
	r := s.readerOf(kept, storagerpc.Scan{Index: kept.Head.Index, After: order.EndOf(stamp)})
	defer r.close()
	after, err := r.seek()
	if err != nil {
		return timeline, err
	}
	// The entry that holds the next record may begin ahead of the stamp.
	for end := min(after, kept.Head.Index) + 1; timeline.Through == 0 && end > r.first; {
		at, e, err := r.recordsBefore(end, r.first)
		if err != nil {
			return timeline, err
		}
		end = at
		if e.Kind.HasRecords() && e.Stamp <= stamp {
			timeline.Through = min(stamp, e.Records().End().Stamp)
		}
	}

	step := (kept.Head.Index+1-min(r.first, kept.Head.Index+1))/timelineMarks + 1
	for from := r.first; from <= kept.Head.Index; from += step {
		_, e, err := r.recordsBefore(min(from+step, kept.Head.Index+1), from)
		if err != nil {
			return timeline, err
		}
		if e.Kind.HasRecords() {
			mark := storagerpc.Mark{From: e.Stamp, Bytes: kept.Taken.Less(e.Before).Bytes}
			timeline.Marks = append(timeline.Marks, mark)
		}
	}
	return timeline, nil
}

// CutAt finds where a log begins once its records through a stamp are gone.
func (s *Store) CutAt(kept replica.Retained, through order.Stamp) (entry.Cut, error) {
	r := s.readerOf(kept, storagerpc.Scan{Index: kept.Head.Index, After: order.EndOf(through)})
	defer r.close()
	next, err := r.seek()
	if err != nil || next > kept.Head.Index {
		return entry.Cut{Through: through, Index: kept.Applied, Gone: kept.Taken}, err
	}
	e, err := r.read(next)
	return entry.Cut{Through: through, Index: next - 1, Gone: e.Before, Next: e.Stamp}, err
}

package feeds

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// portionBytes is how much a read of so many ranges asks of each at a time. One with a
// limit will use all that it asks for, and so takes more at once.
func portionBytes(ranges int, limited bool) int {
	share := max(8<<20/ranges, 64<<10)
	if limited {
		return share
	}
	return min(share, 1<<20)
}

// ReadAheadBytes is what a Read without a Limit holds: three Portions of each range.
func (h Horizon) ReadAheadBytes() int {
	ranges := len(h.layout.open)
	return 3 * ranges * portionBytes(ranges, false)
}

// rangeScan reads one range from whichever replica can serve it, ahead of its caller.
type rangeScan struct {
	router *Router
	rng    catalog.Range
	// scan is what remains to be asked for. While ahead is set, it belongs to the goroutine that fills that.
	scan  storagerpc.Scan
	ahead chan fetched
	ready []batch.Stamped
	done  bool
}

type fetched struct {
	batches []batch.Stamped
	done    bool
	err     error
}

// next gives the batches in order, and then an empty one.
func (s *rangeScan) next(ctx context.Context) (records batch.Stamped, err error) {
	for len(s.ready) == 0 {
		if s.done {
			return records, nil
		}
		var got fetched
		if s.ahead == nil {
			got = s.fetch(ctx)
		} else {
			select {
			case got = <-s.ahead:
			case <-ctx.Done():
				got.err = ctx.Err()
			}
		}
		if got.err != nil {
			return records, got.err
		}
		s.ready = got.batches
		s.done = got.done
		if !s.done && s.ahead == nil {
			s.prefetch(ctx)
		}
	}
	records, s.ready = s.ready[0], s.ready[1:]
	return records, nil
}

// serve answers the whole scan from one batch, with no call.
func (s *rangeScan) serve(records batch.Stamped) {
	s.done = true
	if s.scan.Outline {
		records = records.Outline()
	}
	lo, hi := s.scan.Wanted(records)
	keep := func(run batch.Stamped) error {
		s.ready = append(s.ready, run)
		return nil
	}
	_ = s.scan.Pick(records, lo, hi, keep) // which fails only if keep does
}

// prefetch has the next two Portions fetched meanwhile, until ctx ends.
func (s *rangeScan) prefetch(ctx context.Context) {
	s.ahead = make(chan fetched, 1)
	go func() {
		for more := true; more; {
			got := s.fetch(ctx)
			select {
			case s.ahead <- got:
				more = !got.done && got.err == nil
			case <-ctx.Done():
				return
			}
		}
	}()
}

// fetch reads the next Portion. It keeps the batches that came before a failure, and leaves the rest to the next.
func (s *rangeScan) fetch(ctx context.Context) (result fetched) {
	search := nodeSearch{router: s.router, rng: s.rng, store: s.router.owner(s.rng)}
	result.err = search.run(ctx, func(addr string) error {
		got, err := s.scan.Call(ctx, s.router.scans, addr)
		if err != nil && len(got.Batches) == 0 {
			return err
		}
		satisfied := s.advance(got)
		exhausted := err == nil && got.Next == 0
		result = fetched{batches: got.Batches, done: satisfied || exhausted}
		return nil
	})
	return result
}

// advance takes a Portion off the scan, and reports whether that has reached its Limit.
func (s *rangeScan) advance(got storagerpc.Portion) (satisfied bool) {
	s.scan.From = got.Next
	for _, records := range got.Batches {
		s.scan.After = records.End()
		if s.scan.Limit > 0 && !s.scan.Tail {
			s.scan.Limit -= records.Len()
			if s.scan.Limit <= 0 {
				return true
			}
		}
	}
	return false
}

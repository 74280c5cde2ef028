package feedio

import (
	"context"
	"iter"
	"time"

	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// Query selects records below a Horizon.
type Query struct {
	After order.Position
	// Limit, if above zero, is how many records the caller wants. It spares each
	// range sending more, so it is the caller who must stop at that many.
	Limit int
	// Tail asks for the last Limit records. More may come before them.
	Tail bool
}

// Read yields a Feed's records in order, a batch at a time. It carries on from
// another replica when one fails, and stops after yielding an error.
func (r *Router) Read(ctx context.Context, h Horizon, q Query) iter.Seq2[batch.Stamped, error] {
	return func(yield func(batch.Stamped, error) bool) {
		var scans []*rangeScan
		for i, rng := range h.ranges {
			if h.reaches(h.heads[i], q.After) {
				scans = append(scans, &rangeScan{router: r, rng: rng, scan: rpc.Scan{
					Range: rng.ID, Index: h.heads[i].Index, After: q.After, Through: h.Through, Limit: q.Limit, Tail: q.Tail,
				}})
			}
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		sources := make([]source, len(scans))
		for i, scan := range scans {
			defer scan.close()
			sources[i] = func() (batch.Stamped, error) { return scan.next(ctx) }
		}
		merge(sources)(yield)
	}
}

// rangeScan reads one range from whichever replica can serve it.
type rangeScan struct {
	router  *Router
	rng     catalog.Range
	scan    rpc.Scan
	scanner *rpc.Scanner
}

func (s *rangeScan) next(ctx context.Context) (batch.Stamped, error) {
	hunt := hunt{router: s.router, rng: s.rng, store: s.router.owner(s.rng), began: time.Now()}
	for {
		records, err := s.nextFrom(ctx, hunt.store)
		if err == nil {
			if records.Len() > 0 {
				s.scan.After = records.End()
			}
			return records, nil
		}
		s.close()
		if err := hunt.moveOn(ctx, err); err != nil {
			return records, err
		}
	}
}

func (s *rangeScan) nextFrom(ctx context.Context, store catalog.StoreID) (records batch.Stamped, err error) {
	if s.scanner == nil {
		if s.scanner, err = rpc.OpenScan(ctx, s.router.scans, s.router.addr(store), s.scan); err != nil {
			return records, err
		}
	}
	return s.scanner.Next()
}

func (s *rangeScan) close() {
	if s.scanner != nil {
		_ = s.scanner.Close()
		s.scanner = nil
	}
}

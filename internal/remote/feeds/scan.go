package feeds

import (
	"cmp"
	"context"
	"errors"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// portionBytes is how much a read of so many ranges asks of one at a time, when it has had so much of that one. A read
// with a limit will use all that it asks for. One without may stop early, so it asks for more only as it goes on:
// each Portion costs a round trip, in which the cores of a small machine stand idle.
func portionBytes(ranges int, limited bool, had int) int {
	share := max(8<<20/ranges, 64<<10)
	if limited {
		return share
	}
	return min(share, max(had/4, 1<<20), 4<<20)
}

const (
	// leastRoom is what a Portion must have. It gets more while there is memory to spare.
	leastRoom = 64 << 10
	// A Portion runs past its Bytes by part of an entry, for which it has minSlack, or up to maxSlack once it has met
	// larger ones.
	minSlack = 1<<20 + leastRoom
	maxSlack = 5 << 20
)

// rangeScan reads one range from whichever replica can serve it, ahead of its caller. It makes room for each Portion
// before it asks for it.
type rangeScan struct {
	router *Router
	rng    catalog.Range
	lease  *memory.Lease
	// ranges is how many the read covers.
	ranges int

	// While ahead is set, these belong to the goroutine that fills that. scan is what remains to be asked for, needs
	// the room that its next batch is known to take, largest the most that any has, and had the bytes of all so far.
	scan                storagerpc.Scan
	needs, largest, had int
	ahead               chan fetched

	// ready is what is left of the current Portion, and held is its memory.
	ready []batch.Stamped
	held  *memory.Lease
	done  bool
}

// fetched is one Portion. It has no batches if err is set, or if there was no room to read ahead.
type fetched struct {
	batches []batch.Stamped
	held    *memory.Lease
	done    bool
	err     error
}

func (f fetched) hasSequel() bool { return len(f.batches) > 0 && !f.done }

// next gives the batches in order, and then an empty one. Ahead of a batch that is larger than the room at hand it
// gives an rpc.RoomError, and waits for that much only if it is called again.
func (s *rangeScan) next(ctx context.Context) (records batch.Stamped, err error) {
	for len(s.ready) == 0 {
		s.ready = nil // so that the Portion can be collected
		s.held.Release()
		if s.done {
			return records, nil
		}
		got := s.receive(ctx)
		if got.err != nil {
			return records, got.err
		}
		s.ready, s.held, s.done = got.batches, got.held, got.done
		if got.hasSequel() && s.ahead == nil {
			s.prefetch(ctx)
		}
	}
	records, s.ready = s.ready[0], s.ready[1:]
	return records, nil
}

// receive gives the Portion that has been read ahead, or else reads one now.
func (s *rangeScan) receive(ctx context.Context) fetched {
	if s.ahead == nil {
		held := s.lease.Part()
		room := max(s.needs, leastRoom)
		if err := held.Take(ctx, room); err != nil {
			return fetched{err: err}
		}
		return s.fetch(ctx, held, room+held.TakeSpare(max(s.fullRoom()-room, 0)))
	}
	select {
	case got := <-s.ahead:
		if !got.hasSequel() {
			s.ahead = nil
		}
		return got
	case <-ctx.Done():
		return fetched{err: ctx.Err()}
	}
}

// fullRoom is as much as a Portion can use.
func (s *rangeScan) fullRoom() int { return s.scan.Bytes + min(max(s.largest, minSlack), maxSlack) }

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

// prefetch has the next two Portions fetched meanwhile, until ctx ends or there is no memory to spare.
func (s *rangeScan) prefetch(ctx context.Context) {
	ahead := make(chan fetched, 1)
	s.ahead = ahead
	go func() {
		for more := true; more; {
			var got fetched
			held := s.lease.Part()
			if room := held.TakeSpare(s.fullRoom()); room >= leastRoom {
				got = s.fetch(ctx, held, room)
			} else {
				held.Release()
			}
			select {
			case ahead <- got:
				more = got.hasSequel()
			case <-ctx.Done():
				return
			}
		}
	}()
}

// fetch reads the next Portion into room that is held for it, and gives back what is left over. It keeps the batches
// that came before a failure, and leaves the rest to the next.
func (s *rangeScan) fetch(ctx context.Context, held *memory.Lease, room int) (result fetched) {
	scan := s.scan
	if held != nil {
		scan.Room = room
		scan.For = held.Owner()
		scan.Bytes = min(scan.Bytes, max(room-minSlack, room/2))
	}
	err := s.router.searchReplicas(s.rng).run(ctx, func(addr string) error {
		got, err := scan.Call(ctx, s.router.scans, addr)
		tooLarge, outOfRoom := errors.AsType[*rpc.RoomError](err)
		if outOfRoom {
			s.largest = max(s.largest, tooLarge.Bytes)
		}
		switch {
		case err == nil || len(got.Batches) > 0:
			s.needs = 0
			satisfied := s.advance(got)
			exhausted := err == nil && got.Next == 0
			result = fetched{batches: got.Batches, held: held, done: satisfied || exhausted}
		case outOfRoom:
			s.needs = tooLarge.Bytes
			result.err = tooLarge
		default:
			return err
		}
		return nil
	})
	result.err = cmp.Or(err, result.err)
	used := 0
	for _, records := range result.batches {
		used += storagerpc.RoomFor(records)
	}
	held.Shrink(used)
	return result
}

// advance takes a Portion off the scan, and reports whether that has reached its Limit.
func (s *rangeScan) advance(got storagerpc.Portion) (satisfied bool) {
	s.scan.From = got.Next
	for _, records := range got.Batches {
		s.scan.After = records.End()
		s.had += len(records.Bytes())
		if s.scan.Limit > 0 && !s.scan.Tail {
			s.scan.Limit -= records.Len()
			if s.scan.Limit <= 0 {
				return true
			}
		}
	}
	s.scan.Bytes = portionBytes(s.ranges, s.scan.Limit > 0, s.had)
	return false
}

package logstore

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// A request id goes when its record expires, or when no replica on this store has a use for it. Finding
// those takes a walk over all of a Feed's, which is done beside the committer. That only deletes, a few at a time.

// rowsPerTask are deleted between two commits of appends.
const rowsPerTask = 512

// markDeparture asks for a sweep of the ids that a removed replica may leave behind.
func markDeparture(feed uuid.UUID, log replica.LogID) kv.Op {
	return kv.Put(keyOf(departedRow, feed), log[:])
}

// requestWatch notes what is committed while a sweep decides from what it read earlier. It belongs to the committer.
type requestWatch struct {
	// rewritten holds the ids of feed that were stored since its present page was begun. An expired id may be
	// taken anew, and a replica that comes back brings its ids again.
	feed      uuid.UUID
	rewritten map[uuid.UUID]bool
	// redescribed holds the Feeds that may have gained a replica since the sweep began.
	redescribed map[uuid.UUID]bool
}

func (w *requestWatch) noteRequest(feed, id uuid.UUID) {
	if w != nil && w.feed == feed {
		w.rewritten[id] = true
	}
}

func (w *requestWatch) noteReplica(feed uuid.UUID) {
	if w != nil {
		w.redescribed[feed] = true
	}
}

// requestSweep is one pass over the Feeds that are marked for it.
type requestSweep struct {
	*Store
	onCommitter Committer
	watch       *requestWatch
}

func (s *Store) sweepRequests(ctx context.Context, onCommitter Committer) error {
	if err := s.markEarlierDepartures(ctx, onCommitter); err != nil {
		return err
	}
	expiries, expiriesErr := s.marks(expiredRow)
	departures, err := s.marks(departedRow)
	if err := errors.Join(expiriesErr, err); err != nil || len(expiries)+len(departures) == 0 {
		return err
	}
	sweep := requestSweep{s, onCommitter, &requestWatch{redescribed: map[uuid.UUID]bool{}}}
	sweep.setWatch(sweep.watch)
	defer sweep.setWatch(nil)
	return errors.Join(sweep.expired(ctx, expiries), sweep.departed(ctx, departures))
}

func (s requestSweep) setWatch(watch *requestWatch) {
	s.onCommitter(func() error {
		s.txn.watch = watch
		return nil
	})
}

func (s requestSweep) expired(ctx context.Context, marks []mark) error {
	for _, m := range marks {
		through := order.Stamp(lastNumber(m.value))
		isExpired := func(request dedup.Request) bool { return request.Position.Stamp <= through }
		if err := s.deleteWhere(ctx, feedOf(m), isExpired, func() bool { return true }); err != nil {
			return err
		}
	}
	s.finish(func() []mark { return marks })
	return nil
}

// departed leaves the mark of a Feed whose replicas change meanwhile, so the next sweep starts it afresh.
func (s requestSweep) departed(ctx context.Context, marks []mark) error {
	if len(marks) == 0 {
		return nil
	}
	replicas, err := s.descriptorsByFeed()
	if err != nil {
		return err
	}
	for _, m := range marks {
		feed := feedOf(m)
		needed := neededThrough(replicas[feed])
		if slices.Min(needed[:]) == math.MaxInt64 {
			continue
		}
		isOrphan := func(request dedup.Request) bool { return request.Position.Stamp > needed[request.Position.Window] }
		if err := s.deleteWhere(ctx, feed, isOrphan, func() bool { return !s.watch.redescribed[feed] }); err != nil {
			return err
		}
	}
	s.finish(func() []mark {
		return slices.DeleteFunc(marks, func(m mark) bool { return s.watch.redescribed[feedOf(m)] })
	})
	return nil
}

// neededThrough gives, for each key window, the stamp through which a Feed's replicas need its ids. A range that
// has ended needs those up to its end, which its successors here may have yet to inherit.
func neededThrough(replicas []replica.Descriptor) (needed [order.Windows]order.Stamp) {
	for _, d := range replicas {
		through := order.Stamp(math.MaxInt64)
		if d.Range.End != nil {
			through = d.Range.End.Last
		}
		for w := int(d.Range.Span.First); !d.Gone && w <= int(d.Range.Span.Last); w++ {
			needed[w] = max(needed[w], through)
		}
	}
	return needed
}

// deleteWhere deletes a Feed's unwanted ids, for as long as stillValid, which is asked on the committer.
func (s requestSweep) deleteWhere(
	ctx context.Context, feed uuid.UUID, unwanted func(dedup.Request) bool, stillValid func() bool,
) error {
	for after, goOn := uuid.Nil, true; goOn; {
		// Whatever was stored before this task is seen by the walk, and whatever comes after it by the watch.
		s.onCommitter(func() error {
			s.watch.feed = feed
			s.watch.rewritten = map[uuid.UUID]bool{}
			return nil
		})
		page, err := s.Requests(feed, after, unwanted)
		if err := errors.Join(err, ctx.Err()); err != nil || len(page) == 0 {
			return err
		}
		for chunk := range slices.Chunk(page, rowsPerTask) {
			s.onCommitter(func() error {
				goOn = stillValid()
				if !goOn {
					return nil
				}
				return s.delete(feed, chunk)
			})
		}
		after = page[len(page)-1].ID
	}
	return ctx.Err()
}

func (s requestSweep) delete(feed uuid.UUID, requests []dedup.Request) error {
	for _, request := range requests {
		if !s.watch.rewritten[request.ID] {
			s.txn.add(kv.Delete(requestKey(feed, request.ID)))
		}
	}
	return s.txn.finish()
}

// finish deletes the marks that done, which is called on the committer, gives.
func (s requestSweep) finish(done func() []mark) {
	s.onCommitter(func() error {
		s.txn.add(s.unmark(done()...)...)
		return s.txn.finish()
	})
}

func feedOf(m mark) uuid.UUID { return uuid.UUID(m.key[1:]) }

func (s *Store) descriptorsByFeed() (map[uuid.UUID][]replica.Descriptor, error) {
	byFeed := map[uuid.UUID][]replica.Descriptor{}
	err := s.db.Walk([]byte{descriptorRow}, func(_, row []byte) error {
		var d replica.Descriptor
		err := json.Unmarshal(row, &d)
		byFeed[d.Range.Parent] = append(byFeed[d.Range.Parent], d)
		return err
	})
	return byFeed, err
}

// markEarlierDepartures marks, once in a store's life, the replicas that the first release removed without a mark.
func (s *Store) markEarlierDepartures(ctx context.Context, onCommitter Committer) error {
	done, err := s.db.Find([]byte{departuresMarkedRow})
	if done != nil || err != nil {
		return err
	}
	replicas, err := s.descriptorsByFeed()
	if err != nil {
		return err
	}
	var marks []kv.Op
	for feed, descriptors := range replicas {
		if gone := slices.IndexFunc(descriptors, func(d replica.Descriptor) bool { return d.Gone }); gone >= 0 {
			marks = append(marks, markDeparture(feed, descriptors[gone].Log()))
		}
	}
	marks = append(marks, kv.Put([]byte{departuresMarkedRow}, []byte{1}))
	for chunk := range slices.Chunk(marks, rowsPerTask) {
		if ctx.Err() == nil {
			onCommitter(func() error { return s.db.Commit(chunk) })
		}
	}
	return ctx.Err()
}

package logstore

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
)

// Request ids are kept by Feed and not by range, so a range's successors on this
// store have its ids without a copy.

// requestsPerPage are sent to a new replica at a time.
const requestsPerPage = 16384

func requestKey(feed, id uuid.UUID) []byte { return keyOf(requestRow, feed).UUID(id) }

func putRequest(feed uuid.UUID, request dedup.Request) disk.Op {
	row := make(wire.Encoder, 0, 21).U64(request.Fingerprint).U64(uint64(request.Position.Stamp)).U8(uint8(request.Position.Window))
	return disk.Put(requestKey(feed, request.ID), row)
}

func parseRequest(id uuid.UUID, row []byte) (dedup.Request, error) {
	d := wire.Decode(row)
	request := dedup.Request{ID: id, Fingerprint: d.U64(), Position: order.Position{Stamp: order.Stamp(d.U64()), Window: order.Window(d.U8())}}
	return request, d.Finish()
}

// Request looks up a request id that a Feed has taken.
func (s *Store) Request(feed, id uuid.UUID) (dedup.Request, bool, error) {
	row, err := s.db.Find(requestKey(feed, id))
	if row == nil {
		return dedup.Request{}, false, err
	}
	request, err := parseRequest(id, row)
	return request, true, err
}

// Requests returns the next page of a Feed's request ids that pass a test.
func (s *Store) Requests(feed, after uuid.UUID, keep func(dedup.Request) bool) (page []dedup.Request, err error) {
	err = s.db.WalkFrom(keyOf(requestRow, feed), append(requestKey(feed, after), 0), func(key, row []byte) error {
		request, err := parseRequest(uuid.UUID(key[len(key)-len(after):]), row)
		if err == nil && keep(request) {
			if page = append(page, request); len(page) == requestsPerPage {
				return errEnough
			}
		}
		return err
	})
	return page, unlessEnough(err)
}

// MendRequests stores request ids that the log has and the index has lost.
func (s *Store) MendRequests(feed uuid.UUID, requests []dedup.Request) error {
	for _, request := range requests {
		s.txn.add(putRequest(feed, request))
	}
	return s.txn.finish()
}

// sweepRequests forgets the ids of expired records. Finding them takes a walk over all of a Feed's.
func (s *Store) sweepRequests(ctx context.Context, onCommitter Committer) error {
	marks, err := s.marks(expiredRow)
	for _, m := range marks {
		if err == nil {
			err = s.forgetRequests(ctx, uuid.UUID(m.key[1:]), order.Stamp(lastNumber(m.value)), onCommitter)
		}
	}
	if err == nil && len(marks) > 0 {
		onCommitter(func() error { return s.db.Commit(s.unmark(marks...)) })
	}
	return err
}

func (s *Store) forgetRequests(ctx context.Context, feed uuid.UUID, through order.Stamp, onCommitter Committer) error {
	expired := func(request dedup.Request) bool { return request.Position.Stamp <= through }
	for after := uuid.Nil; ; {
		page, err := s.Requests(feed, after, expired)
		if err = errors.Join(err, ctx.Err()); err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].ID
		onCommitter(func() error {
			for _, old := range page {
				// Another owner may have forgotten the id first, and taken it anew.
				if now, found, _ := s.Request(feed, old.ID); found && expired(now) {
					s.txn.add(disk.Delete(requestKey(feed, old.ID)))
				}
			}
			return s.txn.finish()
		})
	}
}

package logstore

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
)

// Request ids are kept by Feed and not by range, so a range's successors on this
// store have its ids without a copy.

// requestsPerPage are sent to a new replica, or swept, at a time. Appends wait while a page is stored.
const requestsPerPage = 2048

func (t *txn) putRequest(feed uuid.UUID, request dedup.Request) {
	t.watch.noteRequest(feed, request.ID)
	t.add(kv.Put(requestKey(feed, request.ID), encodeRequest(request)))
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
		if err != nil || !keep(request) {
			return err
		}
		page = append(page, request)
		if len(page) == requestsPerPage {
			return errStopWalk
		}
		return nil
	})
	return page, ignoreStopWalk(err)
}

// RepairRequests stores request ids that the log has and the index has lost.
func (s *Store) RepairRequests(feed uuid.UUID, requests []dedup.Request) error {
	for _, request := range requests {
		s.txn.putRequest(feed, request)
	}
	return s.txn.finish()
}

package logstore

import (
	"encoding/binary"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk/disktest"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// idStore is a Store with one Feed, whose request number n has stamp n.
type idStore struct {
	*Store
	t    *testing.T
	feed uuid.UUID
}

func newIDStore(t *testing.T) idStore {
	s, err := Open(disktest.New(), true)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return idStore{s, t, uuid.UUID{0xfe}}
}

func numberedRequest(n int, window order.Window) dedup.Request {
	request := dedup.Request{Position: order.Position{Stamp: order.Stamp(n), Window: window}}
	binary.BigEndian.PutUint64(request.ID[:], uint64(n))
	return request
}

func (s idStore) write(w replica.Write) {
	w.Feed = s.feed
	require.NoError(s.t, s.Commit([]replica.Write{w}))
}

func (s idStore) take(requests ...dedup.Request) { s.write(replica.Write{Requests: requests}) }

// describe stores the replica of a range, which is known by its span.
func (s idStore) describe(span order.Span, end *catalog.RangeEnd, gone bool) {
	id := uuid.UUID{1, byte(span.First), byte(span.Last)}
	row := catalog.Range{Meta: catalog.Meta{ID: id, Parent: s.feed}, Span: span, End: end}
	d := replica.Descriptor{Range: row, ID: 1, Gone: gone}
	s.write(replica.Write{Range: id, Log: d.Log(), Descriptor: &d})
}

// sweep calls between ahead of each task, as if other commits came first.
func (s idStore) sweep(between func()) {
	require.NoError(s.t, s.sweepRequests(s.t.Context(), func(task func() error) {
		between()
		require.NoError(s.t, task())
	}))
}

func (s idStore) stamps() (stamps []int) {
	require.NoError(s.t, s.db.Walk(keyOf(requestRow, s.feed), func(_, row []byte) error {
		request, err := parseRequest(uuid.Nil, row)
		stamps = append(stamps, int(request.Position.Stamp))
		return err
	}))
	return stamps
}

func (s idStore) takeMany(count int) (requests []dedup.Request) {
	for n := 1; n <= count; n++ {
		requests = append(requests, numberedRequest(n, 0))
	}
	s.take(requests...)
	return requests
}

func TestExpiredRequestIDsGoAFewAtATimeAndOneTakenAnewStays(t *testing.T) {
	const count = requestsPerPage + 100
	s := newIDStore(t)
	s.takeMany(count)
	s.write(replica.Write{Cut: &entry.Cut{Through: count - 1}})

	left := count
	s.sweep(func() {
		now := len(s.stamps())
		require.LessOrEqual(t, left-now, 512, "appends wait for each task")
		if left == count && now < count { // the first page has been read, and is partly deleted
			anew := numberedRequest(requestsPerPage, 0)
			anew.Position.Stamp = count + 1
			s.take(anew)
		}
		left = now
	})
	require.Equal(t, []int{count + 1, count}, s.stamps())
}

func TestRequestIDsGoWithTheLastReplicaThatNeedsThem(t *testing.T) {
	s := newIDStore(t)
	lower, upper := order.AllWindows().Cut(128)
	s.describe(order.AllWindows(), &catalog.RangeEnd{Last: 2}, false)
	s.describe(lower, nil, false)
	s.describe(upper, nil, false)
	s.take(numberedRequest(1, 127), numberedRequest(2, 128), numberedRequest(3, 127), numberedRequest(4, 128))
	leftAfter := func(span order.Span) []int {
		s.describe(span, nil, true)
		s.sweep(func() {})
		return s.stamps()
	}
	s.sweep(func() {})
	require.Equal(t, []int{1, 2, 3}, leftAfter(upper))
	require.Equal(t, []int{1, 3}, leftAfter(order.AllWindows()))
	require.Empty(t, leftAfter(lower))
	marks, err := s.marks(departedRow)
	require.NoError(t, err)
	require.Empty(t, marks)
}

func TestAReplicaThatComesBackDuringASweepKeepsItsRequestIDs(t *testing.T) {
	const count = requestsPerPage + 100
	for comesAt := range 12 {
		s := newIDStore(t)
		requests := s.takeMany(count)
		s.describe(order.AllWindows(), nil, true)
		tasks := 0
		between := func() {
			if tasks == comesAt {
				s.describe(order.AllWindows(), nil, false)
				s.take(requests...)
			}
			tasks++
		}
		s.sweep(between)
		s.sweep(between)
		require.Greater(t, tasks, comesAt)
		require.Equal(t, count, len(s.stamps()), "it came back ahead of task %d", comesAt)
	}
}

func TestRequestIDsThatTheFirstReleaseLeftBehindGo(t *testing.T) {
	s := newIDStore(t)
	s.takeMany(3)
	s.describe(order.AllWindows(), nil, true)
	require.NoError(t, s.db.Commit([]kv.Op{kv.Delete(keyOf(departedRow, s.feed))}))
	s.sweep(func() {})
	require.Empty(t, s.stamps())
}

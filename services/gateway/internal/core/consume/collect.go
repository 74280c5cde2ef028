package consume

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
)

// namedPageBytes ends the page of a Reader or a member, once it has a record.
const namedPageBytes = 16 << 20

func newPage(feed catalog.Feed, limit int, lease *admit.Lease) *Page {
	return &Page{Source: feed.Source(), feed: feed, limit: limit, lease: lease}
}

// end is the position of the page's last record.
func (p *Page) end() order.Position { return p.batches[len(p.batches)-1].End() }

// anchored is the position for a read that must fail if records expire under it. A read from the
// zero position would go on from the earliest that is kept, and its consumer would hear of no gap.
func anchored(after order.Position) order.Position { return order.Later(after, order.EndOf(1)) }

// verdict is what becomes of one record of a read.
type verdict uint8

const (
	pass verdict = iota
	take
	// stop ends the read before the record.
	stop
)

// collect adds to a page the records that judge takes, and reports whether it judged
// all that there are. A failure after the first record only makes the page shorter.
func (s Service) collect(ctx context.Context, h feeds.Horizon, q feeds.Query, page *Page, judge func(records batch.Stamped, i int) verdict) (all bool, err error) {
	if !h.HasAfter(q.After) {
		return true, nil
	}
	buffers := s.Budget.Lease()
	defer buffers.Release()
	if err := buffers.Await(ctx, readBytes); err != nil {
		return false, err
	}
	room, bytes := page.limit-page.count, page.bytes
	for records, err := range s.Router.Read(ctx, h, q) {
		cut := false
		if err == nil {
			err = records.Runs(func(i int) bool {
				if cut = cut || room == 0 || bytes >= namedPageBytes; cut {
					return false
				}
				v := judge(records, i)
				if cut = v == stop; v == take {
					room, bytes = room-1, bytes+len(records.Body(i))
				}
				return v == take
			}, page.addRun)
		}
		if err != nil && page.count == 0 {
			return false, err
		}
		if err != nil || cut || room == 0 {
			return err == nil && !cut && !h.HasAfter(records.End()), nil
		}
	}
	return true, nil
}

// digest tells a request that is sent again from another with its id.
func digest[Request any](op storagerpc.Op, request Request) uint64 {
	text, _ := json.Marshal(request) // plain data always encodes
	return xxhash.Sum64(append(text, op...)) | 1
}

// checkFetchBounds gives the limit of a page, which is clamped, and the time to wait for one.
func checkFetchBounds(limit *int64, byDefault, most int, waitMillis int64) (int, time.Duration, error) {
	if waitMillis < 0 || limit != nil && *limit < 0 {
		return 0, 0, api.Errorf(api.InvalidRequest, "limit and wait_ms cannot be negative").WithRemedy("leave them out for the defaults")
	}
	if limit != nil {
		byDefault = int(min(max(*limit, 1), int64(most)))
	}
	return byDefault, time.Duration(min(waitMillis, api.MaxWaitMillis)) * time.Millisecond, nil
}

// alarm is why a long poll woke.
type alarm uint8

const (
	// timeUp means that the poll is over.
	timeUp alarm = iota
	// newRecords means that a Horizon has moved, and nothing else has.
	newRecords
	// lookAgain means that anything may have changed.
	lookAgain
)

// vigil is what a long poll sleeps on. Each part is woken by a commit or a timer.
type vigil struct {
	resource uuid.UUID
	version  uint64
	// horizons are by Feed. The one that has news is replaced.
	horizons map[uuid.UUID]feeds.Horizon
	// until ends the poll. wake, if it is earlier and not zero, only interrupts it.
	until, wake time.Time
	// catalog may be nil.
	catalog <-chan struct{}
}

func (s Service) sleep(ctx context.Context, v vigil) (alarm, error) {
	timed, at := timeUp, v.until
	if !time.Now().Before(v.until) {
		return timeUp, nil
	}
	if !v.wake.IsZero() && v.wake.Before(at) {
		timed, at = lookAgain, v.wake
	}
	type news struct {
		feed    uuid.UUID
		horizon feeds.Horizon
		err     error
	}
	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	heard := make(chan news, len(v.horizons)+1)
	go func() {
		s.Router.AwaitProgress(watching, v.resource, v.version)
		heard <- news{}
	}()
	for feed, h := range v.horizons {
		go func() {
			next, err := s.Router.Await(watching, h)
			heard <- news{feed, next, err}
		}()
	}
	select {
	case first := <-heard:
		if first.feed == uuid.Nil || first.err != nil {
			return lookAgain, ctx.Err()
		}
		v.horizons[first.feed] = first.horizon
		return newRecords, nil
	case <-v.catalog:
		return lookAgain, nil
	case <-time.After(time.Until(at)):
		return timed, nil
	case <-s.Stopping.Done():
		return timeUp, nil
	}
}

// maxParallel bounds the calls to storage that one request makes at once.
const maxParallel = 16

// inParallel calls do with each index below n, and returns when all are done.
func inParallel(n int, do func(i int)) {
	if n == 1 {
		do(0)
		return
	}
	var working sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for i := range n {
		slots <- struct{}{}
		working.Go(func() {
			defer func() { <-slots }()
			do(i)
		})
	}
	working.Wait()
}

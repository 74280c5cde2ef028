package consume

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
)

// maxConsumerPageBytes ends the page of a Reader or a member, once it has a record.
const maxConsumerPageBytes = 16 << 20

// anchored is the position for a read that must fail if records expire under it. A read from the
// zero position would go on from the earliest that is kept, and its consumer would hear of no gap.
func anchored(after order.Position) order.Position { return order.Later(after, order.EndOf(1)) }

// decision is what becomes of one record of a read.
type decision uint8

const (
	skip decision = iota
	take
	// stop ends the read before the record.
	stop
)

// collect adds to a page the records that decide takes, and reports whether it saw
// all that there are. A failure after the first record only makes the page shorter.
func (s Service) collect(
	ctx context.Context, h feeds.Horizon, q feeds.Query, page *Page, decide func(records batch.Stamped, i int) decision,
) (sawAll bool, err error) {
	if !h.HasAfter(q.After) {
		return true, nil
	}
	room := page.limit - page.count
	size := page.bytes
	enoughBytes := s.Quotas.PageBytes(page.feed.ID, maxConsumerPageBytes)
	stopped := false
	takes := func(records batch.Stamped, i int) bool {
		stopped = stopped || room == 0 || size >= enoughBytes
		if stopped {
			return false
		}
		switch decide(records, i) {
		case take:
			room--
			size += len(records.Body(i))
			return true
		case stop:
			stopped = true
		case skip:
		}
		return false
	}
	add := func(run batch.Stamped) error { return page.addRun(ctx, run) }
	for records, err := range s.Router.Read(memory.With(ctx, page.lease), h, q) {
		if err == nil {
			err = records.Runs(func(i int) bool { return takes(records, i) }, add)
		}
		switch {
		case err != nil && page.count == 0:
			return false, err
		case err != nil || stopped:
			return false, nil
		case room == 0:
			return !h.HasAfter(records.End()), nil
		}
	}
	return true, nil
}

// outlined is one record of a read in outline.
func outlined(records batch.Stamped, i int) frontier.RecordRef {
	return frontier.RecordRef{Position: records.Position(i), Key: records.OutlinedHash(i)}
}

// countDemand counts a page in its Feed's demand, and against its quota.
func (s Service) countDemand(page *Page) {
	size := 0
	for _, records := range page.batches {
		size += len(records.Bytes())
	}
	s.Quotas.Charge(page.feed.ID, quota.Read, size)
	s.Demand.ReadFeed(page.feed.ID, page.count, size)
}

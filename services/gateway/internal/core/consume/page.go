package consume

import (
	"context"
	"errors"
	"iter"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Page is one page of a Feed, kept in its batches until it is written out.
type Page struct {
	// Source is what the records say that they came from.
	Source api.Source
	feed   catalog.Feed
	limit  int
	// tail keeps the last records instead of the first.
	tail bool
	// since, if set, is the earliest event time to keep.
	since *api.Nanos
	lease *memory.Lease

	batches       []batch.Stamped
	count         int
	bytes, leased int
	// largest is the size of the largest record, if that is more than a front door's buffer.
	largest int
	next    api.Cursor
	// reachedEnd says that the read went as far as the Feed does.
	reachedEnd bool
	feedSealed bool
}

func newPage(feed catalog.Feed, limit int, lease *memory.Lease) *Page {
	return &Page{Source: feed.Source(), feed: feed, limit: limit, lease: lease}
}

// Len is the number of records.
func (p *Page) Len() int { return p.count }

// Next resumes after the page. It is empty at the start of an empty Feed.
func (p *Page) Next() api.Cursor { return p.next }

// Sealed reports that no record will ever follow the page.
func (p *Page) Sealed() bool {
	hasLastRecord := p.next != "" && p.next == p.feed.Last
	return p.feedSealed && (p.reachedEnd || hasLastRecord)
}

// Records yields the page's records in order.
func (p *Page) Records() iter.Seq[api.Record] {
	return func(yield func(api.Record) bool) {
		for _, records := range p.batches {
			for record := range records.Records(api.Source{FeedID: p.feed.ID}) {
				record.Source = p.Source
				if !yield(record) {
					return
				}
			}
		}
	}
}

// end is the position of the page's last record.
func (p *Page) end() order.Position { return p.batches[len(p.batches)-1].End() }

func (p *Page) full() bool { return !p.tail && p.count == p.limit }

var errPageBytes = errors.New("the page has reached its limit of bytes")

// add takes a batch's wanted records, in runs.
func (p *Page) add(ctx context.Context, records batch.Stamped) error {
	for from := 0; from < records.Len() && !p.full(); {
		to := from
		for to < records.Len() && p.isLateEnough(records, to) && p.hasRoomFor(to-from+1) {
			to++
		}
		if to > from {
			if err := p.addRun(ctx, records.Slice(from, to)); err != nil {
				return err
			}
		}
		from = to + 1
	}
	return nil
}

func (p *Page) isLateEnough(records batch.Stamped, i int) bool {
	return p.since == nil || records.EventTime(i) >= *p.since
}

// hasRoomFor is always true of a tail, which drops its oldest records instead.
func (p *Page) hasRoomFor(records int) bool { return p.tail || p.count+records <= p.limit }

func (p *Page) addRun(ctx context.Context, run batch.Stamped) error {
	size := p.bytes + framedSize(run)
	if !p.tail && p.count > 0 && size > api.MaxPageBytes {
		return errPageBytes
	}
	if err := p.reserve(ctx, size, run); err != nil {
		return err
	}
	p.batches = append(p.batches, run)
	p.count += run.Len()
	p.bytes = size
	p.next = run.End().Cursor(p.feed.ID)
	for p.count > p.limit || p.bytes > api.MaxPageBytes && len(p.batches) > 1 {
		p.dropOldest()
	}
	return nil
}

// encodeBytes is the buffer in which a front door encodes a page. It grows to hold the largest record in base64.
const encodeBytes = 256 << 10

// reserve makes room for the page to have size bytes with the run. Only a page that cannot end before it waits.
func (p *Page) reserve(ctx context.Context, size int, run batch.Stamped) (err error) {
	for i := 0; len(run.Bytes()) > encodeBytes && i < run.Len(); i++ {
		p.largest = max(p.largest, len(run.Body(i)))
	}
	more := size + encodeBytes + p.largest/3*4 - p.leased
	switch {
	case more <= 0:
		return nil
	case p.count == 0 || p.tail:
		err = p.lease.Take(ctx, more)
	case p.lease.Exceeds(more):
		err = errPageBytes
	default:
		err = p.lease.TryTake(more)
	}
	if err == nil {
		p.leased += more
	}
	return err
}

// dropOldest drops the first batch, or just so much of it that the page is within its limit of records.
func (p *Page) dropOldest() {
	oldest := p.batches[0]
	p.count -= oldest.Len()
	p.bytes -= framedSize(oldest)
	if room := p.limit - p.count; room > 0 && room < oldest.Len() {
		p.batches[0] = oldest.Slice(oldest.Len()-room, oldest.Len())
		p.count = p.limit
		p.bytes += framedSize(p.batches[0])
		return
	}
	p.batches[0] = batch.Stamped{} // so that its memory can be collected
	p.batches = p.batches[1:]
}

// framedSize is at least the size of the records as the protocol's frames.
func framedSize(records batch.Stamped) int {
	const perRecord = 128
	return len(records.Bytes()) + perRecord*records.Len()
}

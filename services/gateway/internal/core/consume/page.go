package consume

import (
	"errors"
	"iter"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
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
	lease *admit.Lease

	batches       []batch.Stamped
	count         int
	bytes, leased int
	next          api.Cursor
	// drained says that the read went as far as the Feed does, and ended that it is sealed.
	drained, ended bool
}

// Len is the number of records.
func (p *Page) Len() int { return p.count }

// Next resumes after the page. It is empty at the start of an empty Feed.
func (p *Page) Next() api.Cursor { return p.next }

// Sealed reports that no record will ever follow the page.
func (p *Page) Sealed() bool { return p.ended && (p.drained || p.next != "" && p.next == p.feed.Last) }

// Records yields the page's records in order.
func (p *Page) Records() iter.Seq[api.Record] {
	return func(yield func(api.Record) bool) {
		for _, records := range p.batches {
			for record := range records.Records(api.Source{FeedID: p.feed.ID}) {
				if record.Source = p.Source; !yield(record) {
					return
				}
			}
		}
	}
}

func (p *Page) full() bool { return !p.tail && p.count == p.limit }

var errPageBytes = errors.New("the page has reached its limit of bytes")

// add takes a batch's wanted records, in runs.
func (p *Page) add(records batch.Stamped) error {
	for from := 0; from < records.Len() && !p.full(); {
		to := from
		for to < records.Len() && (p.since == nil || records.EventTime(to) >= *p.since) && (p.tail || p.count+to-from < p.limit) {
			to++
		}
		if to > from {
			if err := p.addRun(records.Slice(from, to)); err != nil {
				return err
			}
		}
		from = to + 1
	}
	return nil
}

func (p *Page) addRun(run batch.Stamped) error {
	if !p.tail && p.count > 0 && p.bytes+weight(run) > api.MaxPageBytes {
		return errPageBytes
	}
	if more := p.bytes + weight(run) - p.leased; more > 0 {
		if err := p.lease.Take(more); err != nil {
			return err
		}
		p.leased += more
	}
	p.batches, p.count, p.bytes = append(p.batches, run), p.count+run.Len(), p.bytes+weight(run)
	p.next = run.End().Cursor(p.feed.ID)
	for p.count > p.limit || p.bytes > api.MaxPageBytes && len(p.batches) > 1 {
		p.dropOldest()
	}
	return nil
}

func (p *Page) dropOldest() {
	oldest := p.batches[0]
	p.count, p.bytes = p.count-oldest.Len(), p.bytes-weight(oldest)
	if room := p.limit - p.count; room > 0 && room < oldest.Len() {
		p.batches[0] = oldest.Slice(oldest.Len()-room, oldest.Len())
		p.count, p.bytes = p.limit, p.bytes+weight(p.batches[0])
		return
	}
	p.batches[0], p.batches = batch.Stamped{}, p.batches[1:]
}

// weight is at least the size of the records as the protocol's frames.
func weight(records batch.Stamped) int {
	const perRecord = 128
	return len(records.Bytes()) + perRecord*records.Len()
}

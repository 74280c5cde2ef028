package consume

import (
	"bytes"
	"cmp"
	"context"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const defaultSearchLimit = 64

// Lookup gathers a page of just the record that has the Cursor.
func (s Service) Lookup(ctx context.Context, feed string, cursor api.Cursor, lease *memory.Lease) (*Page, error) {
	at, err := s.locate(ctx, feed, cursor, 0)
	if err != nil {
		return nil, err
	}
	if at.after.Stamp <= at.horizon.Expired && at.horizon.Expired > 0 {
		return nil, storagerpc.Expired(at.feed.ID, at.horizon.Expired)
	}
	page := newPage(at.feed, 1, lease)
	query := feeds.Query{After: feeds.Past(at.after.Stamp - 1), Until: at.after.Stamp}
	_, err = s.collect(ctx, at.horizon, query, page, func(records batch.Stamped, i int) decision {
		if records.Position(i) != at.after {
			return skip
		}
		return take
	})
	if err == nil && page.count == 0 {
		err = api.Errorf(api.InvalidCursor, "no record of Feed %s has the Cursor %s", feed, cursor).
			WithRemedy("pass the Cursor of a record")
	}
	s.countDemand(page)
	return page, err
}

// Search gathers the records that pass the filters, from a bounded span of a Feed.
func (s Service) Search(ctx context.Context, request api.Search, lease *memory.Lease) (*Page, api.SearchInfo, error) {
	var info api.SearchInfo
	if err := checkSearch(request); err != nil {
		return nil, info, err
	}
	at, err := s.locate(ctx, request.Feed, request.After, 0)
	if err != nil {
		return nil, info, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	page := newPage(at.feed, int(min(cmp.Or(request.Limit, defaultSearchLimit), api.MaxSearchRecords)), lease)
	query := feeds.Query{After: at.after, Limit: api.MaxSearchScanned + 1}
	var lastScanned order.Position
	matched := 0
	info.Exhausted, err = s.collect(ctx, at.horizon, query, page, func(records batch.Stamped, i int) decision {
		if info.Scanned == api.MaxSearchScanned {
			return stop
		}
		info.Scanned++
		lastScanned = records.Position(i)
		if !matches(request, records.Record(i, page.Source)) {
			return skip
		}
		matched++
		return take
	})
	// A search that runs out of time is still an answer, if the next can go on from it.
	timedOutPartWay := ctx.Err() != nil && info.Scanned > 0 && (matched == 0 || page.count > 0)
	if err != nil && !timedOutPartWay {
		return nil, info, err
	}
	if matched > page.count && page.count > 0 {
		lastScanned = page.end() // a match did not fit, and must come next time
	}
	if !info.Exhausted {
		info.NextAfter = new(lastScanned.Cursor(at.feed.ID))
	}
	s.countDemand(page)
	return page, info, nil
}

func checkSearch(f api.Search) error {
	switch {
	case f.MetadataKey == "" && f.MetadataValue != nil:
		return api.Errorf(api.InvalidRequest, "metadata_value_base64 has no metadata_key").
			WithRemedy("name the entry that should have that value")
	case f.Key == nil && f.From == nil && f.To == nil && f.MetadataKey == "":
		return api.Errorf(api.InvalidRequest, "the search has no filter").
			WithRemedy("add key_base64, from_event_time_ns, to_event_time_ns or metadata_key")
	case f.From != nil && f.To != nil && *f.From > *f.To:
		return api.Errorf(api.InvalidRequest, "from_event_time_ns is after to_event_time_ns").WithRemedy("swap them")
	}
	return nil
}

func matches(f api.Search, r api.Record) bool {
	switch {
	case f.Key != nil && !bytes.Equal(f.Key, r.Key):
		return false
	case f.From != nil && r.EventTime < *f.From, f.To != nil && r.EventTime > *f.To:
		return false
	case f.MetadataKey == "":
		return true
	}
	value, present := r.Metadata[f.MetadataKey]
	return present && (f.MetadataValue == nil || bytes.Equal(f.MetadataValue, value))
}

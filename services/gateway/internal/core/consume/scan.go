package consume

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A statement, which a person may have typed, joins a query's pages until it has met one of these.
const (
	scanPatience = 5 * time.Second
	maxScanBytes = 1 << 20
)

// Scan answers SCAN FEED. Its memory is held by ctx's Lease.
func (s Service) Scan(ctx context.Context, state catalog.State, c api.ScanFeed) (api.Result, error) {
	feed, err := state.Feed(c.Feed)
	if err != nil {
		return api.Result{}, err
	}
	found, err := s.Bound(feed).joinPages(ctx, c.QueryRecords)
	message := fmt.Sprintf("%d records of Feed %s", len(found.Records), c.Feed)
	switch {
	case found.Done:
	case c.Reverse:
		message += "; more may follow THROUGH " + string(found.Next)
	default:
		message += "; more may follow AFTER " + string(found.Next)
	}
	return catalog.NewResult("SCAN FEED", found, "%s%s", message, catalog.InMessage(found.Warnings)), err
}

func (s Service) joinPages(ctx context.Context, query api.QueryRecords) (api.Matches, error) {
	found := api.Matches{Records: []api.Record{}}
	query.Limit = min(cmp.Or(query.Limit, defaultLimit), api.MaxPageRecords)
	for began, bytes := time.Now(), 0; ; {
		lease := memory.From(ctx).Part()
		page, info, err := s.Query(ctx, query, lease)
		if err != nil || page.Len() == 0 {
			lease.Release()
		}
		if err != nil && found.Next != "" {
			return found, nil // what there is so far is still a true page
		} else if err != nil {
			return found, err
		}
		info.Scanned += found.Scanned
		info.Warnings = api.JoinWarnings(found.Warnings, info.Warnings)
		found = api.Matches{Records: slices.AppendSeq(found.Records, page.Records()), MatchInfo: info}
		query.Limit -= int64(page.Len())
		bytes += page.bytes
		if info.Done || query.Limit == 0 || bytes >= maxScanBytes || time.Since(began) >= scanPatience {
			return found, nil
		}
		if query.Reverse {
			query.Through = info.Next
		} else {
			query.After = info.Next
		}
	}
}

package client

import (
	"cmp"
	"context"
	"iter"
	"net/http"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var queryRecordsRoute = route[api.QueryRecords, api.Matches]{
	method: http.MethodPost, path: api.RouteRecordQuery,
	waitMillis: func(r api.QueryRecords) int64 { return r.WaitMillis }, patient: true,
}

// QueryRecords returns one page of the records that match. Matching goes on to the last.
func (c *Client) QueryRecords(ctx context.Context, request api.QueryRecords) (api.Matches, error) {
	return queryRecordsRoute.call(ctx, c, request)
}

// Matching yields the records that a query selects, of those that the Feed has now. Limit sizes each request.
// It stays with the Feed if that is renamed.
//
// Records on which the filter failed are told of by an api.Warning, which comes as an error before its page; the loop
// may go on past it. Any other error is yielded last.
func (c *Client) Matching(ctx context.Context, query api.QueryRecords) iter.Seq2[api.Record, error] {
	query.WaitMillis = 0
	return c.matching(ctx, query)
}

// FollowMatching is Matching, but waits for more. It ends without an error only after the last record of a sealed Feed.
// The query cannot have Reverse or Through.
func (c *Client) FollowMatching(ctx context.Context, query api.QueryRecords) iter.Seq2[api.Record, error] {
	query.WaitMillis = api.MaxWaitMillis
	return c.matching(ctx, query)
}

func (c *Client) matching(ctx context.Context, first api.QueryRecords) iter.Seq2[api.Record, error] {
	first.Limit = cmp.Or(first.Limit, api.MaxPageRecords)
	follow := first.WaitMillis > 0
	return paged(first, func(query api.QueryRecords) (page[api.QueryRecords, api.Record], error) {
		found, err := c.QueryRecords(ctx, query)
		query.Feed = "" // the Cursors name it
		switch {
		case query.Reverse:
			query.Through = found.Next
		case follow:
			query.After = found.Next
		default:
			query.After, query.Through = found.Next, cmp.Or(query.Through, found.End)
		}
		more := !found.Done || follow && !found.Sealed
		return pageOf(found.Records, query, more, found.Warnings), err
	}, func(record api.Record) (api.Record, error) { return record, nil })
}

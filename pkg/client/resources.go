package client

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// listPage is how many rows List asks for at a time.
const listPage = 1000

// List yields the rows of any SHOW that the key may read, a page at a time. An
// error is yielded last.
func List[Row any](ctx context.Context, c *Client, listing api.Listing) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		show := api.Show{Kind: listing, Limit: listPage}
		for {
			var rows []Row
			execution, err := c.Run(ctx, show)
			if err == nil && json.Unmarshal(execution.Results[0].Data, &rows) != nil {
				err = errUnexpectedShape(show.Tag())
			}
			if err != nil {
				yield(*new(Row), err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
			show.After = execution.Results[0].Next
			if show.After == "" {
				return
			}
		}
	}
}

func listAll[Row any](ctx context.Context, c *Client, listing api.Listing) (rows []Row, err error) {
	for row, err := range List[Row](ctx, c, listing) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// do runs a command whose data says nothing that its caller does not know.
func (c *Client) do(ctx context.Context, command api.Command) error {
	_, err := c.Run(ctx, command)
	return err
}

// Rename changes only a resource's name. Cursors and sessions stay good.
func (c *Client) Rename(ctx context.Context, kind api.Kind, from, to string) error {
	return c.do(ctx, api.Rename{Kind: kind, Current: from, New: to})
}

// Drop removes a resource and frees its name. It is refused while others depend on it.
func (c *Client) Drop(ctx context.Context, kind api.Kind, name string) error {
	return c.do(ctx, api.Drop{Kind: kind, Name: name})
}

// Alter changes the comment and properties of a Domain or a Feed.
func (c *Client) Alter(ctx context.Context, change api.Alter) error { return c.do(ctx, change) }

// CreateDomain is CREATE DOMAIN.
func (c *Client) CreateDomain(ctx context.Context, domain api.CreateDomain) (api.Domain, error) {
	return RunOne[api.Domain](ctx, c, domain)
}

// DescribeDomain is DESCRIBE DOMAIN.
func (c *Client) DescribeDomain(ctx context.Context, name string) (api.Domain, error) {
	return RunOne[api.Domain](ctx, c, api.Describe{Kind: api.KindDomain, Name: name})
}

// Domains lists those that the key may read.
func (c *Client) Domains(ctx context.Context) ([]api.Domain, error) {
	return listAll[api.Domain](ctx, c, api.ListDomains)
}

// CreateFeed is CREATE FEED.
func (c *Client) CreateFeed(ctx context.Context, feed api.CreateFeed) (api.Feed, error) {
	return RunOne[api.Feed](ctx, c, feed)
}

// DescribeFeed is DESCRIBE FEED.
func (c *Client) DescribeFeed(ctx context.Context, name string) (api.Feed, error) {
	return RunOne[api.Feed](ctx, c, api.Describe{Kind: api.KindFeed, Name: name})
}

// Feeds lists those that the key may read.
func (c *Client) Feeds(ctx context.Context) ([]api.Feed, error) {
	return listAll[api.Feed](ctx, c, api.ListFeeds)
}

// SealFeed ends a Feed for good, and returns it with its LastCursor. Later appends
// fail with api.FeedSealed.
func (c *Client) SealFeed(ctx context.Context, name string) (api.Feed, error) {
	return RunOne[api.Feed](ctx, c, api.SealFeed{Feed: name})
}

// CreateWriter is CREATE WRITER. OpenWriter does this too.
func (c *Client) CreateWriter(ctx context.Context, writer api.CreateWriter) (api.Writer, error) {
	return RunOne[api.Writer](ctx, c, writer)
}

// DescribeWriter is DESCRIBE WRITER. It fences nobody.
func (c *Client) DescribeWriter(ctx context.Context, name string) (api.Writer, error) {
	return RunOne[api.Writer](ctx, c, api.Describe{Kind: api.KindWriter, Name: name})
}

// Writers lists those that the key may read.
func (c *Client) Writers(ctx context.Context) ([]api.Writer, error) {
	return listAll[api.Writer](ctx, c, api.ListWriters)
}

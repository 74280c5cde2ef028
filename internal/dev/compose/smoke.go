package compose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const pollPause = 250 * time.Millisecond

// Gateways holds a client for each of a Stack's gateways.
type Gateways []*client.Client

// Connect finds the gateways. The caller closes them.
func (s Stack) Connect(ctx context.Context, key string) (g Gateways, err error) {
	urls, err := s.Endpoints(ctx)
	if err != nil {
		return nil, err
	}
	for _, url := range urls {
		c, err := client.New(client.Config{Endpoints: []string{url}, APIKey: key})
		if err != nil {
			return nil, err
		}
		g = append(g, c)
	}
	return g, nil
}

// Close drops the connections.
func (g Gateways) Close() {
	for _, c := range g {
		c.Close()
	}
}

// Await returns once every gateway serves, and counts that many storage nodes in service.
func (g Gateways) Await(ctx context.Context, storageNodes int) (err error) {
	for _, c := range g {
		for {
			nodes, failure := c.StorageNodes(ctx)
			nodes = slices.DeleteFunc(nodes, func(n api.StorageNode) bool { return !n.Eligible })
			if failure == nil && len(nodes) == storageNodes {
				break
			}
			if failure == nil {
				err = fmt.Errorf("%d storage nodes are in service, not %d; SHOW STORAGE NODES says why",
					len(nodes), storageNodes)
			} else if ctx.Err() == nil || err == nil {
				err = failure
			}
			if errors.Is(failure, api.Refused) || !process.Sleep(ctx, pollPause) {
				return err
			}
		}
	}
	return nil
}

// Smoke writes a record through each gateway to a Feed of its own, reads them all
// back through each, and drops the Feed.
func (g Gateways) Smoke(ctx context.Context) (err error) {
	domain := "smoke" + uuid.NewString()[:8]
	feed := domain + ".records"
	if _, err := g[0].Apply(ctx, client.Plan{}.CreateDomain(domain).CreateFeed(feed)); err != nil {
		return err
	}
	defer func() {
		cleanup := client.Plan{}.Drop(api.KindFeed, feed).Drop(api.KindDomain, domain)
		_, dropped := g[0].Apply(context.WithoutCancel(ctx), cleanup)
		err = errors.Join(err, dropped)
	}()
	var written []string
	for _, c := range g {
		url := c.Endpoints()[0]
		content := api.Content{Key: []byte("smoke"), Payload: []byte(url)}
		if _, err := c.AppendToFeed(ctx, api.FeedAppend{Feed: feed, Content: content}); err != nil {
			return fmt.Errorf("writing through %s: %w", url, err)
		}
		written = append(written, url)
	}
	for i, c := range g {
		var read []string
		for record, err := range c.Records(ctx, api.StreamRead{Feed: feed}) {
			if err != nil {
				return fmt.Errorf("reading through %s: %w", written[i], err)
			}
			read = append(read, string(record.Payload))
		}
		if !slices.Equal(read, written) {
			return fmt.Errorf("%s served [%s], but [%s] were written",
				written[i], strings.Join(read, " "), strings.Join(written, " "))
		}
	}
	return nil
}

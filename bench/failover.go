package main

import (
	"context"
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	writeGap measure = "longest append ms"
	// Appends go on for failoverWindow before the fault, and again after it.
	failoverWindow = time.Second
)

func kill(node *proctest.Process) error {
	node.Kill()
	return nil
}

// failover strikes the node that owns the Feed, and times the appends that follow through another node's gateway.
func failover(strike func(*proctest.Process) error) func(context.Context, riverbed) error {
	return func(ctx context.Context, r riverbed) error {
		placement, err := r.client.Placement(ctx, loadFeed)
		if err != nil {
			return err
		}
		var owner int
		if _, err := fmt.Sscanf(placement.Owner, "node-%d", &owner); err != nil {
			return fmt.Errorf("the Feed's owner is %q: %w", placement.Owner, err)
		}
		nextEndpoint := r.nodes.Endpoints[owner%len(r.nodes.Endpoints)]
		survivor, err := client.New(client.Config{Endpoints: []string{nextEndpoint}})
		if err != nil {
			return err
		}
		defer survivor.Close()
		before, _, err := longestAppend(ctx, survivor)
		if err != nil {
			return err
		}
		if err := strike(r.nodes.Nodes[owner-1]); err != nil {
			return err
		}
		after, gap, err := longestAppend(ctx, survivor)
		if err != nil {
			return err
		}
		r.note(writeGap, millis(gap))
		r.client = survivor
		_, err = r.readBack(ctx, loadFeed, before+after)
		return err
	}
}

func longestAppend(ctx context.Context, c *client.Client) (appended int64, longest time.Duration, err error) {
	for began := time.Now(); time.Since(began) < failoverWindow; appended++ {
		sent := time.Now()
		if err := appendOne(ctx, c, loadFeed, small); err != nil {
			return 0, 0, err
		}
		longest = max(longest, time.Since(sent))
	}
	return appended, longest, nil
}

func appendOne(ctx context.Context, c *client.Client, feed string, size int) error {
	content := api.Content{Key: []byte("k"), Payload: make([]byte, size)}
	_, err := c.AppendToFeed(ctx, api.FeedAppend{Feed: feed, Content: content})
	return err
}

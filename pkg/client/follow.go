package client

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// follow reads one stream that waits for more records. Where the path carries none, it reads what there is and then
// makes a long poll, both of which have an end.
func (r *streamReader) follow(ctx context.Context, g *gateway) error {
	if g.path.streamsResponses() {
		if err := r.stream(ctx, g, true); !errors.Is(err, errNoStream) {
			return err
		}
	}
	if err := r.stream(ctx, g, false); err != nil || r.done {
		return err
	}
	return r.poll(ctx)
}

// poll names the Feed by the Cursor alone, which a stream has set.
func (r *streamReader) poll(ctx context.Context) error {
	request, _ := json.Marshal(api.Fetch{After: r.request.After, WaitMillis: api.MaxWaitMillis}) // plain data
	began := time.Now()
	page, err := fetchRoute.attempt(ctx, r.client, request)
	if err == nil || time.Since(began) > idleStream {
		r.retries.Progressed(time.Now())
	}
	if err != nil {
		return err
	}
	for _, record := range page.Records {
		if !r.give(record) {
			return nil
		}
	}
	r.done = page.Sealed
	return nil
}

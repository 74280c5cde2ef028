package host

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// maxQueuedEvents may wait for the loop. Past it, their senders block.
const maxQueuedEvents = 256

// idleTickInterval is enough for a Set that is asleep, and to show that the loop is turning.
const idleTickInterval = 250 * time.Millisecond

var errStopping = api.Errorf(api.AmbiguousCommit, "a storage node is stopping")

func (h *Host) loop() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a replica broke an invariant: %v\n%s", cause, debug.Stack())
		}
	}()
	ticker := time.NewTicker(replica.TickInterval)
	defer ticker.Stop()
	for interval := replica.TickInterval; ; {
		select {
		case <-h.ctx.Done():
			return nil
		case <-ticker.C:
			h.lastTickAt.Store(int64(time.Since(h.started)))
			h.set.Tick()
		case event := <-h.events:
			event()
		}
		// Whatever else has arrived shares the same messages and the same sync.
		for range len(h.events) {
			(<-h.events)()
		}
		if err := h.applyEffects(h.set.Drain()); err != nil {
			return err
		}
		due := replica.TickInterval
		if h.set.Asleep() {
			due = idleTickInterval
		}
		if due != interval {
			interval = due
			ticker.Reset(due)
		}
	}
}

func (h *Host) applyEffects(effects replica.Effects) error {
	if effects.Fault != nil {
		return effects.Fault
	}
	h.publishVersion()
	h.committer.add(effects.Writes)
	for _, m := range effects.Messages {
		h.network.Send(m)
	}
	for _, f := range effects.Fetches {
		go h.fetch(f)
	}
	return nil
}

// findRequest stops the node if its index is damaged: to go on could double a record.
func (h *Host) findRequest(feed, id uuid.UUID) (dedup.Request, bool, error) {
	request, found, err := h.Store.Request(feed, id)
	if err != nil {
		h.halt(fmt.Errorf("looking up a request id: %w", err))
		err = errStopping
	}
	return request, found, err
}

// now belongs to the loop.
func (h *Host) now() order.Stamp { return h.clock.Now(time.Since(h.started)) }

// post has the loop run an event, unless the Host has stopped.
func (h *Host) post(event func()) {
	select {
	case h.events <- event:
	case <-h.ctx.Done():
	}
}

// await starts something on the loop, and waits for its reply.
func await[Response any](ctx context.Context, h *Host, start func(reply func(Response, error))) (Response, error) {
	type answer struct {
		response Response
		err      error
	}
	answered := make(chan answer, 1)
	h.post(func() { start(func(response Response, err error) { answered <- answer{response, err} }) })
	var none Response
	select {
	case a := <-answered:
		return a.response, a.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-h.ctx.Done():
		return none, errStopping
	}
}

// query asks the Set something that it can answer at once.
func query[Response any](ctx context.Context, h *Host, ask func() (Response, error)) (Response, error) {
	return await(ctx, h, func(reply func(Response, error)) { reply(ask()) })
}

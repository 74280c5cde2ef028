package client

import (
	"context"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// serveReader runs one session until something fails. The next page is fetched, and
// the last acknowledged, while the handler works.
func (c *Consumer) serveReader(ctx context.Context, progressed func()) (err error) {
	session, end := context.WithCancelCause(ctx)
	acking, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	pages := make(chan api.ReaderPage)
	handled := make(chan api.Cursor, 1)
	var helpers sync.WaitGroup
	helpers.Go(func() {
		defer close(pages)
		for {
			page, err := c.reader.Fetch(session, c.pollTime())
			if err != nil {
				end(err)
				return
			}
			select {
			case pages <- page:
			case <-session.Done():
				return
			}
		}
	})
	var unacked error
	helpers.Go(func() {
		for cursor := range handled {
			unacked = c.reader.Ack(acking, cursor)
			if unacked != nil {
				end(unacked)
			}
		}
	})

	err = c.handlePages(session, pages, handled, progressed)
	finishing, release := withStopGrace(ctx)
	defer release()
	context.AfterFunc(finishing, giveUp)
	end(err)
	close(handled)
	helpers.Wait()
	if ctx.Err() != nil {
		c.report(err)
		c.report(unacked)
		_ = c.reader.Close(acking) // the next open ends it just as well
	}
	return context.Cause(session)
}

// handlePages returns a failure of the handler, or nil when the session ends.
func (c *Consumer) handlePages(
	session context.Context, pages <-chan api.ReaderPage, handled chan api.Cursor, progressed func(),
) error {
	for page := range pages {
		c.reportGap(page.Gap)
		if len(page.Records) == 0 {
			if c.idleDue() {
				c.reportIdle()
			}
			continue
		}
		done, err := c.handle(session, page.Records, session.Err)
		c.busyAt = time.Now()
		if done > 0 {
			progressed()
			// Acks are cumulative, so one that is still waiting is of no more use.
			select {
			case <-handled:
			default:
			}
			handled <- page.Records[done-1].Cursor
		}
		if err != nil && !interrupted(session, err) {
			return &HandlerError{page.Records[done], err}
		}
		if done < len(page.Records) {
			break
		}
	}
	return nil
}

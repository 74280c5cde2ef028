// Command wal uses a Feed as a write-ahead log. A primary commits deposits while a
// standby follows. The standby takes over in mid-flow, which fences the primary, and
// finds exactly the deposits that the primary had committed.
//
//	go run ./cmd/whitewater dev    # in another terminal
//	go run ./examples/wal
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func main() {
	c, err := client.New(client.FromEnv())
	if err == nil {
		err = run(context.Background(), c, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

type deposit struct {
	Cents int `json:"cents"`
}

// account is the state that the log protects.
type account struct{ deposits, cents int }

func (a *account) apply(d deposit) {
	a.deposits++
	a.cents += d.Cents
}

func (a account) String() string { return fmt.Sprintf("%d deposits, %d cents", a.deposits, a.cents) }

// takeOverAfter is how many deposits the standby watches before it steps in. A real
// one would wait for a lease to lapse or an operator to ask.
const takeOverAfter = 50

func run(ctx context.Context, c *client.Client, out io.Writer) error {
	feed := fmt.Sprint("bank.wal", time.Now().UnixMicro())
	plan := client.Plan{}.Add(api.CreateDomain{Name: "bank", IfNotExists: true}).CreateFeed(feed)
	if _, err := c.Apply(ctx, plan); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	following, stopFollowing := context.WithCancel(ctx)
	defer stopFollowing()

	var old, next account
	primary := NewReplica(c, feed, old.apply)
	standby := NewReplica(c, feed, func(d deposit) {
		next.apply(d)
		if next.deposits == takeOverAfter {
			stopFollowing()
		}
	})

	// The primary is never told to stop: the fence is what stops it.
	stopped := make(chan error, 1)
	go func() {
		defer stopFollowing()
		err := primary.TakeOver(ctx)
		for cents := 1; err == nil; cents++ {
			err = primary.Commit(ctx, deposit{cents})
		}
		stopped <- err
	}()
	if err := standby.StandBy(following); !errors.Is(err, context.Canceled) {
		return err
	}
	if err := standby.TakeOver(ctx); err != nil {
		return err
	}
	if err := <-stopped; !errors.Is(err, api.StaleEpoch) {
		return err
	}
	_, _ = fmt.Fprintf(out, "the primary was fenced after: %v\nthe standby took over with:   %v\n", old, next)

	if err := standby.Commit(ctx, deposit{1_000_000}); err != nil {
		return err
	}
	if _, err := c.SealFeed(ctx, feed); err != nil {
		return err
	}
	var audited account
	if err := NewReplica(c, feed, audited.apply).StandBy(ctx); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "it committed one more:        %v\nthe sealed log holds:         %v\n", next, audited)
	return err
}

package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

type consumeFlags struct {
	// readFlags has the choice of format.
	readFlags
	cfg   client.ConsumerConfig
	limit int
	idle  time.Duration
}

func consumeCommand(g *globals) *cobra.Command {
	f := consumeFlags{readFlags: readFlags{globals: g}}
	cmd := &cobra.Command{
		Use:   "consume",
		Short: "Print the records of a Reader or a Subscription, and acknowledge them",
		Long: `  wwctl consume --subscription shop.billing --feed shop.orders
  wwctl consume --reader audit --payload-only --idle 2s >> orders.jsonl

Print the records of a Reader or a Subscription, and acknowledge each once it has
been written. The next run goes on from there. Runs on one Subscription share its
keys. It ends with Ctrl-C, --limit or --idle.`,
		Args: cobra.NoArgs,
		RunE: g.withClient(f.consume),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cfg.Reader, "reader", "", "the Reader to open, which fences its last session")
	flags.StringVar(&f.cfg.Subscription, "subscription", "", "the Subscription to join")
	flags.StringVar(&f.cfg.Feed, "feed", "", "create it on this Feed if there is none")
	flags.BoolVar(&f.NewOnly, "new-only", false, "with --feed, create it at the Feed's end")
	flags.IntVar(&f.limit, "limit", 0, "stop after this many records")
	flags.DurationVar(&f.idle, "idle", 0, "stop when no record has come for this long")
	flags.BoolVar(&f.payloadOnly, "payload-only", false, "print each payload and a newline, and nothing else")
	cmd.MarkFlagsOneRequired("reader", "subscription")
	cmd.MarkFlagsMutuallyExclusive("reader", "subscription")
	_ = cmd.RegisterFlagCompletionFunc("reader", g.completeNames(api.ListReaders)) // both are defined just above
	_ = cmd.RegisterFlagCompletionFunc("subscription", g.completeNames(api.ListSubscriptions))
	return cmd
}

func (f *consumeFlags) consume(cmd *cobra.Command, c *client.Client) error {
	switch {
	case f.limit < 0 || f.idle < 0 || f.limit == 0 && cmd.Flag("limit").Changed:
		return errors.New("--limit and --idle must be above zero; without them it runs until Ctrl-C")
	case f.NewOnly && f.cfg.Feed == "":
		return errors.New("--new-only says where to create it, so it needs --feed; SEEK moves one that is there")
	case f.NewOnly:
		f.cfg.Start = api.AtNow()
	}
	ctx, stop := context.WithCancelCause(cmd.Context())
	defer stop(nil)
	var failure error
	f.cfg.OnError = func(err error) {
		// Reopening would take the Reader back from whoever has just opened it. And
		// what fails once it is stopping is the last ack.
		if ctx.Err() != nil || errors.Is(err, api.StaleEpoch) || errors.Is(err, api.NotFound) || errors.Is(err, api.Unauthorized) {
			failure = cmp.Or(failure, err)
			stop(err)
			return
		}
		cmd.PrintErrln(render.Line(err.Error()))
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	format, _ := f.format(isTerminal(cmd.OutOrStdout()))
	printed, quiet := 0, time.AfterFunc(time.Hour, func() { stop(nil) })
	quiet.Stop()
	listen := func() {
		if f.idle > 0 {
			quiet.Reset(f.idle)
		}
	}
	consumer, err := c.NewConsumer(ctx, f.cfg, func(_ context.Context, record api.Record) error {
		quiet.Stop()
		defer listen()
		if err := errors.Join(format(out, record), out.Flush()); err != nil {
			failure = fmt.Errorf("writing a record: %w", err)
			stop(failure)
			return ctx.Err() // it is no fault of the record's
		}
		if printed++; printed == f.limit {
			stop(nil)
		}
		return nil
	})
	if err != nil {
		return err
	}
	listen()
	consumer.Run(ctx)
	quiet.Stop()
	return failure
}

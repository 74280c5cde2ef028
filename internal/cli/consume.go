package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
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

Print the records of a Reader or a Subscription, and acknowledge each once the
output has taken it. The next run goes on from there. Runs on one Subscription share
its keys. It ends with Ctrl-C, --limit or --idle.`,
		Args: cobra.NoArgs,
		RunE: g.withClient(f.consume),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cfg.Reader, "reader", "", "the Reader to open, which fences its last session")
	flags.StringVar(&f.cfg.Subscription, "subscription", "", "the Subscription to join")
	flags.StringVar(&f.cfg.Feed, "feed", "", "create it on this Feed if there is none")
	flags.BoolVar(&f.NewOnly, "new-only", false, "with --feed, create it at the Feed's end")
	flags.IntVar(&f.limit, "limit", 0, "stop after this many records")
	flags.DurationVar(&f.idle, "idle", 0, "stop when it is caught up and no record has come for this long")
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
	out, err := newConfirmedOutput(cmd)
	if err != nil {
		return err
	}
	defer out.close()
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	run := consumeRun{flags: f, cmd: cmd, out: out, ctx: ctx, stop: stop, busyAt: time.Now()}
	run.format, _ = f.format(isTerminal(cmd.OutOrStdout()))

	// An output that is slow to take a record is no fault of the record's, so it must not use up its attempts.
	f.cfg.MaxHandleTime = math.MaxInt64
	f.cfg.OnError = run.onError
	if f.idle > 0 {
		f.cfg.IdleAfter = f.idle
		f.cfg.OnIdle = stop
	}
	consumer, err := c.NewConsumer(ctx, f.cfg, run.print)
	if err != nil {
		return err
	}
	consumer.Run(ctx)
	return run.failure
}

// consumeRun is one run of the command. The Consumer calls its methods from one goroutine.
type consumeRun struct {
	flags  *consumeFlags
	cmd    *cobra.Command
	out    *confirmedOutput
	format recordFormat
	// ctx is the run's, which stop ends.
	ctx  context.Context
	stop context.CancelFunc

	printed int
	// busyAt is when a record was last printed, or the run began.
	busyAt  time.Time
	failure error
}

func (r *consumeRun) fail(err error) {
	r.failure = cmp.Or(r.failure, err)
	r.stop()
}

// print returns nil only once the output has taken the record. A lost lease does not cut it short,
// since that would leave half a line before the next.
func (r *consumeRun) print(_ context.Context, record api.Record) error {
	err := r.out.write(r.format, record)
	switch {
	case errors.Is(err, program.ErrInterrupted):
		r.stop()
		return context.Canceled
	case err != nil:
		r.fail(fmt.Errorf("writing a record: %w", err))
		return context.Canceled // which gives the record back untried
	}
	r.printed++
	r.busyAt = time.Now()
	if r.printed == r.flags.limit {
		r.stop()
	}
	return nil
}

func (r *consumeRun) onError(err error) {
	_, gap := errors.AsType[*client.GapError](err)
	_, setAside := errors.AsType[*client.ExhaustedError](err)
	// What fails once it is stopping is the last ack.
	stopping := r.ctx.Err() != nil
	// Reopening after a stale epoch would take the Reader back from whoever has just opened it.
	final := errors.Is(err, api.StaleEpoch) || errors.Is(err, api.NotFound) || errors.Is(err, api.Unauthorized)
	// It was to end by now, and cannot say that it is caught up.
	overdue := r.flags.idle > 0 && time.Since(r.busyAt) >= r.flags.idle && !errors.Is(err, api.StaleLease)
	mayGoOn := !stopping && !final && !overdue
	if gap || setAside || mayGoOn {
		r.cmd.PrintErrln(render.Line(err.Error()))
		return
	}
	r.fail(err)
}

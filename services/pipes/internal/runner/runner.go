// Package runner does all of a Pipe's I/O. For each batch it
//
//  1. takes records from the Subscription, which remembers that they are this Pipe's;
//  2. has the operation decide what comes of them;
//  3. commits that decision to the Pipe's journal, on condition of its session and the entry before;
//  4. carries it out, with offsets and steps that make doing so again harmless.
//
// A successor fences the journal, carries out its last entry again, and goes on from there.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// A call that fails is repeated after a pause that doubles from minPause to maxPause.
	minPause = 20 * time.Millisecond
	maxPause = 2 * time.Second
	// holdFor is how long Hold lasts.
	holdFor = 5 * time.Second
)

// Riverbed is what the Runners of one worker share.
type Riverbed struct {
	Catalog Catalog
	Feeds   Feeds
	Rows    Rows
	Schemas *schema.Checker
	Log     *slog.Logger
	Tracer  tracing.Tracer
}

// Runner runs one Pipe under one lease. It is safe for concurrent use.
type Runner struct {
	Riverbed
	pipe catalog.Pipe

	mu     sync.Mutex
	report pipesrpc.PipeReport
	// problems has the latest failure of each activity that is being repeated.
	problems  map[string]string
	heldUntil time.Time
	// closing says that the last Entry left windows due.
	closing bool
}

// New prepares to run a Pipe under the lease that its row shows.
func New(bed Riverbed, pipe catalog.Pipe) *Runner {
	bed.Log = bed.Log.With("pipe", pipe.Name, "epoch", pipe.Epoch)
	r := &Runner{Riverbed: bed, pipe: pipe, problems: map[string]string{}}
	r.report.State, r.report.Telemetry.LastPageLimit = api.PipeStarting, maxTakeRecords
	return r
}

// Run returns when ctx ends. It gives up on no failure, but shows each in its Report.
func (r *Runner) Run(ctx context.Context) {
	for {
		err := (&session{Runner: r}).run(ctx)
		if ctx.Err() != nil {
			return
		}
		r.note(ctx, starting, err)
		if !process.Sleep(ctx, maxPause/2) {
			return
		}
	}
}

const starting = "starting afresh"

// Report says how the Pipe stands.
func (r *Runner) Report() pipesrpc.PipeReport {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := r.report
	if r.closing { // the record that closed them has yet to take its whole effect
		report.Pending = max(report.Pending, 1)
	}
	for _, problem := range r.problems {
		report.State, report.Problem = api.PipeBlocked, max(report.Problem, problem)
	}
	return report
}

// Hold keeps the Pipe from taking more records for a few seconds.
func (r *Runner) Hold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heldUntil = time.Now().Add(holdFor)
}

func (r *Runner) update(change func(*pipesrpc.PipeReport)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.report)
}

// reserve counts records as pending before they are taken, unless the Pipe is to take none.
func (r *Runner) reserve(records int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.paused() || time.Now().Before(r.heldUntil) {
		return false
	}
	r.report.Pending += records
	return true
}

func (r *Runner) paused() bool {
	row, _ := r.Catalog.State().Pipes.Get(r.pipe.ID)
	return row.Paused
}

// note takes the outcome of one attempt at an activity.
func (r *Runner) note(ctx context.Context, activity string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		delete(r.problems, activity)
		return
	}
	problem := fmt.Sprintf("%s: %.600s", activity, err)
	if r.problems[activity] == "" {
		r.Log.WarnContext(ctx, "the Pipe cannot go on for now", "problem", problem)
	}
	t := &r.report.Telemetry
	r.problems[activity], t.LastError, t.Drives, t.Failed = problem, &problem, t.Drives+1, t.Failed+1
}

// persist repeats a call, which must be safe to repeat, until it succeeds or the session is over.
func (r *Runner) persist(ctx context.Context, activity string, call func() error) error {
	defer r.note(ctx, activity, nil)
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		err := call()
		if err == nil || ctx.Err() != nil || errors.Is(err, api.StaleEpoch) || errors.Is(err, api.ProducerDisorder) || errors.Is(err, api.ProducerExpired) {
			return err
		}
		if r.note(ctx, activity, err); !process.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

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
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// restartPause is taken between one session and the next.
	restartPause = time.Second
	// A call that fails is repeated after a pause that doubles from minPause to maxPause.
	minPause = 20 * time.Millisecond
	maxPause = 2 * time.Second
	// A failure is logged only after warnAfter, since storage may hear of a DROP PIPE before this worker does.
	warnAfter = time.Second
	// holdFor is how long Hold lasts.
	holdFor = 5 * time.Second
)

// Runner runs one Pipe under one lease. It is safe for concurrent use.
type Runner struct {
	Dependencies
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
func New(deps Dependencies, pipe catalog.Pipe) *Runner {
	deps.Log = deps.Log.With("pipe", pipe.Name, "epoch", pipe.Epoch)
	r := &Runner{Dependencies: deps, pipe: pipe, problems: map[string]string{}}
	r.report.State = api.PipeStarting
	r.report.Telemetry.LastPageLimit = maxTakeRecords
	return r
}

// Run returns when ctx ends. It gives up on no failure, but shows each in its Report.
func (r *Runner) Run(ctx context.Context) {
	for {
		err := newSession(r).run(ctx)
		if ctx.Err() != nil {
			return
		}
		r.recordAttempt(ctx, starting, err)
		if !process.Sleep(ctx, restartPause) {
			return
		}
	}
}

// starting is the activity under which the failure of a whole session is shown.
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
		report.State = api.PipeBlocked
		report.Problem = max(report.Problem, problem) // so that the same one is shown each time
	}
	return report
}

// Hold keeps the Pipe from taking more records for a few seconds.
func (r *Runner) Hold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heldUntil = time.Now().Add(holdFor)
}

// update changes the report, and anything else that the lock guards.
func (r *Runner) update(change func(*pipesrpc.PipeReport)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.report)
}

// reserve counts records as pending before they are taken, unless the Pipe is to take none. It is asked after they
// are read, so no record that was written after a replacement meets the old definition.
func (r *Runner) reserve(records int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.row().Epoch != r.pipe.Epoch || r.paused() || r.checkOwner() != nil || time.Now().Before(r.heldUntil) {
		return false
	}
	r.report.Pending += records
	return true
}

func (r *Runner) paused() bool { return r.row().Paused }

// checkOwner says why the Pipe has stopped, if the Role with whose rights it runs has lost one. It is asked after
// each read, so that nothing which was written after a revocation is copied.
func (r *Runner) checkOwner() error {
	state := r.Catalog.State()
	row, _ := state.Pipes.Get(r.pipe.ID)
	return state.PipeStopped(row, time.Now().UnixNano())
}

// recordAttempt shows the failure of an attempt at an activity in the report, or clears it if err is nil.
func (r *Runner) recordAttempt(ctx context.Context, activity string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		delete(r.problems, activity)
		return
	}
	problem := fmt.Sprintf("%s: %.600s", activity, err)
	if r.problems[activity] == "" {
		time.AfterFunc(warnAfter, func() { r.warn(ctx, problem) })
	}
	r.problems[activity] = problem
	r.report.Telemetry.LastError = &problem
	r.report.Telemetry.Drives++
	r.report.Telemetry.Failed++
}

func (r *Runner) warn(ctx context.Context, problem string) {
	if row := r.row(); row.ID == r.pipe.ID && !row.Dropped {
		r.Log.WarnContext(ctx, "the Pipe cannot go on for now", "problem", problem)
	}
}

// retry repeats a call, which must be safe to repeat, until it succeeds or the session is over.
func (r *Runner) retry(ctx context.Context, activity string, call func() error) error {
	defer r.recordAttempt(ctx, activity, nil)
	loop := retry.Policy{MinPause: minPause, MaxPause: maxPause}.Start()
	gaveUp, err := loop.Run(ctx, call, func(err error) retry.Action {
		if ctx.Err() != nil || endsSession(err) {
			return retry.Stop
		}
		r.recordAttempt(ctx, activity, err)
		return retry.AfterPause
	})
	if gaveUp {
		return ctx.Err()
	}
	return err
}

// endsSession reports whether the session has been fenced, or has lost its place in a Feed. No repetition mends that.
func endsSession(err error) bool {
	return errors.Is(err, api.StaleEpoch) || errors.Is(err, api.ProducerDisorder) || errors.Is(err, api.ProducerExpired)
}

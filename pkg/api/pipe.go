package api

import (
	"cmp"

	"github.com/google/uuid"
)

// Pipes in DESCRIBE and SHOW.
const (
	KindPipe  Kind    = "pipe"
	ListPipes Listing = "pipes"
)

// PipeStage is what a Pipe has been told to do.
type PipeStage string

// The protocol calls a Pipe that should be running "declared".
const (
	PipeDeclared PipeStage = "declared"
	PipePaused   PipeStage = "paused"
)

// Pipe consumes a Subscription inside the Riverbed, with effects that happen exactly once.
type Pipe struct {
	ID       uuid.UUID `json:"pipe_id"`
	DomainID uuid.UUID `json:"space_id"`
	Resource
	SubscriptionID uuid.UUID `json:"subscription_id"`
	Operation      Operation `json:"operation"`
	// OutputFeedID is the output or emit Feed, and OutputStoreID the lookup or pane store.
	OutputFeedID  *uuid.UUID `json:"output_feed_id"`
	OutputStoreID *uuid.UUID `json:"output_store_id"`
	Stage         PipeStage  `json:"stage"`

	// These are the present names of what it reads and writes.
	Subscription   string `json:"subscription"`
	OutputFeed     string `json:"output_feed,omitempty"`
	OutputStore    string `json:"output_store,omitempty"`
	QuarantineFeed string `json:"quarantine_feed,omitempty"`

	// ComputeOwner is the worker that it is leased to. ComputeEpoch rises with each new lease.
	ComputeOwner *string `json:"compute_owner"`
	ComputeEpoch uint64  `json:"compute_epoch"`
	// PipeProgress is given by DESCRIBE and SHOW.
	PipeProgress

	// Owner is the Role with whose rights it runs, if any.
	Owner string `json:"owner,omitempty"`
	// Declassified says that denials on what it reads do not cover what it writes.
	Declassified bool `json:"declassified,omitempty"`
}

// PipeState is what a Pipe is doing.
type PipeState string

// The states of a Pipe.
const (
	PipeStarting PipeState = "starting"
	PipeRunning  PipeState = "running"
	PipeResting  PipeState = "paused"
	// PipeBlocked comes with a Problem. The Pipe goes on by itself once that is mended.
	PipeBlocked PipeState = "blocked"
)

// PipeProgress is how a Pipe stands.
type PipeProgress struct {
	State   PipeState `json:"state,omitempty"`
	Problem string    `json:"problem,omitempty"`
	// Lag counts the source's records that have yet to take effect. It is nil if storage cannot say.
	Lag *uint64 `json:"lag,omitempty"`
	// Counts are nil while no worker has read the Pipe's journal.
	Counts *PipeCounts `json:"counts,omitempty"`
	// Watermark is the event time up to which a window with a watermark has closed.
	Watermark Nanos `json:"watermark_ns,omitempty"`
}

// PipeCounts cover a Pipe's whole life, and are as exact as its outputs.
type PipeCounts struct {
	Consumed uint64 `json:"consumed"`
	// Written went to the output or emit Feed.
	Written uint64 `json:"written"`
	// Filtered did not pass WHERE.
	Filtered uint64 `json:"filtered"`
	// Missed found no row, and Quarantined are those of them that went to the quarantine Feed.
	Missed      uint64 `json:"missed"`
	Quarantined uint64 `json:"quarantined"`
	// Late came after their windows had closed or expired.
	Late uint64 `json:"late"`
	// Future were dated too far ahead to move the watermark.
	Future uint64 `json:"future"`
	// Unreadable lacked a group or a value, or made an expression fail.
	Unreadable uint64 `json:"unreadable"`
	// Refused met a window's limit, or gave an output that its Feed cannot take.
	Refused uint64 `json:"refused"`
	// Gaps counts the times that records expired from the source before they were read.
	Gaps uint64 `json:"gaps"`
	// LastSkip says why the latest unreadable or refused record was, and gives its Cursor.
	LastSkip string `json:"last_skip,omitempty"`
}

// DefinePipe is CREATE PIPE. It answers with a Pipe.
type DefinePipe struct {
	Name string `json:"name"`
	// Set one of Subscription and Feed. With a Feed, the Pipe gets a Subscription of its own
	// name that begins at Start, and a window that names no store gets one likewise.
	Subscription string    `json:"subscription,omitempty"`
	Feed         string    `json:"feed,omitempty"`
	Start        Start     `json:"start,omitzero"`
	Operation    Operation `json:"operation"`
	OutputFeed   string    `json:"output_feed,omitempty"`
	// OutputStore is the store that enrich reads, or that a window writes.
	OutputStore    string `json:"output_store,omitempty"`
	QuarantineFeed string `json:"quarantine_feed,omitempty"`
	EmitFeed       string `json:"emit_feed,omitempty"`
	IfNotExists    bool   `json:"if_not_exists,omitempty"`
}

// Tag implements Command.
func (DefinePipe) Tag() string { return "define_pipe" }

// Targets names the Feed, the store and the quarantine Feed that the operation has a use for.
func (c DefinePipe) Targets() (feed, store, quarantine string) {
	switch c.Operation.Kind {
	case OperationEnrich:
		return c.OutputFeed, c.OutputStore, c.QuarantineFeed
	case OperationWindow:
		return c.EmitFeed, c.OutputStore, ""
	default:
		return c.OutputFeed, "", ""
	}
}

// Validate implements Command.
func (c DefinePipe) Validate() error {
	op := c.Operation.WithDefaults()
	if err := cmp.Or(CheckName(c.Name), op.check(), c.Start.Validate()); err != nil {
		return err
	}
	feed, store, quarantine := c.Targets()
	window := op.Kind == OperationWindow
	switch {
	case (c.Subscription == "") == (c.Feed == ""):
		return Disallow("a Pipe has one source").WithRemedy("name either a subscription or a feed")
	case !window && c.EmitFeed != "":
		return Disallow("only a window emits").WithRemedy("name an output_feed, and no emit_feed")
	case !window && feed == "":
		return Disallow("%s has nowhere to write", op.Kind).WithRemedy("add TO FEED, or an output_feed")
	case window && c.OutputFeed != "" && feed == "":
		return Disallow("a window writes to a StateStore, not to an output Feed").
			WithRemedy("use EMIT TO FEED, or an emit_feed, for its results")
	case window && feed != "" && op.MaxLate == nil && op.Watermark == nil:
		return Disallow("these windows never close, so they cannot be emitted").
			WithRemedy("go by event time, with MAX_LATE or WATERMARK")
	case store == "" && (op.Kind == OperationEnrich || window && c.Feed == ""):
		return Disallow("%s needs a StateStore", op.Kind).WithRemedy("name one, as output_store")
	case op.Kind == OperationEnrich && (op.OnMiss == MissQuarantine) != (quarantine != ""):
		return Disallow("a quarantine Feed goes with the quarantine policy").WithRemedy("give both or neither")
	case quarantine != "" && quarantine == feed:
		return Disallow("the quarantine Feed is the output Feed").WithRemedy("name another, or forward the misses")
	}
	for _, name := range []string{c.Subscription + c.Feed, feed, store, quarantine} {
		if name != "" && CheckName(name) != nil {
			return CheckName(name)
		}
	}
	return nil
}

// PausePipe is PAUSE PIPE. A batch under way finishes. It answers with the Pipe.
type PausePipe struct {
	Name string `json:"name"`
}

// Tag implements Command.
func (PausePipe) Tag() string { return "pause_pipe" }

// Validate implements Command.
func (c PausePipe) Validate() error { return CheckName(c.Name) }

// ResumePipe is RESUME PIPE. It answers with the Pipe.
type ResumePipe struct {
	Name string `json:"name"`
}

// Tag implements Command.
func (ResumePipe) Tag() string { return "resume_pipe" }

// Validate implements Command.
func (c ResumePipe) Validate() error { return CheckName(c.Name) }

// MovePipe is MOVE PIPE COMPUTE. It answers with a PipeLease.
type MovePipe struct {
	Pipe     string `json:"pipe"`
	NewOwner string `json:"new_owner"`
	// ExpectedEpoch, if set, refuses the move unless the lease is at that epoch.
	ExpectedEpoch *uint64 `json:"expected_compute_epoch,omitempty"`
}

// Tag implements Command.
func (MovePipe) Tag() string { return "move_pipe_compute_lease" }

// Validate implements Command.
func (c MovePipe) Validate() error { return CheckName(c.Pipe) }

// PipeLease says which worker runs a Pipe.
type PipeLease struct {
	PipeID uuid.UUID `json:"pipe_id"`
	Owner  string    `json:"owner"`
	Epoch  uint64    `json:"compute_epoch"`
}

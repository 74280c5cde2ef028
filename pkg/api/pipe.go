package api

import "github.com/google/uuid"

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
	LookupStore    string `json:"lookup_store,omitempty"`
	SourceStore    string `json:"source_store,omitempty"`
	JoinFeed       string `json:"join_feed,omitempty"`
	// RejectsFeed is empty until the Pipe has one.
	RejectsFeed string `json:"rejects_feed,omitempty"`

	// ComputeOwner is the worker that it is leased to. ComputeEpoch rises with each new lease.
	ComputeOwner *string `json:"compute_owner"`
	ComputeEpoch uint64  `json:"compute_epoch"`
	// PipeProgress is given by DESCRIBE and SHOW.
	PipeProgress

	// Owner is the Role with whose rights it runs, if any.
	Owner string `json:"owner,omitempty"`
	// Declassified says that denials on what it reads do not cover what it writes.
	Declassified bool `json:"declassified,omitempty"`
	// Warnings are those of the StateStores that it follows or enriches from.
	Warnings []Warning `json:"warnings,omitempty"`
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
	// RetriedThrough is the Cursor up to which the rejects Feed has been sent through again.
	RetriedThrough Cursor `json:"retried_through,omitempty"`
	// Rebuilding says that it is reading all the rows of its StateStore. Its totals stay as they were until it has.
	Rebuilding bool `json:"rebuilding,omitempty"`
	// Retrying says that a RETRY PIPE has yet to finish.
	Retrying bool `json:"retrying,omitempty"`
}

// PipeCounts cover a Pipe's whole life, and are as exact as its outputs.
// Consumed is always Used + Filtered + Missed + Rejected. A retry moves a record out of Rejected.
type PipeCounts struct {
	Consumed uint64 `json:"consumed"`
	// Used went into outputs or totals.
	Used uint64 `json:"used"`
	// Filtered did not pass WHERE, were duplicates, or were tombstones that came to totals.
	Filtered uint64 `json:"filtered"`
	// Missed found no row, and were dropped or quarantined for that.
	Missed uint64 `json:"missed"`
	// Rejected could not be used. They are the Late, the Unreadable and the Refused.
	Rejected uint64 `json:"rejected"`

	// Late came after their windows had closed or expired.
	Late uint64 `json:"late"`
	// Unreadable had a field of the wrong type, or made an expression fail.
	Unreadable uint64 `json:"unreadable"`
	// Refused met a limit, or gave an output that its Feed cannot take.
	Refused uint64 `json:"refused"`
	// RejectedResults counts the results of totals that their Feed could not take.
	RejectedResults uint64 `json:"rejected_results"`
	// Retryable counts what lies in the rejects Feed for the next retry, and Retried what earlier ones have taken.
	Retryable uint64 `json:"retryable"`
	Retried   uint64 `json:"retried"`
	// LastSkip gives the Cursor of the latest record that was rejected, and the reason.
	LastSkip string `json:"last_skip,omitempty"`

	// Written went to the output or emit Feed, and Quarantined to the quarantine Feed.
	Written     uint64 `json:"written"`
	Quarantined uint64 `json:"quarantined"`
	// Unmatched found no row, and were used without one.
	Unmatched uint64 `json:"unmatched"`
	// Waiting are those of the Used that a join holds, and that have yet to find a partner. Each may still be missed.
	Waiting uint64 `json:"waiting"`
	// Future were dated too far ahead to move the watermark.
	Future uint64 `json:"future"`
	// Gaps counts the times that records expired from the source before they were read.
	Gaps uint64 `json:"gaps"`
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

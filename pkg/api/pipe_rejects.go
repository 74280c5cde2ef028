package api

// The metadata that a record gains in a rejects Feed.
const (
	RejectReason = "reject.reason"
	// RejectCursor is where the record lies in its source. That of a result is about where it would have lain.
	RejectCursor = "reject.cursor"
	// RejectKindName holds a RejectKind.
	RejectKindName = "reject.kind"
	RejectPipe     = "reject.pipe"
	// RejectNote marks a record that only holds these entries for the one with the next Sequence, which had no room
	// for them.
	RejectNote = "reject.note"
)

// RejectKind is the count in which a reject appears.
type RejectKind string

// The kinds of reject.
const (
	RejectLate       RejectKind = "late"
	RejectUnreadable RejectKind = "unreadable"
	RejectRefused    RejectKind = "refused"
	// RejectResult is no record of the source, but a result of totals that its Feed could not take.
	RejectResult RejectKind = "result"
)

// RetryPipe is RETRY PIPE. The Pipe sends what it has rejected through its present definition, once, before it
// takes more of its source. It answers with the Pipe, and does not wait.
type RetryPipe struct {
	Name string `json:"name"`
	// Force also sends a record that a newer one of its key has followed, though a store would go back to it.
	Force bool `json:"force,omitempty"`
}

// Tag implements Command.
func (RetryPipe) Tag() string { return "retry_pipe" }

// Validate implements Command.
func (c RetryPipe) Validate() error { return CheckName(c.Name) }

// CreateRejects is CREATE REJECTS FOR PIPE. It makes the Pipe's rejects Feed now, as the first reject would.
// It answers with the Pipe.
type CreateRejects struct {
	Pipe string `json:"pipe"`
}

// Tag implements Command.
func (CreateRejects) Tag() string { return "create_pipe_rejects" }

// Validate implements Command.
func (c CreateRejects) Validate() error { return CheckName(c.Pipe) }

package api

import (
	"cmp"

	"github.com/google/uuid"
)

// Writers in DESCRIBE and SHOW.
const (
	KindWriter  Kind    = "writer"
	ListWriters Listing = "writers"
)

// Writer is a named, fenceable right to append to one Feed.
type Writer struct {
	ID     uuid.UUID `json:"writer_id"`
	FeedID uuid.UUID `json:"feed_id"`
	// Feed is the Feed's present name.
	Feed string `json:"feed"`
	Resource
	SessionEpoch       uint64            `json:"session_epoch"`
	SessionActive      bool              `json:"session_active"`
	NextSequence       uint64            `json:"next_sequence"`
	RangeNextSequences map[string]uint64 `json:"range_next_sequences"`
	// Owner is the Role that may use it. Without one, it is shared or has yet to be used.
	Owner string `json:"owner,omitempty"`
}

// CreateWriter is CREATE WRITER. It answers with a Writer.
type CreateWriter struct {
	Name string `json:"name"`
	Feed string `json:"feed"`
	// IfNotExists answers with the Writer as it is when the Feed has one of this name.
	IfNotExists bool `json:"if_not_exists,omitempty"`
}

// Tag implements Command.
func (CreateWriter) Tag() string { return "create_writer" }

// Validate implements Command.
func (c CreateWriter) Validate() error { return cmp.Or(CheckName(c.Name), CheckName(c.Feed)) }

// OpenWriterSession is OPEN WRITER SESSION. It fences earlier sessions, and
// answers with the Writer at its new epoch.
type OpenWriterSession struct {
	Writer string `json:"writer"`
}

// Tag implements Command.
func (OpenWriterSession) Tag() string { return "open_writer_session" }

// Validate implements Command.
func (c OpenWriterSession) Validate() error { return CheckName(c.Writer) }

// RevokeWriterSession is REVOKE WRITER SESSION. It answers with the Writer.
type RevokeWriterSession struct {
	Writer       string `json:"writer"`
	SessionEpoch uint64 `json:"session_epoch"`
}

// Tag implements Command.
func (RevokeWriterSession) Tag() string { return "revoke_writer_session" }

// Validate implements Command.
func (c RevokeWriterSession) Validate() error { return CheckName(c.Writer) }

// AllocateWriterSequence is ALLOCATE WRITER SEQUENCE. It answers with a
// WriterSequence.
type AllocateWriterSequence struct {
	Writer       string `json:"writer"`
	SessionEpoch uint64 `json:"session_epoch"`
}

// Tag implements Command.
func (AllocateWriterSequence) Tag() string { return "allocate_writer_sequence" }

// Validate implements Command.
func (c AllocateWriterSequence) Validate() error { return CheckName(c.Writer) }

// WriterSequence answers ALLOCATE WRITER SEQUENCE.
type WriterSequence struct {
	WriterID     uuid.UUID `json:"writer_id"`
	FeedID       uuid.UUID `json:"feed_id"`
	SessionEpoch uint64    `json:"session_epoch"`
	Sequence     uint64    `json:"sequence"`
}

package api

// Command is one typed statement of the Admin API. WCL lowers to these.
type Command interface {
	// Tag is the value of the "command" field on the wire.
	Tag() string
}

// Kind names a kind of resource in DROP and DESCRIBE.
type Kind string

// The kinds of resource. Space is the older word for Domain.
const (
	KindDomain Kind = "domain"
	KindSpace  Kind = "space"
	KindFeed   Kind = "feed"
	KindWriter Kind = "writer"
)

// Listing names what SHOW lists.
type Listing string

// The listings.
const (
	ListDomains Listing = "domains"
	ListSpaces  Listing = "spaces"
	ListFeeds   Listing = "feeds"
	ListWriters Listing = "writers"
)

// CreateDomain is CREATE DOMAIN. It answers with a Domain.
type CreateDomain struct {
	Name string `json:"name"`
}

// CreateSpace is CREATE SPACE, the older spelling of CreateDomain.
type CreateSpace CreateDomain

// CreateFeed is CREATE FEED. It answers with a Feed.
type CreateFeed struct {
	Name string `json:"name"`
	// Encrypted is part of the protocol, and refused as not supported.
	Encrypted bool `json:"encrypted,omitempty"`
}

// CreateWriter is CREATE WRITER. It answers with a Writer.
type CreateWriter struct {
	Name string `json:"name"`
	Feed string `json:"feed"`
}

// OpenWriterSession is OPEN WRITER SESSION. It fences earlier sessions, and
// answers with the Writer at its new epoch.
type OpenWriterSession struct {
	Writer string `json:"writer"`
}

// RevokeWriterSession is REVOKE WRITER SESSION. It answers with the Writer.
type RevokeWriterSession struct {
	Writer       string `json:"writer"`
	SessionEpoch uint64 `json:"session_epoch"`
}

// AllocateWriterSequence is ALLOCATE WRITER SEQUENCE. It answers with a
// WriterSequence.
type AllocateWriterSequence struct {
	Writer       string `json:"writer"`
	SessionEpoch uint64 `json:"session_epoch"`
}

// Drop is DROP. It answers with the row, marked dropped.
type Drop struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Describe is DESCRIBE. It answers with the row.
type Describe struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Show is SHOW. It answers with an array of rows.
type Show struct {
	Kind Listing `json:"kind"`
}

// Tag implements Command.
func (CreateDomain) Tag() string { return "create_domain" }

// Tag implements Command.
func (CreateSpace) Tag() string { return "create_space" }

// Tag implements Command.
func (CreateFeed) Tag() string { return "create_feed" }

// Tag implements Command.
func (CreateWriter) Tag() string { return "create_writer" }

// Tag implements Command.
func (OpenWriterSession) Tag() string { return "open_writer_session" }

// Tag implements Command.
func (RevokeWriterSession) Tag() string { return "revoke_writer_session" }

// Tag implements Command.
func (AllocateWriterSequence) Tag() string { return "allocate_writer_sequence" }

// Tag implements Command.
func (Drop) Tag() string { return "drop" }

// Tag implements Command.
func (Describe) Tag() string { return "describe" }

// Tag implements Command.
func (Show) Tag() string { return "show" }

var commandDecoders = decodersOf(
	decoderFor[CreateDomain],
	decoderFor[CreateSpace],
	decoderFor[CreateFeed],
	decoderFor[CreateWriter],
	decoderFor[OpenWriterSession],
	decoderFor[RevokeWriterSession],
	decoderFor[AllocateWriterSequence],
	decoderFor[Drop],
	decoderFor[Describe],
	decoderFor[Show],
	decoderFor[InspectPlacement],
	decoderFor[RecoverFeed],
)

package storagerpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// What only Readers do.
const (
	OpOpen  Op = "open"
	OpClose Op = "close"
	// OpDeliver notes a page before it is sent. OpSent or OpUnsent follows, unless
	// the caller says itself what it has received.
	OpDeliver Op = "deliver"
	OpSent    Op = "sent"
	OpUnsent  Op = "unsent"
	// OpSkipEarly moves a search by event time past records that are too early.
	OpSkipEarly Op = "pass"
)

// ReaderCall holds the arguments of a call on a Reader.
type ReaderCall struct {
	// Origin is where a seek goes, or where the first open begins.
	Origin ReaderOrigin `json:"origin,omitzero"`
	// Epoch is the session's. In an open, it is one that the new session must follow.
	Epoch    uint64 `json:"epoch,omitempty"`
	Capacity int    `json:"capacity,omitempty"`
	// Tracked says that the client keeps track of what it has received.
	Tracked bool `json:"tracked,omitempty"`
	// Verified says that To is known to be committed in the Feed.
	Verified bool           `json:"vouched,omitempty"`
	From     order.Position `json:"from,omitzero"`
	To       order.Position `json:"to,omitzero"`
	Records  int            `json:"records,omitempty"`
	// RequestedAt is when the fetch that a page answers came in, on the owner's clock.
	RequestedAt order.Stamp `json:"asked,omitempty"`
	// Seeks is the ReaderState's that a page was made by.
	Seeks uint64   `json:"seeks,omitempty"`
	Gap   *api.Gap `json:"gap,omitempty"`
}

// ReaderOrigin is a Start, and the position that it was resolved to.
type ReaderOrigin struct {
	Start api.Start      `json:"start,omitzero"`
	After order.Position `json:"after,omitzero"`
}

// ReaderState is a Reader's progress. A zero position shows as a null Cursor.
type ReaderState struct {
	Origin    ReaderOrigin   `json:"origin"`
	Acked     order.Position `json:"acked,omitzero"`
	Delivered order.Position `json:"delivered,omitzero"`
	// MaxDelivered is the furthest that the session may have been sent, and so may acknowledge.
	MaxDelivered order.Position `json:"reached,omitzero"`
	Page         ReaderPage     `json:"page,omitzero"`

	Epoch    uint64 `json:"epoch,omitempty"`
	Active   bool   `json:"active,omitempty"`
	Capacity int    `json:"capacity,omitempty"`
	// Seeks counts all that there have been.
	Seeks uint64   `json:"seeks,omitempty"`
	Gap   *api.Gap `json:"gap,omitempty"`
}

// ReaderPage is the last page of a session.
type ReaderPage struct {
	Request uuid.UUID      `json:"request"`
	From    order.Position `json:"from"`
	To      order.Position `json:"to"`
	Records int            `json:"records"`
	// InDoubt says that it is not known to have been sent. No page may follow it yet.
	InDoubt bool `json:"in_doubt,omitempty"`
	// RequestedAt is the ReaderCall's, until the client has shown that it got the page. It is zero after
	// that, and for a client that keeps track itself.
	RequestedAt order.Stamp `json:"asked,omitempty"`
}

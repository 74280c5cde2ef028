package catalog

import (
	"math"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Meta is what every row has. A dropped row stays as a tombstone, because
// storage deletes on a tombstone and never on absence.
type Meta struct {
	ID uuid.UUID `json:"id"`
	// Parent is a Feed's Domain, and a Writer's or a range's Feed.
	Parent    uuid.UUID `json:"parent,omitzero"`
	Name      string    `json:"name,omitempty"`
	Dropped   bool      `json:"dropped,omitempty"`
	CreatedAt int64     `json:"created_at_ns"`
	Change    Change    `json:"change"`
}

func (m Meta) meta() Meta { return m }

func (m Meta) resource() api.Resource {
	status := api.Active
	if m.Dropped {
		status = api.Dropped
	}
	return api.Resource{Name: m.Name, Status: status, CreatedAt: m.CreatedAt}
}

// Domain is a Domain's row.
type Domain struct{ Meta }

// View is the row as the Admin API shows it.
func (d Domain) View() api.Domain { return api.Domain{ID: d.ID, Resource: d.resource()} }

// Feed is a Feed's row.
type Feed struct{ Meta }

// View is the row as the Admin API shows it.
func (f Feed) View() api.Feed {
	return api.Feed{
		ID: f.ID, DomainID: f.Parent, Resource: f.resource(),
		StorageName: "/feeds/" + strings.ReplaceAll(f.ID.String(), "-", ""),
	}
}

// Source is the Feed as its records name it.
func (f Feed) Source() api.Source {
	return api.Source{FeedName: f.Name[strings.LastIndexByte(f.Name, '.')+1:], FullFeedName: f.Name, FeedID: f.ID}
}

// Writer is a Writer's row.
type Writer struct {
	Meta
	Epoch        order.Epoch `json:"epoch"`
	InSession    bool        `json:"in_session"`
	NextSequence uint64      `json:"next_sequence"`
}

// Floor is the lowest epoch that may still append.
func (w Writer) Floor() order.Epoch {
	switch {
	case w.Dropped:
		return math.MaxUint64
	case w.InSession:
		return w.Epoch
	}
	return w.Epoch + 1
}

// View is the row as the Admin API shows it.
func (w Writer) View() api.Writer {
	return api.Writer{
		ID: w.ID, FeedID: w.Parent, Resource: w.resource(),
		SessionEpoch: uint64(w.Epoch), SessionActive: w.InSession,
		NextSequence: w.NextSequence, RangeNextSequences: map[string]uint64{},
	}
}

// StoreID names one data directory. It is made with the directory, so a wiped
// node is a new store.
type StoreID = uuid.UUID

// Copies is how many replicas a range has.
const Copies = 3

// Range is an Active Range's row.
type Range struct {
	Meta
	Span order.Span `json:"span"`
	// Founders were the voters of the range's empty log. They never change.
	Founders []StoreID `json:"founders"`
	// Stores should hold the replicas, and the first of them should own. The
	// range's owner changes the group's membership until it agrees.
	Stores []StoreID `json:"stores"`
}

// Node is a storage node's row. Its ID is its StoreID.
type Node struct {
	Meta
	Addr string `json:"addr"`
	// Barred marks a replaced store whose data must never be used again, because a
	// range has been recovered without it.
	Barred bool `json:"barred,omitempty"`
}

package catalog

import (
	"encoding/binary"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// A Feed leaves a Domain that has Subscriptions in two steps. The rename commits first, and gateways
// go on taking records under the old name until they hear of it. So control then has every range
// fence the Feed's attachment to the Domain, and only then commits where the Feed ended.

// AttachmentID stands for the time that a Feed has been in its present Domain. An append by name carries
// it, and storage refuses one whose id has been fenced. A recovered catalog gives other ids, since it
// may have lost the rename.
func (s State) AttachmentID(feed Feed) uuid.UUID { return s.attachmentID(feed.Attached) }

func (s State) attachmentID(attached Revision) uuid.UUID {
	id := s.Riverbed
	binary.BigEndian.PutUint64(id[8:], binary.BigEndian.Uint64(id[8:])^uint64(attached))
	return id
}

// Cutoff is where a Feed ended once nothing more could be written under the name that it had in a Domain.
type Cutoff struct {
	Feed     uuid.UUID   `json:"feed"`
	Attached Revision    `json:"attached"`
	At       order.Stamp `json:"at"`
}

// PendingCutoffs lists the moves that await their second step. Their At is not set.
func (s State) PendingCutoffs() (cutoffs []Cutoff) {
	for sub := range s.Subscriptions.All() {
		for _, gone := range sub.Departed {
			cutoff := Cutoff{Feed: gone.Feed, Attached: gone.Attached}
			if gone.Provisional && s.Feeds.Has(gone.Feed) && !slices.Contains(cutoffs, cutoff) {
				cutoffs = append(cutoffs, cutoff)
			}
		}
	}
	return cutoffs
}

// FenceFor is what every range must have committed before the Cutoff's At is read.
func (s State) FenceFor(cutoff Cutoff) Fence {
	return Fence{Feed: cutoff.Feed, Writer: s.attachmentID(cutoff.Attached), Floor: 1}
}

// SetCutoff returns the State in which the Domain's Subscriptions deliver the Feed through the Cutoff.
func SetCutoff(s State, cutoff Cutoff) State {
	for sub := range s.Subscriptions.All() {
		at := slices.IndexFunc(sub.Departed, func(gone MovedFeed) bool {
			return gone.Provisional && gone.Feed == cutoff.Feed && gone.Attached == cutoff.Attached
		})
		if at < 0 {
			continue
		}
		sub.Departed = slices.Clone(sub.Departed)
		sub.Departed[at].At = max(cutoff.At, 1) // zero would mean that the Feed has not left
		sub.Departed[at].Provisional = false
		sub.Departed[at].Share = new(s.pruned(s.originsOf(cutoff.Feed), cutoff.Feed))
		put(&s, &s.Subscriptions, sub)
	}
	return s
}

// Draining lists the Subscriptions of the Domains that a Feed has left.
func (s State) Draining(feed uuid.UUID) (subs []Subscription) {
	for sub := range s.Subscriptions.All() {
		if slices.ContainsFunc(sub.Departed, func(gone MovedFeed) bool { return gone.Feed == feed }) {
			subs = append(subs, sub)
		}
	}
	return subs
}

package storagerpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// What only Subscriptions do.
const (
	OpJoin     Op = "join"
	OpClaim    Op = "claim"
	OpRenew    Op = "renew"
	OpRelease  Op = "release"
	OpTransfer Op = "transfer"
	// OpOffer shows the records that are waiting, for the lease to be granted a share.
	OpOffer Op = "offer"
	// OpWaiveAttempt says that a lease's page could not be sent, and so is no attempt.
	OpWaiveAttempt Op = "excuse"
	// OpReleaseQuarantine releases quarantined records.
	OpReleaseQuarantine Op = "unpark"
)

// SubscriptionCall holds the arguments of a call on a Subscription.
type SubscriptionCall struct {
	Budget api.RetryBudget `json:"budget,omitzero"`
	Holder Holder          `json:"holder,omitzero"`
	// Work and LeaseEpoch name a lease.
	Work       uuid.UUID     `json:"work,omitzero"`
	LeaseEpoch uint64        `json:"lease_epoch,omitempty"`
	Ticks      int           `json:"ticks,omitempty"`
	Pin        *order.Window `json:"pin,omitempty"`
	To         Holder        `json:"to,omitzero"`
	Untried    bool          `json:"untried,omitempty"`
	// NotAFailure keeps a page that is given back from counting as a failed attempt. Unlike Untried,
	// it does not say that the member is leaving.
	NotAFailure bool `json:"blameless,omitempty"`

	// Begin is where Feeds start, if the Subscription has not started. Places is where a seek puts them.
	Begin  *[]Place `json:"begin,omitempty"`
	Places []Place  `json:"places,omitempty"`

	Offer *Offer `json:"offer,omitempty"`
	// Acked are the grants of an ack, each cut down to what was handled. For
	// OpSkipExpired it is the windows and the end of what has expired.
	Acked []Grant `json:"acked,omitempty"`
	// HasEvidence says that the ack echoed the page's delivery evidence.
	HasEvidence bool    `json:"evidenced,omitempty"`
	Failed      *Place  `json:"failed,omitempty"`
	Quarantine  []Place `json:"park,omitempty"`
	Release     []Place `json:"unpark,omitempty"`
	ReleaseAll  bool    `json:"unpark_all,omitempty"`
	Discard     bool    `json:"discard,omitempty"`

	// Taker is the Pipe that calls.
	Taker Taker `json:"taker,omitzero"`

	// ListMembers asks for all members and leases in the answer.
	ListMembers bool `json:"roster,omitempty"`
}

// Holder is a member at one of its epochs.
type Holder struct {
	Member uuid.UUID `json:"member"`
	Epoch  uint64    `json:"epoch,omitempty"`
}

// Place is a position in a Feed.
type Place struct {
	Feed uuid.UUID `json:"feed"`
	order.Position
}

// Offer is what a gateway found waiting.
type Offer struct {
	// Rewinds is that of the view that it searched by.
	Rewinds  uint64    `json:"era"`
	Limit    int       `json:"limit"`
	Backlogs []Backlog `json:"backlogs"`
}

// Backlog lists every wanted record of some windows of a Feed, up to a stamp. It may
// list a few more.
type Backlog struct {
	Feed    uuid.UUID           `json:"feed"`
	Windows order.WindowSet     `json:"windows"`
	Through order.Stamp         `json:"through"`
	Waiting frontier.RecordRefs `json:"waiting"`
}

// Grant is a lease's sole right to some windows of a Feed. Its page is their
// wanted records up to Through.
type Grant struct {
	// Number is never used twice in a Subscription.
	Number  uint64          `json:"number"`
	Feed    uuid.UUID       `json:"feed"`
	Windows order.WindowSet `json:"windows"`
	Through order.Position  `json:"through"`
	Records int             `json:"records,omitempty"`
}

// Lease is a member's right to one page, for a time.
type Lease struct {
	Work    uuid.UUID     `json:"work"`
	Holder  Holder        `json:"holder"`
	Epoch   uint64        `json:"epoch"`
	Expires order.Stamp   `json:"expires"`
	Pin     *order.Window `json:"pin,omitempty"`

	Grants []Grant `json:"grants,omitempty"`
	// Granted is when the first of them was made.
	Granted order.Stamp `json:"granted,omitempty"`
	// Limit is what its page was made for, and Attempt which delivery that is.
	Limit   int    `json:"limit,omitempty"`
	Attempt uint64 `json:"attempt,omitempty"`
	// Exhausted were set aside by the fetch with the id ExhaustedBy.
	Exhausted   []SetAside `json:"exhausted,omitempty"`
	ExhaustedBy uuid.UUID  `json:"exhausted_by,omitzero"`
}

// SetAside is a record that has been quarantined or skipped.
type SetAside struct {
	Feed uuid.UUID `json:"feed"`
	frontier.QuarantinedRecord
	Skipped bool `json:"skipped,omitempty"`
}

// SubscriptionView is as much of a Subscription as a call has use for.
type SubscriptionView struct {
	// Started is zero until the frontiers have been fixed.
	Started order.Stamp `json:"started,omitempty"`
	// Lease is the one that the call named, if it is still there.
	Lease *Lease `json:"lease,omitempty"`

	// Members and Leases answer a call with ListMembers.
	Members map[uuid.UUID]uint64 `json:"members,omitempty"`
	Leases  []Lease              `json:"leases,omitempty"`

	// Feeds are left out of the answers to a member's changes. One that is not
	// listed has the zero FeedView.
	Feeds map[uuid.UUID]*FeedView `json:"feeds,omitempty"`
	// Rewinds counts the times that records became wanted again.
	Rewinds uint64 `json:"era,omitempty"`
	// Reserved are the windows that pins keep from the lease.
	Reserved order.WindowSet `json:"barred,omitzero"`
	// Sharers is how many the waiting work is divided among.
	Sharers int `json:"sharers,omitempty"`
	// Wake is when time alone will next free a window, or zero.
	Wake order.Stamp `json:"wake,omitempty"`
	// UnreportedGaps are the gaps that no member is known to have heard of. The ack of a page clears the first.
	UnreportedGaps []api.Gap `json:"untold,omitempty"`

	// Taker answers a Pipe.
	Taker Taker `json:"taker,omitzero"`

	// The rest answer OpInspect.
	Active  int        `json:"active,omitempty"`
	Newest  *Place     `json:"newest,omitempty"`
	Skipped []SetAside `json:"skipped,omitempty"`
	Gap     *api.Gap   `json:"gap,omitempty"`
	Failing *Failing   `json:"failing,omitempty"`
	// Unwritten is what Pipes have taken, and would give back if they were dropped now.
	Unwritten []RecordSpan `json:"unwritten,omitempty"`
}

// Failing is the waiting record that has been delivered in vain most often.
type Failing struct {
	// Place is the record's if it has failed Alone, and else that of the last in its page.
	Place
	Alone    bool   `json:"alone,omitempty"`
	Attempts uint64 `json:"attempts"`
}

// FeedView is a Subscription's progress in one Feed.
type FeedView struct {
	frontier.Frontier
	// Busy windows are granted to other leases, or resting after a failure.
	Busy order.WindowSet `json:"busy,omitzero"`
	// RestEnds is when the first of its resting windows may be delivered again, or zero.
	RestEnds order.Stamp `json:"rest_ends,omitempty"`
}

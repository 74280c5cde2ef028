package api

import "github.com/google/uuid"

// The routes of a Subscription's members.
const (
	RouteMemberJoin       = "/v1/subscriptions/members/join"
	RouteMemberClaim      = "/v1/subscriptions/members/claim"
	RouteMemberRenew      = "/v1/subscriptions/members/renew"
	RouteMemberRelease    = "/v1/subscriptions/members/release"
	RouteMemberTransfer   = "/v1/subscriptions/members/transfer"
	RouteMemberFetch      = "/v1/subscriptions/members/fetch"
	RouteMemberAck        = "/v1/subscriptions/members/ack"
	RouteMemberState      = "/v1/subscriptions/members/state"
	RouteSubscriptionSeek = "/v1/subscriptions/seek"
)

// MediaMemberFrames is a MemberPage in binary.
const MediaMemberFrames = "application/vnd.whitewater.member-frames"

// The limits of a Subscription. A tick is one second.
const (
	DefaultLeaseTicks  = 30
	MaxLeaseTicks      = 600
	MaxLeases          = 256
	MaxLeasesPerMember = 32
	MaxMembers         = 1024
	MaxMemberRecords   = 256 // one page
)

// MemberRequest begins every request of a member. By itself, it is a join.
type MemberRequest struct {
	Subscription string    `json:"subscription"`
	RequestID    uuid.UUID `json:"request_id"`
	// MemberID is made up by the member.
	MemberID uuid.UUID `json:"member_id"`
	// Brief leaves the other members and leases out of the answer.
	Brief bool `json:"brief,omitempty"`
}

// MemberClaim asks for a lease.
type MemberClaim struct {
	MemberRequest
	MemberEpoch uint64 `json:"member_epoch"`
	// WorkID is made up by the member, and names the lease.
	WorkID     uuid.UUID `json:"work_id"`
	LeaseTicks *int      `json:"lease_ticks,omitempty"`
	// KeyWindow, from 0 to 255, keeps that window for this lease.
	KeyWindow *int `json:"key_window,omitempty"`
}

// Held is a request under a lease.
type Held struct {
	MemberRequest
	MemberEpoch uint64    `json:"member_epoch"`
	WorkID      uuid.UUID `json:"work_id"`
	LeaseEpoch  uint64    `json:"lease_epoch"`
}

// MemberRenew gives a live lease a new expiry.
type MemberRenew struct {
	Held
	LeaseTicks *int `json:"lease_ticks,omitempty"`
}

// MemberRelease ends a lease. Its page, if it has one, is delivered again.
type MemberRelease struct {
	Held
	// Failed has that count as a failed attempt at the page's records.
	Failed bool `json:"failed,omitempty"`
	// Untried says that the member is stopping, so no share of the work is left for it. It overrides Failed.
	Untried bool `json:"untried,omitempty"`
}

// MemberTransfer hands a lease and its page to another member. MemberEpoch may be zero.
type MemberTransfer struct {
	Held
	ToMemberID    uuid.UUID `json:"to_member_id"`
	ToMemberEpoch uint64    `json:"to_member_epoch"`
	LeaseTicks    *int      `json:"lease_ticks,omitempty"`
}

// MemberFetch asks for a lease's page. Asking again gives the same one.
type MemberFetch struct {
	Held
	// Limit defaults to 64 and is capped at MaxMemberRecords.
	Limit *int64 `json:"limit,omitempty"`
	// Feed keeps to one Feed of a Domain.
	Feed string `json:"feed,omitempty"`
	// WaitMillis holds an empty page until there is work, for at most MaxWaitMillis,
	// and no longer than the lease lives.
	WaitMillis int64 `json:"wait_ms,omitempty"`
}

// MemberAck acknowledges a page, and ends the lease.
type MemberAck struct {
	Held
	// Cursor is the page's. That of an earlier record acknowledges only through it.
	Cursor Cursor `json:"cursor,omitempty"`
	// FailedCursor, in place of Cursor, says that this record failed, that those
	// before it were handled, and that those after it were not tried.
	FailedCursor     Cursor            `json:"failed_cursor,omitempty"`
	Positions        map[string]string `json:"positions,omitempty"`
	Feed             string            `json:"feed,omitempty"`
	DeliveryEvidence string            `json:"delivery_evidence,omitempty"`
	// These add records to the quarantine and take them out, by their key in
	// Positions, which is the id of their Feed.
	Quarantine        map[string][]Cursor `json:"quarantine,omitempty"`
	ReleaseQuarantine map[string][]Cursor `json:"release_quarantine,omitempty"`
}

// Lease is a member's right to one page at a time.
type Lease struct {
	WorkID           uuid.UUID `json:"work_id"`
	MemberID         uuid.UUID `json:"member_id"`
	MemberEpoch      uint64    `json:"member_epoch"`
	LeaseEpoch       uint64    `json:"lease_epoch"`
	ExpiresAtTick    uint64    `json:"expires_at_tick"`
	ExhaustedApplied bool      `json:"exhausted_applied"`
	KeyWindow        *int      `json:"key_window,omitempty"`
	// Windows counts the key windows that its page holds.
	Windows int `json:"windows"`
}

// MemberState answers every request of a member but fetch.
type MemberState struct {
	Subscription   string               `json:"subscription"`
	MemberEpoch    *uint64              `json:"member_epoch"`
	Tick           uint64               `json:"tick"`
	OwnershipEpoch uint64               `json:"ownership_epoch"`
	Lease          *Lease               `json:"lease"`
	MemberEpochs   map[uuid.UUID]uint64 `json:"member_epochs,omitempty"`
	Leases         map[uuid.UUID]Lease  `json:"leases,omitempty"`
}

// MemberPage answers a MemberFetch.
type MemberPage struct {
	Records []Record `json:"records"`
	MemberPageInfo
}

// MemberPageInfo is all of a MemberPage but its records.
type MemberPageInfo struct {
	RequestID uuid.UUID `json:"request_id"`
	// The ack echoes Cursor, Positions and DeliveryEvidence.
	Cursor           *Cursor           `json:"cursor"`
	Positions        map[string]string `json:"positions"`
	DeliveryEvidence string            `json:"delivery_evidence,omitempty"`
	OwnershipEpoch   uint64            `json:"ownership_epoch"`
	// DeliveryAttempt is the lease's epoch. Attempt is what the budget counts: which
	// delivery this is of the page's most tried record.
	DeliveryAttempt uint64 `json:"delivery_attempt"`
	Attempt         uint64 `json:"attempt,omitempty"`
	// NextDelivery is when the earliest record that is delayed, or resting after a failure, is due. An empty
	// page has none only if no record is known to wait.
	NextDelivery *Nanos `json:"next_delivery_ns"`
	// Exhausted are the records that this fetch set aside.
	Exhausted []SetAside `json:"exhausted"`
	KeyWindow *int       `json:"key_window,omitempty"`
	Gap       *Gap       `json:"gap,omitempty"`
	// Gaps has, in an empty page, every gap that has yet to be acknowledged: one for each Feed. Pages with
	// records take them in turn, as Gap.
	Gaps []Gap `json:"gaps,omitempty"`
	// Sources are the Feeds of the records, which frames do not name.
	Sources []Source `json:"sources,omitempty"`
}

// SubscriptionSeek moves a Subscription that has had a member, and has no live lease.
type SubscriptionSeek struct {
	Subscription string    `json:"subscription"`
	RequestID    uuid.UUID `json:"request_id"`
	Position     StartKind `json:"position"`
	Timestamp    *Nanos    `json:"timestamp_ns,omitempty"`
	Cursor       Cursor    `json:"cursor,omitempty"`
	Feed         string    `json:"feed,omitempty"`
}

// Sought answers a SubscriptionSeek.
type Sought struct {
	RequestID uuid.UUID `json:"request_id"`
	// Cursor marks the seek. It is no record's.
	Cursor         string            `json:"cursor"`
	Positions      map[string]string `json:"positions"`
	OwnershipEpoch uint64            `json:"ownership_epoch"`
}

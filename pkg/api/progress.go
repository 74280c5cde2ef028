package api

import "github.com/google/uuid"

// RouteSubscriptionProgress answers with a SubscriptionProgress.
const RouteSubscriptionProgress = "/v1/admin/subscriptions/progress"

// SubscriptionProgress is where a Subscription stands, and where that is kept.
type SubscriptionProgress struct {
	Subscription   string             `json:"subscription"`
	SubscriptionID uuid.UUID          `json:"subscription_id"`
	Source         ProgressSource     `json:"source"`
	Assignment     ProgressAssignment `json:"assignment"`
	// Committed and Lag are nil until a member has joined.
	Committed *CommittedProgress `json:"committed"`
	Lag       *ProgressLag       `json:"lag"`
	Members   MemberCounts       `json:"members"`
	Replicas  []ProgressReplica  `json:"replicas"`
}

// ProgressSource is a Subscription's Feed or Domain.
type ProgressSource struct {
	Kind Kind      `json:"kind"`
	Name string    `json:"name"`
	ID   uuid.UUID `json:"id"`
}

// ProgressAssignment names the nodes that keep a Subscription's progress.
type ProgressAssignment struct {
	Owner          string   `json:"owner"`
	Replicas       []string `json:"replicas"`
	OwnershipEpoch uint64   `json:"ownership_epoch"`
}

// CommittedProgress is what has been acknowledged. Its maps are by Feed id.
type CommittedProgress struct {
	// Cursor is the newest that has been acknowledged.
	Cursor *Cursor `json:"cursor"`
	// Positions are the Cursors through which every key is done, or "" at the start.
	Positions      map[string]string   `json:"positions"`
	Sequence       uint64              `json:"sequence"`
	RequestID      uuid.UUID           `json:"request_id"`
	OwnershipEpoch uint64              `json:"ownership_epoch"`
	Tick           uint64              `json:"tick"`
	Quarantined    map[string][]Cursor `json:"quarantined"`
	// Deferred is always empty: a window that is passed over keeps its own frontier.
	Deferred map[string][]Cursor `json:"deferred"`
}

// ProgressLag counts the records that are not yet acknowledged, in all and by Feed id.
type ProgressLag struct {
	RecordsBehind uint64             `json:"records_behind"`
	Ranges        map[string]FeedLag `json:"ranges"`
}

// FeedLag is one Feed's part of a ProgressLag.
type FeedLag struct {
	Behind uint64 `json:"behind"`
}

// MemberCounts counts a Subscription's members and live leases.
type MemberCounts struct {
	MemberCount int    `json:"member_count"`
	LeaseCount  int    `json:"lease_count"`
	LastTick    uint64 `json:"last_tick"`
}

// ProgressReplica is one node's copy of a Subscription's progress.
type ProgressReplica struct {
	Node              string `json:"node"`
	Reachable         bool   `json:"reachable"`
	CommittedSequence uint64 `json:"committed_sequence"`
	CommittedEpoch    uint64 `json:"committed_epoch"`
	PreparedPending   bool   `json:"prepared_pending"`
	MemberCount       int    `json:"member_count"`
	LeaseCount        int    `json:"lease_count"`
	Error             string `json:"error,omitempty"`
}

// SubscriptionTelemetry counts a Subscription's calls since it was created.
type SubscriptionTelemetry struct {
	Traffic
	Joins     uint64 `json:"joins"`
	Claims    uint64 `json:"claims"`
	Renews    uint64 `json:"renews"`
	Releases  uint64 `json:"releases"`
	Transfers uint64 `json:"transfers"`
	// AckRanges counts the entries of the positions that were acknowledged.
	AckRanges           uint64 `json:"ack_ranges"`
	Quarantined         uint64 `json:"quarantined_records"`
	ReleasedQuarantined uint64 `json:"released_quarantined_records"`
	Seeks               uint64 `json:"seeks"`
	MembersActive       int    `json:"members_active"`
}

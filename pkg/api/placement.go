package api

import "github.com/google/uuid"

// InspectPlacement is INSPECT PLACEMENT FOR FEED. It answers with a Placement.
type InspectPlacement struct {
	Feed string `json:"feed"`
}

// Tag implements Command.
func (InspectPlacement) Tag() string { return "inspect_placement" }

// Validate implements Command.
func (c InspectPlacement) Validate() error { return CheckName(c.Feed) }

// Placement says where a Feed lives. Its own range fields are the first range's.
type Placement struct {
	FeedID uuid.UUID `json:"feed_id"`
	RangePlacement
	// RetainedRecords and RetainedBytes count one copy of all its ranges, ended ones too.
	RetainedRecords uint64 `json:"retained_records"`
	RetainedBytes   uint64 `json:"retained_bytes"`
	// RangeMap, RangeAssignments and CommitProofs have the ranges that take appends, in window order.
	RangeMap         []RangeSpan      `json:"range_map"`
	RangeAssignments []RangePlacement `json:"range_assignments"`
	CommitProofs     []CommitProof    `json:"commit_proofs"`
	// EndedRanges have been split or merged, and are kept for their records.
	EndedRanges []RangePlacement `json:"ended_ranges"`
	RangeMoves  []Move           `json:"range_move_plans"`
	// OwnerMoves has the ranges whose owner is not the node that control prefers.
	OwnerMoves []Move `json:"owner_move_plans"`
}

// RangeSpan is the key windows that a range covers, both ends included.
type RangeSpan struct {
	RangeID     uuid.UUID `json:"range_id"`
	FirstWindow int       `json:"first_window"`
	LastWindow  int       `json:"last_window"`
}

// CommitProof says which nodes' logs reach a range's last committed entry.
type CommitProof struct {
	RangeID        uuid.UUID `json:"range_id"`
	OwnershipEpoch uint64    `json:"ownership_epoch"`
	CommitIndex    uint64    `json:"commit_index"`
	HeldBy         []string  `json:"held_by"`
}

// RangePlacement says where one range lives, by node name.
type RangePlacement struct {
	RangeSpan
	// Generation counts the changes to its set of nodes.
	Generation uint64 `json:"generation"`
	// Owner is empty while the range has none.
	Owner          string   `json:"owner"`
	OwnershipEpoch uint64   `json:"ownership_epoch"`
	Replicas       []string `json:"replicas"`
	Records        uint64   `json:"records"`
	Bytes          uint64   `json:"bytes"`
	// Copies has one element for each of Replicas.
	Copies []Copy `json:"copies"`
}

// Copy is the condition of one replica.
type Copy struct {
	Node string `json:"node"`
	// Voter is false while the copy is being refilled.
	Voter   bool   `json:"voter"`
	Applied uint64 `json:"applied_index"`
	Records uint64 `json:"records"`
	Bytes   uint64 `json:"bytes"`
	// Error says why the node gave no report.
	Error string `json:"error,omitempty"`
}

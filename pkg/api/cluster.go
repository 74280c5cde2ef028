package api

import "github.com/google/uuid"

// Member is one node, as GET /v1/cluster/members lists it.
type Member struct {
	NodeID string `json:"node_id"`
	// APIURL is empty for a node without a gateway.
	APIURL          string       `json:"api_url"`
	Capacity        int          `json:"capacity"`
	Capabilities    Capabilities `json:"capabilities"`
	Resources       Resources    `json:"resources"`
	ProtocolVersion int          `json:"protocol_version"`
	Build           string       `json:"build"`
	// LastSeenMillis is the time of its last heartbeat, since 1970.
	LastSeenMillis int64 `json:"last_seen_ms"`
	// Local marks the node whose gateway answered.
	Local bool `json:"local"`
}

// NodeCapacity is the weight that the protocol gives a node. All weigh the same.
const NodeCapacity = 100

// Capabilities says which services a node runs.
type Capabilities struct {
	Storage bool `json:"storage"`
	Compute bool `json:"compute"`
	Gateway bool `json:"gateway"`
}

// Resources is what a node has. Zero means not reported.
type Resources struct {
	CPUCores       int    `json:"cpu_cores"`
	MemoryBytes    uint64 `json:"memory_bytes"`
	DiskTotalBytes uint64 `json:"disk_total_bytes"`
	DiskFreeBytes  uint64 `json:"disk_free_bytes"`
	NetworkMbps    int    `json:"network_mbps"`
	FailureDomain  string `json:"failure_domain"`
}

// NodeMetrics answers GET /v1/node/metrics.
type NodeMetrics struct {
	NodeID   string  `json:"node_id"`
	Capacity int     `json:"capacity"`
	Demand   Demand  `json:"demand"`
	Storage  Holding `json:"storage"`
}

// Demand counts what a gateway has served since it started.
type Demand struct {
	RequestsTotal    int64 `json:"requests_total"`
	RequestsInFlight int64 `json:"requests_in_flight"`
	AppendsTotal     int64 `json:"appends_total"`
	AppendBytesTotal int64 `json:"append_bytes_total"`
	ReadsTotal       int64 `json:"reads_total"`
	RecordsReadTotal int64 `json:"records_read_total"`
}

// Holding is what a storage node keeps.
type Holding struct {
	// StreamCount counts its replicas.
	StreamCount int    `json:"stream_count"`
	RecordCount uint64 `json:"record_count"`
	// BytesOnDisk counts the bytes of their logs.
	BytesOnDisk  uint64 `json:"bytes_on_disk"`
	SafeToRemove bool   `json:"safe_to_remove"`
	// RangesBehind counts the ranges placed on the node that it cannot help to
	// commit yet. The node is ready when that is zero.
	RangesBehind int `json:"ranges_behind"`
}

// ControlStatus answers GET /v1/admin/control-plane. Voters are numbered from 1,
// in the order of their names.
type ControlStatus struct {
	// NodeID is the answering node's voter or, if it has none, the leader.
	NodeID           int      `json:"node_id"`
	LeaderID         int      `json:"leader_id"`
	Leader           string   `json:"leader"`
	State            string   `json:"state"`
	CurrentTerm      uint64   `json:"current_term"`
	LastLogIndex     uint64   `json:"last_log_index"`
	LastAppliedIndex uint64   `json:"last_applied_index"`
	Membership       []int    `json:"membership"`
	Voters           []string `json:"voters"`
	CatalogRevision  uint64   `json:"catalog_revision"`
}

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
	RangeAssignments []RangePlacement `json:"range_assignments"`
}

// RangePlacement says where one range lives, by node name.
type RangePlacement struct {
	RangeID     uuid.UUID `json:"range_id"`
	FirstWindow int       `json:"first_window"`
	LastWindow  int       `json:"last_window"`
	// Owner is empty while the range has none.
	Owner          string   `json:"owner"`
	OwnershipEpoch uint64   `json:"ownership_epoch"`
	Replicas       []string `json:"replicas"`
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
	// Error says why the node gave no report.
	Error string `json:"error,omitempty"`
}

// RecoverFeed is RECOVER FEED. It goes on from the one surviving copy of each
// range that has lost the others. Without Confirm it only says what that would
// lose. It answers with a Recovery.
type RecoverFeed struct {
	Feed    string `json:"feed"`
	Confirm bool   `json:"confirm,omitempty"`
}

// Tag implements Command.
func (RecoverFeed) Tag() string { return "recover_feed" }

// Validate implements Command.
func (c RecoverFeed) Validate() error { return CheckName(c.Feed) }

// Recovery lists a Feed's lost ranges.
type Recovery struct {
	Recovered bool        `json:"recovered"`
	Ranges    []LostRange `json:"ranges"`
}

// LostRange is a range with one copy left.
type LostRange struct {
	RangeID  uuid.UUID `json:"range_id"`
	Survivor string    `json:"survivor"`
	// Records are known to be kept. Any acknowledged after LastIngestTime may be lost.
	Records        uint64 `json:"records"`
	LastIngestTime Nanos  `json:"last_ingest_time_ns"`
}

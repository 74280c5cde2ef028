package api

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
	// OldCopy says that the node was started from an old copy of its directory, and takes no part.
	OldCopy bool `json:"old_copy,omitempty"`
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

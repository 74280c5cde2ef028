package api

// The protocol's limits.
const (
	MaxRecordBytes     = 64 << 20 // one record, as a frame body
	MaxPageBytes       = 96 << 20 // one page of a read
	MaxPageRecords     = 65536
	MaxBatchRecords    = 1000     // one append-batch request
	MaxBatchTextBytes  = 64 << 20 // the base64 text of one append-batch request
	MaxMetadataEntries = 65535
	MaxMetadataName    = 65535
	MaxNameBytes       = 512
	MaxWaitMillis      = 30_000 // one long poll
)

// Health answers GET /health.
type Health struct {
	Status   string   `json:"status"`
	NodeID   string   `json:"node_id"`
	Members  int      `json:"members"`
	Protocol Protocol `json:"protocol"`
	Limits   Limits   `json:"limits"`
}

// Protocol is a version of the wire protocol. Only Major decides compatibility.
type Protocol struct {
	Major int `json:"major"`
	Minor int `json:"minor"`
}

// CurrentProtocol is the version that this package describes.
func CurrentProtocol() Protocol { return Protocol{Major: 1, Minor: 0} }

// Limits are the bounds that a server advertises.
type Limits struct {
	MaxFrameBytes         int `json:"max_frame_bytes"`
	MaxCommittedReadBytes int `json:"max_committed_read_bytes"`
	MaxLogicalReadFrames  int `json:"max_logical_read_frames"`
	MaxLogicalReadRanges  int `json:"max_logical_read_ranges"`
	MemberFetchMaxLimit   int `json:"subscription_member_fetch_max_limit"`
	MemberMaxLeaseTicks   int `json:"subscription_member_max_lease_ticks"`
}

// PinnedLimits are the values that the protocol fixes for every server.
func PinnedLimits() Limits {
	return Limits{
		MaxFrameBytes:         MaxRecordBytes,
		MaxCommittedReadBytes: MaxPageBytes,
		MaxLogicalReadFrames:  MaxPageRecords,
		MaxLogicalReadRanges:  128,
		MemberFetchMaxLimit:   256,
		MemberMaxLeaseTicks:   600,
	}
}

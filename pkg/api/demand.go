package api

import "github.com/google/uuid"

// The demand routes of Feeds.
const (
	RouteFeedDemand = "/v1/admin/demand/feeds"
	RouteHotKeys    = "/v1/admin/demand/hot-keys"
)

// FeedDemand answers RouteFeedDemand, with a row for every Feed.
type FeedDemand struct {
	// Node is the one that answered. The counters are the whole Riverbed's.
	Node string `json:"node"`
	// Scope says since when they count, and names any gateway that was left out.
	Scope   string                      `json:"scope"`
	Feeds   []FeedDemandRow             `json:"feeds"`
	Domains map[string]FeedDomainDemand `json:"domains"`
}

// FeedDemandRow is one Feed's part of FeedDemand.
type FeedDemandRow struct {
	Feed   string `json:"feed"`
	Domain string `json:"domain"`
	FeedCounters
}

// FeedDomainDemand sums a Domain's Feeds.
type FeedDomainDemand struct {
	Feeds int `json:"feeds"`
	FeedCounters
}

// FeedCounters count a Feed's traffic. Bytes are those of records as they are stored.
type FeedCounters struct {
	AppendedRecords uint64 `json:"appended_records"`
	AppendedBytes   uint64 `json:"appended_bytes"`
	// ReadPages counts pages, and the batches of streams.
	ReadPages   uint64 `json:"read_pages"`
	RecordsRead uint64 `json:"records_read"`
	ReadBytes   uint64 `json:"read_bytes"`
	// Moves counts the times that a range which the Feed still has was given another node.
	Moves uint64 `json:"moves"`
	// MovedRecords and MovedBytes are what those ranges held at the end of each move.
	MovedRecords uint64 `json:"moved_records"`
	MovedBytes   uint64 `json:"moved_bytes"`
	// MovedSkippedRecords is zero: a new replica begins empty, so there is none that it has already.
	MovedSkippedRecords uint64 `json:"moved_skipped_records"`
	Copying
}

// Copying counts what owners have sent their followers of a Feed.
type Copying struct {
	// ReplicatedFrames are owners' messages to followers, and ReplicatedWireBytes the log entries in them.
	ReplicatedFrames    uint64 `json:"replicated_frames"`
	ReplicatedWireBytes uint64 `json:"replicated_wire_bytes"`
	// ReplicatedCommits are the batches that a majority has synced.
	ReplicatedCommits uint64 `json:"replicated_commits"`
}

// Plus adds two sets of counters.
func (c Copying) Plus(d Copying) Copying {
	return Copying{
		ReplicatedFrames:    c.ReplicatedFrames + d.ReplicatedFrames,
		ReplicatedWireBytes: c.ReplicatedWireBytes + d.ReplicatedWireBytes,
		ReplicatedCommits:   c.ReplicatedCommits + d.ReplicatedCommits,
	}
}

// Plus adds two sets of counters.
func (c FeedCounters) Plus(d FeedCounters) FeedCounters {
	return FeedCounters{
		AppendedRecords: c.AppendedRecords + d.AppendedRecords,
		AppendedBytes:   c.AppendedBytes + d.AppendedBytes,
		ReadPages:       c.ReadPages + d.ReadPages,
		RecordsRead:     c.RecordsRead + d.RecordsRead,
		ReadBytes:       c.ReadBytes + d.ReadBytes,
		Moves:           c.Moves + d.Moves,
		MovedRecords:    c.MovedRecords + d.MovedRecords,
		MovedBytes:      c.MovedBytes + d.MovedBytes,
		Copying:         c.Copying.Plus(d.Copying),
	}
}

// HotKeys answers RouteHotKeys.
type HotKeys struct {
	HotKeys []HotKey `json:"hot_keys"`
}

// Token is a key's XXH64 in 16 hex digits. The first two are its key window.
type Token string

// HotKey is a key that has had more than half of its range's records for a while.
type HotKey struct {
	Feed    string    `json:"feed"`
	RangeID uuid.UUID `json:"range_id"`
	// RangeEnd is nil for the Feed's last range.
	RangeStart Token  `json:"range_start"`
	RangeEnd   *Token `json:"range_end_exclusive"`
	Token      Token  `json:"token"`
	// ShareBasisPoints is its share, in hundredths of a percent, of the WindowRecords
	// that the range took in about the last second.
	ShareBasisPoints int    `json:"share_bps"`
	WindowRecords    uint64 `json:"window_records"`
	WindowBytes      uint64 `json:"window_bytes"`
	NextToken        *Token `json:"next_token"`
	// IsolatingBoundary is where the range would split next. It is nil once the range
	// is the key's window alone.
	IsolatingBoundary *Token `json:"isolating_boundary"`
}

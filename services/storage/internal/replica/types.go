package replica

import (
	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// ID is a replica's Raft id. Within a range it is never used twice.
type ID uint64

// Status is what this node believes of a storage node.
type Status struct {
	// Live stands in for the heartbeats of all idle ranges.
	Live bool
	// Steady means live for long enough to be handed ranges.
	Steady bool
	// Leaving means stopping on purpose.
	Leaving bool
	Space   Space
}

// Space is how much room a node's disk has.
type Space uint8

const (
	// SpaceOK takes appends.
	SpaceOK Space = iota
	// SpaceLow starts no appends, but still stores those under way.
	SpaceLow
	// SpaceExhausted stores no records at all. What is left is kept for elections and drops.
	SpaceExhausted
)

// Effects is what the node should do for its Set.
type Effects struct {
	// Messages may be lost or reordered.
	Messages []Message
	// Writes must be synced in order, and reported with Written.
	Writes []Write
	// Fetches must each be answered with Fetched.
	Fetches []*Fetch
	// Fault means that the node must stop.
	Fault error
}

// Message is a Raft message or one of the others, to or from another node.
type Message struct {
	Peer  catalog.StoreID
	Range uuid.UUID
	Raft  *raftpb.Message
	// Point goes with Raft: see pointOf.
	Point        Point
	Offer        *Offer
	Conflict     *Conflict
	RemovalCheck *RemovalCheck
}

// Write is a change to one replica's stored form, or else to the StoreHistory.
type Write struct {
	// Version is the store's once the Write is done.
	Version catalog.StoreVersion
	// A Write with one of these has no other change.
	Lineage *Lineage
	Seen    map[catalog.StoreID]catalog.StoreVersion

	Range, Feed uuid.UUID
	Log         LogID
	// A Descriptor that is Gone deletes the rest of the replica.
	Descriptor *Descriptor
	// Entries replace those from their first index on.
	Entries []*raftpb.Entry
	// Owned says that the range is owned here, which is where its readers come first.
	Owned bool
	// Copies lie beyond Bounds, until a Snapshot makes them part of the log.
	Copies []*raftpb.Entry
	Bounds Bounds
	// Terms is nil unless it has changed.
	Terms    []TermStart
	Requests []dedup.Request
	// Checkpoint is an encoded State. It must not be stored ahead of Requests.
	Checkpoint []byte
	// Cut, if set, is the Checkpoint's. What lies behind it may be deleted.
	Cut *entry.Cut
	// Forget deletes a Gone Descriptor, and its dropped Feed's request ids.
	Forget bool
}

// Saved is a replica as its Writes left it.
type Saved struct {
	Descriptor
	Bounds Bounds
	Terms  []TermStart
	State  State
	// Tail holds the entries after State.Applied.
	Tail []*raftpb.Entry
}

// Limits bounds the memory and the recovery time of a Set.
type Limits struct {
	// CacheBytes of applied entries are kept for followers that are a little
	// behind. Those further behind fetch from disk.
	CacheBytes int
	// WritingBytes may wait for the disk. Past it, entries from owners are
	// dropped, and sent again later.
	WritingBytes int
	// A checkpoint is due after CheckpointBytes or CheckpointEntries, which
	// bounds what a restart replays.
	CheckpointBytes, CheckpointEntries int
}

// DefaultLimits suit a real node.
func DefaultLimits() Limits {
	return Limits{CacheBytes: 64 << 20, WritingBytes: 256 << 20, CheckpointBytes: 8 << 20, CheckpointEntries: 2048}
}

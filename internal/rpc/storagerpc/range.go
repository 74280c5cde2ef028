// Package storagerpc holds the calls that the storage service answers, and their messages.
package storagerpc

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A range's owner answers these. Any other replica answers with a RedirectError,
// and so does every replica of a range that has ended.
const (
	// RangeHead gives the range's end, once the owner has confirmed its quorum.
	RangeHead rpc.Route[RangeCall, Head] = "/range/head"
	// RangeWatch waits until the range has a record stamped after Stamp, or
	// a seal that the caller does not know of.
	RangeWatch rpc.Route[RangeCall, Update] = "/range/watch"
	// RangeClose gives a Head that covers every record that has, or ever will
	// have, a stamp at or before Stamp.
	RangeClose rpc.Route[RangeCall, Head] = "/range/close"
	// RangeFence commits the lowest epoch at which a Writer may append.
	RangeFence rpc.Route[Fence, rpc.Nothing] = "/range/fence"
	// RangeClaim commits a producer's session.
	RangeClaim rpc.Route[Claim, Claimed] = "/range/claim"
	// RangeSplit ends the range, and starts two in its place.
	RangeSplit rpc.Route[Split, rpc.Nothing] = "/range/split"
	// RangeMerge offers the range's next neighbour to end both, and start one in their place.
	RangeMerge rpc.Route[Merge, rpc.Nothing] = "/range/merge"
)

// The owner answers these even if the range has ended.
const (
	// RangeTimeline says how the range's records lie in time, and around Stamp.
	RangeTimeline rpc.Route[RangeCall, Timeline] = "/range/timeline"
	// RangeTrim commits that the range's records through Stamp are gone.
	RangeTrim rpc.Route[RangeCall, rpc.Nothing] = "/range/trim"
)

// RangeExpire is RangeTrim for a range that has not ended, which then tells readers and its successors.
const RangeExpire rpc.Route[RangeCall, rpc.Nothing] = "/range/expire"

// StoreSettle returns once a node's disk reflects the catalog at a Version.
const StoreSettle rpc.Route[catalog.Version, rpc.Nothing] = "/store/settle"

// StoreHolding asks a node what it keeps.
const StoreHolding rpc.Route[rpc.Nothing, api.Holding] = "/store/holding"

// RangeRecover has a lost range's one surviving replica go on alone.
const RangeRecover rpc.Route[RangeCall, rpc.Nothing] = "/range/recover"

// RangeCall names a range and, for some calls, a stamp.
type RangeCall struct {
	Range uuid.UUID   `json:"range"`
	Stamp order.Stamp `json:"stamp,omitempty"`
	// Sealed says that the caller knows the range to be sealed.
	Sealed bool `json:"sealed,omitempty"`
}

// Head is how far a range's committed log reaches.
type Head struct {
	// Index is that of the newest entry with records, or zero. A replica that has
	// applied it can serve everything that the Head covers.
	Index uint64 `json:"index"`
	// Last is the newest stamp in the range or its predecessors, or zero.
	Last order.Stamp `json:"last"`
	// Expired is the stamp through which the whole Feed's records are gone.
	Expired order.Stamp `json:"expired,omitempty"`
	// Sealed says that there will never be another record.
	Sealed bool `json:"sealed,omitempty"`
}

// Update answers a RangeWatch.
type Update struct {
	Head Head `json:"head"`
	// Newest, if set, is the body of a Frame with all of the range's records that are stamped
	// after Since. A small append thus reaches those who wait for it without a Scan.
	Newest []byte      `json:"newest,omitempty"`
	Since  order.Stamp `json:"since,omitempty"`
}

// EndsWatch reports whether the Head ends a RangeWatch.
func (h Head) EndsWatch(call RangeCall) bool { return h.Last > call.Stamp || h.Sealed && !call.Sealed }

// Fence shuts a Writer's epochs below Floor out of a range or, with Seal, everyone.
type Fence struct {
	Range  uuid.UUID   `json:"range"`
	Writer uuid.UUID   `json:"writer"`
	Floor  order.Epoch `json:"floor"`
	Seal   bool        `json:"seal,omitempty"`
}

// Claim asks a range to make Holder the producer's session at Epoch. If it is neither Named nor to
// Renew, it asks only for the time.
type Claim struct {
	Range    uuid.UUID   `json:"range"`
	Producer uuid.UUID   `json:"producer"`
	Epoch    order.Epoch `json:"epoch"`
	// Holder tells a repeated Claim from a rival's at the same Epoch.
	Holder uuid.UUID `json:"holder"`
	Named  bool      `json:"named"`
	// Renew has an unnamed producer that does not date its batches be kept for longer.
	Renew bool `json:"renew,omitempty"`
}

// ProducerRenewal is how often that is asked for, while the producer has a stream.
const ProducerRenewal = 10 * time.Minute

// Claimed is the producer's session after a Claim, whoever holds it.
type Claimed struct {
	Epoch  order.Epoch `json:"epoch"`
	Holder uuid.UUID   `json:"holder"`
	// Acked is the highest cumulative acknowledgement that the range has seen.
	Acked order.Offset `json:"acked"`
	// Now is the range's time, if that is what was asked for.
	Now order.Stamp `json:"now,omitempty"`
}

// Split cuts a range in two.
type Split struct {
	Range uuid.UUID `json:"range"`
	// At is the first window of the upper successor.
	At order.Window `json:"at"`
	// Seed names the successors.
	Seed uuid.UUID `json:"seed"`
}

// Merge joins a range with the one whose windows follow its own.
type Merge struct {
	Range     uuid.UUID     `json:"range"`
	Neighbour catalog.Range `json:"neighbour"`
	// Seed names the successor.
	Seed uuid.UUID `json:"seed"`
}

// SuccessorID is the id of the range with that span which a Split or a Merge starts.
func SuccessorID(seed uuid.UUID, span order.Span) uuid.UUID {
	return uuid.NewSHA1(seed, []byte(span.String()))
}

// Timeline is what retention needs to know of a range.
type Timeline struct {
	// Through is the newest stamp that is kept, at or before the one asked about, or zero.
	Through order.Stamp `json:"through"`
	// Marks are spread evenly over what is kept, oldest first.
	Marks []Mark `json:"marks"`
}

// Mark says that Bytes of a range's records are stamped at From or later.
type Mark struct {
	From  order.Stamp `json:"from"`
	Bytes uint64      `json:"bytes"`
}

// RangeReport asks any replica about itself.
const RangeReport rpc.Route[RangeCall, ReplicaReport] = "/range/report"

// ReplicaReport is one replica's view of its range.
type ReplicaReport struct {
	Store catalog.StoreID `json:"store"`
	// Owner is zero while there is none. Epoch is the Raft term.
	Owner  catalog.StoreID   `json:"owner"`
	Epoch  uint64            `json:"epoch"`
	Voters []catalog.StoreID `json:"voters"`
	// Last is the index of the log's last entry, and Applied that of the last
	// one known here to be committed.
	Last    uint64 `json:"last"`
	Applied uint64 `json:"applied"`
	Head    Head   `json:"head"`
	// Records and Bytes count what is kept.
	Records uint64 `json:"records"`
	Bytes   uint64 `json:"bytes"`
	// Survivor marks the only voter left of a range that has lost its majority.
	Survivor bool `json:"survivor,omitempty"`
}

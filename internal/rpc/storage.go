package rpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A range's owner answers these. Any other replica answers with a RedirectError.
const (
	// RangeHead gives the range's end, once the owner has confirmed its quorum.
	RangeHead Route[RangeCall, Head] = "/range/head"
	// RangeWatch waits until the range has a record stamped after Stamp, or
	// a seal that the caller does not know of.
	RangeWatch Route[RangeCall, Head] = "/range/watch"
	// RangeClose gives a Head that covers every record that has, or ever will
	// have, a stamp at or before Stamp.
	RangeClose Route[RangeCall, Head] = "/range/close"
	// RangeFence commits the lowest epoch at which a Writer may append.
	RangeFence Route[Fence, Nothing] = "/range/fence"
	// RangeClaim commits a producer's session.
	RangeClaim Route[Claim, Claimed] = "/range/claim"
)

// StoreSettle returns once a node's disk reflects the catalog at a Version.
const StoreSettle Route[catalog.Version, Nothing] = "/store/settle"

// StoreHolding asks a node what it keeps.
const StoreHolding Route[Nothing, api.Holding] = "/store/holding"

// RangeRecover has a lost range's one surviving replica go on alone.
const RangeRecover Route[RangeCall, Nothing] = "/range/recover"

// RangeCall names a range and, for some calls, a stamp.
type RangeCall struct {
	Range uuid.UUID   `json:"range"`
	Stamp order.Stamp `json:"stamp,omitempty"`
	// Sealed says that the caller knows the range to be sealed.
	Sealed bool `json:"sealed,omitempty"`
}

// Head is how far a range's committed log reaches.
type Head struct {
	// Index is that of the newest entry with records. A replica that has applied
	// it can serve everything that the Head covers.
	Index uint64 `json:"index"`
	// Last is the newest record's stamp, or zero.
	Last order.Stamp `json:"last"`
	// Sealed says that there will never be another.
	Sealed bool `json:"sealed,omitempty"`
}

// IsNewsTo reports whether the Head ends a RangeWatch.
func (h Head) IsNewsTo(call RangeCall) bool { return h.Last > call.Stamp || h.Sealed && !call.Sealed }

// Fence shuts a Writer's epochs below Floor out of a range or, with Seal, everyone.
type Fence struct {
	Range  uuid.UUID   `json:"range"`
	Writer uuid.UUID   `json:"writer"`
	Floor  order.Epoch `json:"floor"`
	Seal   bool        `json:"seal,omitempty"`
}

// Claim asks a range to make Holder the producer's session at Epoch.
type Claim struct {
	Range    uuid.UUID   `json:"range"`
	Producer uuid.UUID   `json:"producer"`
	Epoch    order.Epoch `json:"epoch"`
	// Holder tells a repeated Claim from a rival's at the same Epoch.
	Holder uuid.UUID `json:"holder"`
	Named  bool      `json:"named"`
}

// Claimed is the producer's session after a Claim, whoever holds it.
type Claimed struct {
	Epoch  order.Epoch `json:"epoch"`
	Holder uuid.UUID   `json:"holder"`
	// Acked is the highest cumulative acknowledgement that the range has seen.
	Acked order.Offset `json:"acked"`
}

// RangeReport asks any replica about itself.
const RangeReport Route[RangeCall, ReplicaReport] = "/range/report"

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
	Records uint64 `json:"records"`
	// Survivor marks the only voter left of a range that has lost its majority.
	Survivor bool `json:"survivor,omitempty"`
}

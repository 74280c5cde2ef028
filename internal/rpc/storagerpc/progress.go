package storagerpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A system range keeps the progress of Readers and Subscriptions.
const (
	// RangeProgress has the owner run one call.
	RangeProgress rpc.Route[ProgressCall, ProgressAnswer] = "/range/progress"
	// RangeProgressWatch waits at the owner until the resource's Version is another.
	RangeProgressWatch rpc.Route[ProgressWatch, rpc.Nothing] = "/range/progress/watch"
	// RangeProgressCopy asks any replica what it has applied.
	RangeProgressCopy rpc.Route[ProgressWatch, api.ProgressReplica] = "/range/progress/copy"
)

// Op is what a ProgressCall does. Telemetry shows the value of the last.
type Op string

// What Readers and Subscriptions both do.
const (
	// OpInspect changes nothing.
	OpInspect Op = "look"
	// OpFetch is OpInspect in a session or under a lease, and counts as a fetch.
	OpFetch Op = "fetch"
	// OpCheck is OpFetch, for a fetch that has been counted.
	OpCheck Op = "check"
	OpAck   Op = "ack"
	OpSeek  Op = "seek"
	// OpSkipExpired passes over records that have expired.
	OpSkipExpired Op = "overtaken"
)

// ProgressCall is a call on one Reader or one Subscription.
type ProgressCall struct {
	Range    uuid.UUID `json:"range,omitzero"`
	Resource uuid.UUID `json:"resource"`
	Op       Op        `json:"op"`
	Request  uuid.UUID `json:"request,omitzero"`
	// Digest, if set, is a hash of what the client sent. The Request is then
	// remembered, and is not run twice.
	Digest uint64 `json:"digest,omitempty"`
	// One of these is set.
	Reader       *ReaderCall       `json:"reader,omitempty"`
	Subscription *SubscriptionCall `json:"subscription,omitempty"`
}

// ProgressAnswer is a Reader or a Subscription after a call.
type ProgressAnswer struct {
	// Now is the clock of the range's Owner, and Term its ownership epoch.
	Owner catalog.StoreID `json:"owner"`
	Now   order.Stamp     `json:"now"`
	Term  uint64          `json:"term"`
	// Version changes with whatever might end a long poll.
	Version uint64 `json:"version"`
	// Epoch is the session's or the member's, as the request left it when it first ran.
	Epoch uint64 `json:"epoch,omitempty"`
	// Sequence counts the changes, and Request made the last that a client asked for.
	Sequence uint64    `json:"sequence"`
	Request  uuid.UUID `json:"request,omitzero"`

	Reader       *ReaderState      `json:"reader,omitempty"`
	Subscription *SubscriptionView `json:"subscription,omitempty"`
	// Counts answer OpInspect.
	Counts *Counts `json:"counts,omitempty"`
}

// Counts is the traffic of one Reader or Subscription.
type Counts struct {
	Calls       map[Op]uint64 `json:"calls,omitempty"`
	Records     uint64        `json:"records,omitempty"`
	AckedFeeds  uint64        `json:"acked_feeds,omitempty"`
	Quarantined uint64        `json:"quarantined,omitempty"`
	Released    uint64        `json:"released,omitempty"`
	LastOp      Op            `json:"last_op,omitempty"`
	LastAt      order.Stamp   `json:"last_at,omitempty"`
}

// ProgressWatch names a resource, and the Version that the caller has seen.
type ProgressWatch struct {
	Range    uuid.UUID `json:"range"`
	Resource uuid.UUID `json:"resource"`
	Version  uint64    `json:"version,omitempty"`
}

package controlrpc

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The control leader answers these. Reach it with AskControl.
const (
	// Reshape takes the next step of a split or a merge. Ask again until none is Left.
	Reshape rpc.Subject[ReshapeRequest, ReshapeProgress] = "control.reshape"
	// Demand gives the counters that placement goes by.
	Demand rpc.Subject[DemandRequest, FeedTraffic] = "control.demand"
	// Stored gives, for each of some Domains, the bytes that one copy of its Feeds keeps.
	Stored rpc.Subject[[]uuid.UUID, map[uuid.UUID]uint64] = "control.stored"
)

// ReshapeRequest asks for each of a Feed's ranges to be split in two, or for them to be
// merged in pairs.
type ReshapeRequest struct {
	Feed  uuid.UUID `json:"feed"`
	Merge bool      `json:"merge,omitempty"`
	// Seed is the same for each step and each retry of one request.
	Seed uuid.UUID `json:"seed"`
}

// ReshapeProgress says how many ranges the Feed has, and how many of them have yet to change.
type ReshapeProgress struct {
	Ranges int `json:"ranges"`
	Left   int `json:"left"`
}

// DemandRequest can leave out the counters, which grow with the number of Feeds.
type DemandRequest struct {
	OnlyHot bool `json:"only_hot,omitempty"`
}

// FeedTraffic is what ranges have reported to the present leader.
type FeedTraffic struct {
	// Since is when the counters were zero, and At when they were last added to.
	Since    time.Time              `json:"since"`
	At       time.Time              `json:"at"`
	Appended map[uuid.UUID]Appended `json:"appended"`
	Hot      []HotRange             `json:"hot"`
}

// Appended counts what a Feed has taken, and the copying of it.
type Appended struct {
	Records uint64      `json:"records"`
	Bytes   uint64      `json:"bytes"`
	Copying api.Copying `json:"copying,omitzero"`
}

// Plus adds two counts.
func (a Appended) Plus(b Appended) Appended {
	return Appended{Records: a.Records + b.Records, Bytes: a.Bytes + b.Bytes, Copying: a.Copying.Plus(b.Copying)}
}

// HotRange is a range that one key has dominated for a while, with its latest Traffic.
type HotRange struct {
	Feed    uuid.UUID          `json:"feed"`
	Range   uuid.UUID          `json:"range"`
	Span    order.Span         `json:"span"`
	Traffic storagerpc.Traffic `json:"traffic"`
}

package storagerpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// StoreLoad asks a node about the ranges that it owns. Only control's leader does.
const StoreLoad rpc.Route[LoadRequest, Loads] = "/store/load"

// LoadRequest asks for the ranges that have changed since the last one, or for All.
type LoadRequest struct {
	All bool `json:"all,omitempty"`
}

// Loads answers a LoadRequest.
type Loads struct {
	// Now is the time by which the node stamps records.
	Now    order.Stamp `json:"now"`
	Ranges []RangeLoad `json:"ranges,omitempty"`
}

// RangeLoad is what an owner reports of its range.
type RangeLoad struct {
	Range uuid.UUID `json:"range"`
	Epoch uint64    `json:"epoch"`
	// Settled is the last placement that the group has reached, and Voters its stores.
	Settled catalog.Generation `json:"settled,omitempty"`
	Voters  []catalog.StoreID  `json:"voters"`
	// Lagging counts the members that cannot be reached or are catching up.
	Lagging int `json:"lagging,omitempty"`

	Head Head `json:"head"`
	// Records and Bytes are what it keeps.
	Records uint64 `json:"records,omitempty"`
	Bytes   uint64 `json:"bytes,omitempty"`
	// Oldest is no later than the first record that is kept, and zero if none is.
	Oldest order.Stamp `json:"oldest,omitempty"`
	// Successors are set once the range has ended.
	Successors []catalog.Range `json:"successors,omitempty"`
	// Awaits is the neighbour that has yet to answer an offer to merge.
	Awaits uuid.UUID `json:"awaits,omitzero"`

	Traffic Traffic `json:"traffic,omitzero"`
	// Replicated is since it was last asked.
	Replicated api.Copying `json:"replicated,omitzero"`
}

// RecordCost is what handling a record costs, in bytes of load.
const RecordCost = 64

// Traffic is what a range has taken since it was last asked.
type Traffic struct {
	Records uint64 `json:"records"`
	Bytes   uint64 `json:"bytes"`
	// Middle is the first window of the upper half of the load.
	Middle order.Window `json:"middle"`
	// Hot is the key with most of the records, if one has.
	Hot HotKey `json:"hot,omitzero"`
}

// HotKey is a key, known by its hash, and its share of a range's records.
type HotKey struct {
	Hash order.KeyHash `json:"hash"`
	// Share is in hundredths of a percent.
	Share int `json:"share"`
}

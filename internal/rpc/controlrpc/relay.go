package controlrpc

import (
	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// Storage and index nodes answer these, for a gateway that cannot reach control.
const (
	// RelaySync passes a Sync on to control.
	RelaySync rpc.Route[SyncRequest, catalog.Delta] = "/catalog/sync"
	// RelayCopy gives all that the node's own mirror has beyond a Version, or nil if it is no further.
	RelayCopy rpc.Route[catalog.Version, *Update] = "/catalog/copy"
)

package host

import (
	"context"
	"maps"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// Follow takes one step of the catalog's mirror. Steps must not overlap.
func (h *Host) Follow(before, after catalog.State) {
	since := before.Change
	if before.Riverbed != after.Riverbed {
		since = 0
	}
	moved := false
	for node := range after.Nodes.Since(since) {
		h.network.Connect(h.ctx, node)
		known := h.nodes[node.ID]
		moved = moved || known.Addr != node.Addr || known.Dropped != node.Dropped
		h.nodes[node.ID] = node
	}
	if moved {
		nodes := slices.Collect(maps.Values(h.nodes))
		h.committer.do(h.ctx, func() error { return h.Store.SaveNodes(nodes) })
	}
	own, _ := after.Nodes.Get(h.Dir.ID)
	h.post(func() {
		h.set.WitnessByControl(own.Seen)
		h.set.Follow(after, since)
	})
}

// AwaitSynced returns once every step that Follow has taken is on disk.
func (h *Host) AwaitSynced(ctx context.Context) (rpc.Nothing, error) {
	return await(ctx, h, func(reply func(rpc.Nothing, error)) {
		h.set.AfterWrites(func() { reply(rpc.Nothing{}, nil) })
	})
}

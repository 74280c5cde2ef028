package client

import (
	"context"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// StorageNodes lists the storage nodes by name, with retired ones that are still running.
func (c *Client) StorageNodes(ctx context.Context) ([]api.StorageNode, error) {
	return listAll[api.StorageNode](ctx, c, api.ListStorageNodes)
}

// DrainStorageNode starts to move a node's replicas away, and returns at once.
// InspectDrain says how far that has come.
func (c *Client) DrainStorageNode(ctx context.Context, node string) error {
	return c.do(ctx, api.DrainStorageNode{Node: node})
}

// UndrainStorageNode lets a node take replicas again. It fails with api.NotFound if
// the node is not draining.
func (c *Client) UndrainStorageNode(ctx context.Context, node string) error {
	return c.do(ctx, api.UndrainStorageNode{Node: node})
}

// InspectDrain says what a node still holds, what is moving, and what cannot.
func (c *Client) InspectDrain(ctx context.Context, node string) (api.Drain, error) {
	return RunOne[api.Drain](ctx, c, api.InspectDrain{Node: node})
}

// RetireStorageNode takes a node out of the Riverbed. It fails with api.NotAllowed
// while the node holds a replica.
func (c *Client) RetireStorageNode(ctx context.Context, node string) error {
	return c.do(ctx, api.RetireStorageNode{Node: node})
}

// RegisterStorageNode lets a retired node join again. Any other registers itself.
func (c *Client) RegisterStorageNode(ctx context.Context, node api.RegisterStorageNode) (api.NodeRegistration, error) {
	return RunOne[api.NodeRegistration](ctx, c, node)
}

// ReportNodeCapacity records the memory and bandwidth that a node does not measure itself.
func (c *Client) ReportNodeCapacity(
	ctx context.Context, node string, capacity api.Resources,
) (api.CapacityReport, error) {
	return RunOne[api.CapacityReport](ctx, c, api.ReportNodeCapacity{Node: node, Capacity: capacity})
}

package observe

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Compatibility answers SHOW COMPATIBILITY.
func (s Service) Compatibility(ctx context.Context) (api.Result, error) {
	members, err := s.Members(ctx)
	c := api.Compatibility{
		CatalogSchemaVersion: catalog.Format, SupportedCatalogSchemaVersion: catalog.Format,
		NodeProtocolVersion: controlrpc.Format, MinNodeProtocolVersion: controlrpc.Format,
		Nodes: []api.NodeVersion{}, IncompatibleReports: []api.NodeVersion{},
	}
	for _, m := range members {
		node := api.NodeVersion{Node: m.NodeID, ProtocolVersion: m.ProtocolVersion, Build: m.Build}
		c.Nodes = append(c.Nodes, node)
		if m.ProtocolVersion < c.MinNodeProtocolVersion {
			c.IncompatibleReports = append(c.IncompatibleReports, node)
		}
		if m.Local {
			c.Build = m.Build
		}
	}
	return catalog.NewResult("SHOW", c, "showing compatibility"), err
}

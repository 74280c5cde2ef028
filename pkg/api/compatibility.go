package api

// ListCompatibility shows one Compatibility, and not an array.
const ListCompatibility Listing = "compatibility"

// Compatibility says which formats a Riverbed's nodes speak, as of an upgrade.
type Compatibility struct {
	CatalogSchemaVersion          int           `json:"catalog_schema_version"`
	SupportedCatalogSchemaVersion int           `json:"supported_catalog_schema_version"`
	NodeProtocolVersion           int           `json:"node_protocol_version"`
	MinNodeProtocolVersion        int           `json:"min_node_protocol_version"`
	Build                         string        `json:"build"`
	Nodes                         []NodeVersion `json:"nodes"`
	// IncompatibleReports are those of Nodes below MinNodeProtocolVersion.
	IncompatibleReports []NodeVersion `json:"incompatible_reports"`
}

// NodeVersion is what one node runs.
type NodeVersion struct {
	Node            string `json:"node"`
	ProtocolVersion int    `json:"protocol_version"`
	Build           string `json:"build"`
}

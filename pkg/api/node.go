package api

import (
	"cmp"

	"github.com/google/uuid"
)

// ListStorageNodes is SHOW STORAGE NODES. It answers with StorageNodes.
const ListStorageNodes Listing = "storage_nodes"

// Exclusion is a reason for a storage node to be given no replica.
type Exclusion string

// The reasons.
const (
	NodeDraining Exclusion = "draining"
	NodeRetired  Exclusion = "retired"
	// NodeSilent has not been heard from for a few seconds.
	NodeSilent Exclusion = "capacity_stale"
	// NodeShortOfDisk has less than 1 GiB free.
	NodeShortOfDisk Exclusion = "below_baseline"
)

// Eligibility says whether a storage node may be given replicas, and if not, why.
type Eligibility struct {
	Node       string      `json:"node"`
	Eligible   bool        `json:"eligible"`
	Exclusions []Exclusion `json:"exclusions"`
}

// StorageNode is a row of SHOW STORAGE NODES.
type StorageNode struct {
	Eligibility
	Draining bool `json:"draining"`
	// Replicas counts the ranges that it holds, the Riverbed's own included.
	Replicas int `json:"replicas"`
	// Endpoint is where the other services reach it.
	Endpoint     string       `json:"endpoint"`
	CertPins     []string     `json:"cert_pins"`
	Capabilities Capabilities `json:"capabilities"`
	// Capacity and CapacityReportedAt are nil once the node has been silent for ten seconds.
	Capacity           *Resources `json:"capacity"`
	CapacityReportedAt *Nanos     `json:"capacity_reported_at_ns"`
	// Source is always "registered".
	Source string `json:"source"`
}

func checkNodeName(name string) error {
	if name == "" || len(name) > MaxNameBytes {
		return Errorf(InvalidName, "invalid name: %.80q", name).
			WithRemedy("give the name of a node, as SHOW STORAGE NODES lists it")
	}
	return nil
}

// DrainStorageNode is DRAIN STORAGE NODE. The node gets no new replicas, and those
// that it has move away in the background. It answers with a NodeState.
type DrainStorageNode struct {
	Node string `json:"node"`
}

// Tag implements Command.
func (DrainStorageNode) Tag() string { return "drain_storage_node" }

// Validate implements Command.
func (c DrainStorageNode) Validate() error { return checkNodeName(c.Node) }

// UndrainStorageNode is UNDRAIN STORAGE NODE. It answers with a NodeState.
type UndrainStorageNode struct {
	Node string `json:"node"`
}

// Tag implements Command.
func (UndrainStorageNode) Tag() string { return "undrain_storage_node" }

// Validate implements Command.
func (c UndrainStorageNode) Validate() error { return checkNodeName(c.Node) }

// RetireStorageNode is RETIRE STORAGE NODE. It takes a node that holds nothing out
// of the Riverbed and frees its name. It answers with a NodeState.
type RetireStorageNode struct {
	Node string `json:"node"`
}

// Tag implements Command.
func (RetireStorageNode) Tag() string { return "retire_storage_node" }

// Validate implements Command.
func (c RetireStorageNode) Validate() error { return checkNodeName(c.Node) }

// NodeState is how a command has left a storage node.
type NodeState struct {
	Node     string `json:"node"`
	Draining bool   `json:"draining"`
	Retired  bool   `json:"retired"`
}

// InspectDrain is INSPECT DRAIN FOR STORAGE NODE. It answers with a Drain.
type InspectDrain struct {
	Node string `json:"node"`
}

// Tag implements Command.
func (InspectDrain) Tag() string { return "inspect_storage_drain" }

// Validate implements Command.
func (c InspectDrain) Validate() error { return checkNodeName(c.Node) }

// Drain says how far a storage node is from being empty.
type Drain struct {
	Node     string `json:"node"`
	Draining bool   `json:"draining"`
	// Replicas counts the ranges that it still holds.
	Replicas int `json:"replicas"`
	// Moves are those under way from it, or the first 32 of them.
	Moves []Move `json:"moves"`
	// Unplannable says what keeps the drain from finishing, and what would help.
	Unplannable []string `json:"unplannable"`
	// SafeToRemove says that it holds no replica. It gives one up only when the range
	// has three caught-up copies elsewhere.
	SafeToRemove bool `json:"safe_to_remove"`
	// ReadyToRetire says that it is draining too, and so will be given none.
	ReadyToRetire bool          `json:"ready_to_retire"`
	StoragePool   []Eligibility `json:"storage_pool"`
}

// Move is a replica, or a range's ownership, on its way from one node to another.
type Move struct {
	// Feed is empty for a range that the Riverbed keeps for itself.
	Feed    string    `json:"feed"`
	RangeID uuid.UUID `json:"range_id"`
	From    string    `json:"from"`
	// To is empty if the new copy has its vote, and only the old one has yet to go.
	To string `json:"to"`
	// CopiedBytes of the range's Bytes have arrived.
	CopiedBytes uint64 `json:"copied_bytes"`
	Bytes       uint64 `json:"bytes"`
}

// RegisterStorageNode is REGISTER STORAGE NODE. Nodes register themselves, so it
// only confirms one that has, or lets one that was retired do so again. It answers
// with a NodeRegistration.
type RegisterStorageNode struct {
	Node string `json:"node"`
	// Endpoint is a URL with the address that the node advertises.
	Endpoint string `json:"endpoint"`
	// CertPins is part of the protocol, and refused as not supported.
	CertPins     []string      `json:"cert_pins,omitempty"`
	Capabilities *Capabilities `json:"capabilities,omitempty"`
}

// Tag implements Command.
func (RegisterStorageNode) Tag() string { return "register_storage_node" }

// Validate implements Command.
func (c RegisterStorageNode) Validate() error {
	switch {
	case len(c.CertPins) > 0:
		return Errorf(NotSupported, "certificate pins are not supported").
			WithRemedy("leave them out: a node is trusted for its certificate, " +
				"which comes from the cluster secret or your CA")
	case !cmp.Or(c.Capabilities, &Capabilities{Storage: true}).Storage:
		return Disallow("a storage node needs the storage capability").
			WithRemedy("add it, or leave the capabilities out")
	}
	return checkNodeName(c.Node)
}

// NodeRegistration is where a storage node is, and since when.
type NodeRegistration struct {
	Node         string       `json:"node"`
	Endpoint     string       `json:"endpoint"`
	RegisteredAt int64        `json:"registered_at_ns"`
	CertPins     []string     `json:"cert_pins"`
	Capabilities Capabilities `json:"capabilities"`
}

// ReportNodeCapacity is REPORT STORAGE NODE CAPACITY. A node measures its own cores
// and disk, so only MemoryBytes and NetworkMbps are kept. It answers with a CapacityReport.
type ReportNodeCapacity struct {
	Node            string    `json:"node"`
	Capacity        Resources `json:"capacity"`
	ProtocolVersion int       `json:"protocol_version,omitempty"`
	Build           string    `json:"build,omitempty"`
}

// Tag implements Command.
func (ReportNodeCapacity) Tag() string { return "report_storage_node_capacity" }

// Validate implements Command.
func (c ReportNodeCapacity) Validate() error {
	if c.Capacity.CPUCores < 0 || c.Capacity.NetworkMbps < 0 {
		return Disallow("a capacity cannot be negative").WithRemedy("give zero for what is not known")
	}
	return checkNodeName(c.Node)
}

// CapacityReport is what was kept of a ReportNodeCapacity.
type CapacityReport struct {
	Capacity        Resources `json:"capacity"`
	ReportedAt      int64     `json:"reported_at_ns"`
	ProtocolVersion int       `json:"protocol_version"`
	Build           string    `json:"build"`
}

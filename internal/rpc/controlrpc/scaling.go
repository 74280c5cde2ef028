package controlrpc

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The control leader answers these. Reach it with AskControl.
const (
	GetInventory rpc.Subject[rpc.Nothing, Inventory] = "control.census"
	// SaveProgress keeps the autoscaler's place.
	SaveProgress rpc.Subject[ProgressUpdate, rpc.Nothing]          = "control.scaling.note"
	Recommend    rpc.Subject[RecommendRequest, api.Recommendation] = "control.scaling.recommend"

	Voters rpc.Subject[rpc.Nothing, []api.Voter] = "control.voters.list"
	// RemoveVoter takes a name, and lists the voters that are left.
	RemoveVoter rpc.Subject[string, []api.Voter] = "control.voters.remove"
)

// Usage is how hard a member works. It goes with each Heartbeat.
type Usage struct {
	// Host is the name by which the platform knows the member's container.
	Host string `json:"host,omitempty"`
	// Uptime, CPU and Work count from the member's start. A gateway's Work is requests.
	Uptime time.Duration `json:"uptime,omitempty"`
	CPU    time.Duration `json:"cpu,omitempty"`
	Work   uint64        `json:"work,omitempty"`
	// Fill is the share in use of what the member can run out of, from 0 to 1.
	Fill float64 `json:"fill,omitempty"`
	// Copies counts those that an index node has, and Filling those not yet complete.
	Copies  int `json:"copies,omitempty"`
	Filling int `json:"filling,omitempty"`
}

// Inventory is all that the autoscaler needs to know of the Riverbed.
type Inventory struct {
	// Instances are the members that run, and the silent nodes that are still registered.
	Instances []Instance `json:"instances"`
	// Degraded says why nothing may be removed now, or is empty.
	Degraded string `json:"degraded,omitempty"`
	// AppendedBytes counts what the present Feeds have taken in this leader's Term.
	AppendedBytes uint64    `json:"appended_bytes"`
	Term          uint64    `json:"term"`
	At            time.Time `json:"at"`

	Progress map[string]scaling.Progress `json:"progress"`
}

// Instance is one row of an Inventory. A silent one has only its Service and Node.
type Instance struct {
	Member
	Running bool `json:"running,omitempty"`
	// Registered marks a node that the catalog places data on.
	Registered   bool `json:"registered,omitempty"`
	Draining     bool `json:"draining,omitempty"`
	SafeToRemove bool `json:"safe_to_remove,omitempty"`
}

// ProgressUpdate replaces a service's Progress, unless that is no longer what it Was.
type ProgressUpdate struct {
	Service Service          `json:"service"`
	Was     scaling.Progress `json:"was"`
	Now     scaling.Progress `json:"now"`
}

// RecommendRequest is a call of the recommend route. ID is the same for each retry.
type RecommendRequest struct {
	ID     uuid.UUID         `json:"id"`
	Sample api.ScalingSample `json:"sample"`
}

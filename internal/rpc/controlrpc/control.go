// Package controlrpc holds the calls that the control service answers, and their messages.
package controlrpc

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The control leader answers these. Reach it with AskControl.
const (
	Execute  rpc.Subject[Statement, Executed]               = "control.execute"
	Sync     rpc.Subject[SyncRequest, catalog.Delta]        = "control.sync"
	Register rpc.Subject[catalog.Registration, rpc.Nothing] = "control.register"
	Members  rpc.Subject[rpc.Nothing, []LastHeartbeat]      = "control.members"
	Status   rpc.Subject[rpc.Nothing, api.ControlStatus]    = "control.status"
	Audit    rpc.Subject[AuditRequest, []api.AuditEvent]    = "control.audit"
)

// Record has the control leader audit a change that does not pass through its log.
const Record rpc.Subject[catalog.Attempt, rpc.Nothing] = "control.record"

// ReportIndex tells the control leader something that an index node has found.
const ReportIndex rpc.Subject[catalog.IndexReport, rpc.Nothing] = "control.inform"

// Heartbeat tells every voter that a member is alive.
const Heartbeat rpc.Subject[Member, rpc.Nothing] = "members.beat"

// Advance hands a change to the mirror of the instance that it is For. The reply
// says that the mirror has it.
const Advance rpc.Subject[Update, rpc.Nothing] = "mirror.advance"

// Statement is one command of an Admin API request.
type Statement struct {
	// RequestID and Position identify the statement across retries.
	RequestID uuid.UUID  `json:"request_id"`
	Position  int        `json:"position"`
	Command   api.Tagged `json:"command"`
	// Body is a hash of the whole request, which a retry must match.
	Body   uint64         `json:"body,omitempty"`
	Caller catalog.Caller `json:"caller,omitzero"`
	// Denied, if set, is why the gateway has refused the statement. Control only audits it.
	Denied *api.Error `json:"denied,omitempty"`
}

// AuditRequest asks for up to Limit events whose Seq is below Before, newest
// first. Control may send fewer, and sends none only at the end.
type AuditRequest struct {
	Before uint64 `json:"before"`
	Limit  uint64 `json:"limit"`
}

// Executed answers a Statement.
type Executed struct {
	Revision catalog.Revision `json:"revision"`
	Result   api.Result       `json:"result"`
}

// Service names a kind of member.
type Service string

// The services that tell control of themselves.
const (
	Control Service = "control"
	Gateway Service = "gateway"
	Storage Service = "storage"
	Index   Service = "index"
	Pipes   Service = "pipes"
)

// Member is one running service that mirrors the catalog.
type Member struct {
	// Instance is new at each start.
	Instance uuid.UUID       `json:"instance"`
	Service  Service         `json:"service"`
	Node     string          `json:"node"`
	Store    catalog.StoreID `json:"store,omitzero"`
	// Leaving is set on a member's last Heartbeat.
	Leaving bool `json:"leaving,omitempty"`
	// Format is the newest version of the messages between services that it speaks.
	Format int    `json:"format"`
	Build  string `json:"build"`

	URL       string `json:"url,omitempty"`
	CPUCores  int    `json:"cpu_cores"`
	DiskBytes uint64 `json:"disk_bytes,omitempty"`
	FreeBytes uint64 `json:"free_bytes,omitempty"`
	// MinFreeBytes is the free space below which it takes no more.
	MinFreeBytes uint64 `json:"min_free_bytes,omitempty"`
	// HoldsData says that a storage node has been part of a Riverbed. No new one is founded beside it.
	HoldsData bool `json:"holds_data,omitempty"`
	// Retired says that a storage node runs, at URL, but may not register.
	Retired bool `json:"retired,omitempty"`
	// MaxCatalogAge is how long a gateway goes on serving once it no longer hears from control.
	MaxCatalogAge time.Duration `json:"max_catalog_age,omitempty"`
	// Stuck says that a storage node is telling its peers that it is not live.
	Stuck bool  `json:"stuck,omitempty"`
	Usage Usage `json:"usage,omitzero"`
}

// DiskFull reports that the member takes no more, for lack of space.
func (m Member) DiskFull() bool { return m.FreeBytes < m.MinFreeBytes }

// Format is the version of the messages between services that this build speaks.
const Format = 2

// LastHeartbeat is a member's last Heartbeat.
type LastHeartbeat struct {
	Member
	At time.Time `json:"at"`
}

// SyncRequest asks for the rows that a mirror lacks. The answer is linearizable.
type SyncRequest struct {
	Member Member          `json:"member"`
	Has    catalog.Version `json:"has"`
	// Relayed says that the member has asked through a node, so the bus may not reach it.
	Relayed bool `json:"relayed,omitempty"`
}

// Update is the Delta that follows a Change.
type Update struct {
	After catalog.Change `json:"after"`
	Delta catalog.Delta  `json:"delta"`
}

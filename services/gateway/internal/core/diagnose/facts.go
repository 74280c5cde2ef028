package diagnose

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Facts are all that one gateway could find out.
type Facts struct {
	Gateway string
	// Patience is how long a member may hold a page, or a record may wait, unmentioned.
	Patience time.Duration
	Cluster
	Rowsets   []Rowset
	Consumers []Consumer
	Pipes     []api.Pipe
	// Quotas are the Domains that have one, each with its use.
	Quotas []api.Domain
	// Index has every index node, and why it gave no answer if it did not.
	Index map[string]error
}

// Cluster is the facts about control and storage.
type Cluster struct {
	// Leader is empty unless one has just confirmed its majority.
	Leader string
	// Live is nil if no voter answered.
	Live *controlrpc.LiveMembers
	// CatalogAge is the time since control last confirmed the gateway's catalog.
	CatalogAge time.Duration

	Storage []StorageNode
	Feeds   int
	Ranges  []Range
}

// StorageNode is a node of the catalog, and what it reports of itself.
type StorageNode struct {
	Name, FailureDomain string
	Draining            bool
	api.Holding
	Fork *Fork
	// Err is why it gave no Holding.
	Err error
}

// Range is where the catalog wants one range.
type Range struct {
	// Feed is empty for a journal, and for the ranges that keep consumers' progress.
	Feed string
	// Nodes begin with the one that should own it.
	Nodes []string
	// Lost says that the data of all replicas but one is gone.
	Lost bool
}

// Rowset is a StateStore or an Index.
type Rowset struct {
	Kind api.Kind
	Name string
	// Copies are those on the index nodes that answered.
	Copies []api.CopyStatus
}

// Consumer is a Reader or a Subscription.
type Consumer struct {
	Kind api.Kind
	Name string
	// Unknown is why the rest could not be had.
	Unknown error

	Lag uint64
	// Waited is how long the oldest waiting record has been due.
	Waited time.Duration
	Expiry Expiry
	Gap    *api.Gap
	// Members counts a Subscription's active ones, or a Reader's open session.
	Members int
	// Piped says that a Pipe takes its records.
	Piped bool

	Pages   []Page
	Failing *FailingRecord
	Budget  api.RetryBudget
	// NewlyQuarantined are those of Quarantined that came in the last ten minutes.
	Quarantined, NewlyQuarantined int
}

// Expiry is the limit of a History Policy, an Age or else Bytes, that a waiting record is nearest to.
type Expiry struct {
	Age   time.Duration
	Bytes uint64
	// Used is how much of the limit lies between that record and the present. At 1 it expires.
	Used float64
}

// Page is the records that a member holds under a live lease.
type Page struct {
	Member           uuid.UUID
	Records, Windows int
	Held, LeaseLeft  time.Duration
}

// FailingRecord is the record of a Subscription that has been tried most often.
type FailingRecord struct {
	Attempts uint64
	Feed     string
	// Cursor is empty while it has only failed together with others.
	Cursor api.Cursor
}

package api

import "time"

// RouteStatus answers with a Diagnosis, also while control has no leader.
const RouteStatus = "/v1/admin/status"

// ListStatus is SHOW STATUS. It answers with a Diagnosis.
const ListStatus Listing = "status"

// StatusStatement names the Result of ListStatus.
const StatusStatement = "SHOW STATUS"

// DefaultPatience is how long a member may hold a page, or a record may wait for a
// consumer, before a Diagnosis mentions it.
const DefaultPatience = 30 * time.Second

// Condition is how well something is doing.
type Condition string

// The Conditions, from best to worst.
const (
	// Healthy, in a Finding, marks something worth knowing that harms nothing yet.
	Healthy Condition = "healthy"
	// Degraded says that requests are served, but with less to spare, or that some work is held up.
	Degraded Condition = "degraded"
	// Failing says that some requests are being refused.
	Failing Condition = "failing"
)

// Diagnosis says in plain words how a Riverbed is doing, as one gateway sees it.
type Diagnosis struct {
	// Condition is the worst among the Findings.
	Condition Condition `json:"condition"`
	Summary   string    `json:"summary"`
	// Findings come worst first. There are at most ten of each Code, and Omitted counts the rest.
	Findings []Finding `json:"findings"`
	Omitted  int       `json:"omitted,omitempty"`

	Gateway string `json:"gateway"`
	// Leader is control's, or empty if it has none.
	Leader string         `json:"leader"`
	Nodes  []NodeStanding `json:"nodes"`
	// ReplicaSets are the 64 that are worst off, or else have most ranges.
	ReplicaSets []ReplicaSet `json:"replica_sets"`
	Feeds       int          `json:"feeds"`
	Ranges      int          `json:"ranges"`
	// Consumers are the 50 that are furthest behind. Lag is the sum over all.
	Consumers []ConsumerStanding `json:"consumers"`
	Lag       uint64             `json:"lag"`
}

// FindingCode names a kind of Finding, for programs.
type FindingCode string

// The kinds of Finding.
const (
	FoundNoLeader         FindingCode = "control.no_leader"
	FoundNodeDown         FindingCode = "node.down"
	FoundNodeCatchingUp   FindingCode = "node.catching_up"
	FoundNodeDraining     FindingCode = "node.draining"
	FoundOldCopy          FindingCode = "node.old_copy"
	FoundFork             FindingCode = "node.forked"
	FoundDiskFull         FindingCode = "disk.full"
	FoundDiskLow          FindingCode = "disk.low"
	FoundDiskStuck        FindingCode = "disk.stuck"
	FoundNoQuorum         FindingCode = "ranges.no_quorum"
	FoundRangesLost       FindingCode = "ranges.lost"
	FoundCopiesStopped    FindingCode = "copies.stopped"
	FoundRowsUnfit        FindingCode = "rows.unfit"
	FoundMemberStuck      FindingCode = "member.stuck"
	FoundRecordFailing    FindingCode = "record.failing"
	FoundQuarantine       FindingCode = "subscription.quarantine"
	FoundConsumerBehind   FindingCode = "consumer.behind"
	FoundConsumerExpiring FindingCode = "consumer.expiring"
	FoundConsumerGap      FindingCode = "consumer.gap"
	FoundUnchecked        FindingCode = "consumer.unchecked"
	FoundPipeBlocked      FindingCode = "pipe.blocked"
	FoundPipePaused       FindingCode = "pipe.paused"
	FoundPipeSkipping     FindingCode = "pipe.skipping"
	FoundQuotaLimiting    FindingCode = "quota.limiting"
	FoundQuotaFull        FindingCode = "quota.full"
)

// KindNode is the Kind of a Finding about a node.
const KindNode Kind = "node"

// Finding is one thing that is wrong, or worth knowing.
type Finding struct {
	Code      FindingCode `json:"code"`
	Condition Condition   `json:"condition"`
	// Kind and Name say what it is about, unless that is the whole Riverbed.
	Kind Kind   `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
	// What is wrong, Why, what the Riverbed is Doing about it, and the Remedy that is left to a person.
	What   string `json:"what"`
	Why    string `json:"why"`
	Doing  string `json:"doing"`
	Remedy string `json:"remedy"`
}

// ServiceState is how one service of a node is doing. It is empty if the node is not
// known to run that service.
type ServiceState string

// The states of a service.
const (
	ServiceUp         ServiceState = "up"
	ServiceLeading    ServiceState = "leader"
	ServiceCatchingUp ServiceState = "catching up"
	ServiceDraining   ServiceState = "draining"
	ServiceFull       ServiceState = "full"
	ServiceStuck      ServiceState = "stuck"
	ServiceDown       ServiceState = "down"
)

// NodeStanding is one node's part of a Diagnosis.
type NodeStanding struct {
	Node          string       `json:"node"`
	FailureDomain string       `json:"failure_domain,omitempty"`
	Control       ServiceState `json:"control,omitempty"`
	Storage       ServiceState `json:"storage,omitempty"`
	Index         ServiceState `json:"index,omitempty"`
	Pipes         ServiceState `json:"pipes,omitempty"`
	Gateway       ServiceState `json:"gateway,omitempty"`
	// The rest is its storage service's. The bytes are left out while that is silent.
	Replicas    int    `json:"replicas"`
	StoredBytes uint64 `json:"stored_bytes,omitempty"`
	FreeBytes   uint64 `json:"free_bytes,omitempty"`
	DiskBytes   uint64 `json:"disk_bytes,omitempty"`
}

// ReplicaSet is the ranges that lie on the same nodes. Control wants the first of them to own.
type ReplicaSet struct {
	Nodes     []string  `json:"nodes"`
	Ranges    int       `json:"ranges"`
	Condition Condition `json:"condition"`
}

// ConsumerStanding is how far behind a Reader, a Subscription or a Pipe is.
type ConsumerStanding struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	Lag  uint64 `json:"lag"`
	// WaitedMillis is how long the oldest waiting record has been due.
	WaitedMillis int64 `json:"waited_ms"`
	// State is a few words, such as "3 members" or "paused".
	State string `json:"state"`
}

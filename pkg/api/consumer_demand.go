package api

// The demand routes of Readers and Subscriptions.
const (
	RouteReaderDemand       = "/v1/admin/demand/readers"
	RouteSubscriptionDemand = "/v1/admin/demand/subscriptions"
)

// DemandScope names the node that answered, and says what its counters cover.
type DemandScope struct {
	Node  string `json:"node"`
	Scope string `json:"scope"`
}

// DomainCounts has, for each Domain, the number of its rows under the name of their
// kind, and the sum of each of their counters.
type DomainCounts map[string]map[string]uint64

// ReaderDemand answers RouteReaderDemand, with a row for every Reader.
type ReaderDemand struct {
	DemandScope
	Readers []ReaderDemandRow `json:"readers"`
	Domains DomainCounts      `json:"domains"`
}

// ReaderDemandRow is one Reader, in the Domain of its Feed.
type ReaderDemandRow struct {
	Reader string `json:"reader"`
	Feed   string `json:"feed"`
	Domain string `json:"domain"`
	Status Status `json:"status"`
	// Telemetry is nil until it has had traffic.
	Telemetry *ReaderTelemetry `json:"telemetry"`
}

// SubscriptionDemand answers RouteSubscriptionDemand, with a row for every Subscription.
type SubscriptionDemand struct {
	DemandScope
	Subscriptions []SubscriptionDemandRow `json:"subscriptions"`
	Domains       DomainCounts            `json:"domains"`
}

// SubscriptionDemandRow is one Subscription.
type SubscriptionDemandRow struct {
	Subscription string `json:"subscription"`
	Domain       string `json:"domain"`
	Stage        string `json:"stage"`
	// Telemetry is nil until it has had traffic.
	Telemetry *SubscriptionTelemetry `json:"telemetry"`
}

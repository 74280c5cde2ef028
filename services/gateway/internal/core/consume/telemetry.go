package consume

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Counts are kept with progress. Only the fetches since its last change are lost in a failover.
const demandScope = "the whole Riverbed, since each was created"

// ReaderDemand counts the calls on every Reader.
func (s Service) ReaderDemand(ctx context.Context, node string) (api.ReaderDemand, error) {
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	state := s.Catalog.State()
	rows := slices.Collect(state.Readers.All())
	demand := api.ReaderDemand{
		DemandScope: api.DemandScope{Node: node, Scope: demandScope},
		Readers:     make([]api.ReaderDemandRow, len(rows)),
		Domains:     api.DomainCounts{},
	}
	err := inParallel(len(rows), func(i int) (err error) {
		feed, _ := state.Feeds.Get(rows[i].Parent)
		domain, _ := state.Domains.Get(feed.Parent)
		row := api.ReaderDemandRow{Reader: rows[i].Name, Feed: feed.Name, Domain: domain.Name, Status: api.Active}
		row.Telemetry, err = s.Reader(rows[i]).telemetry(ctx)
		demand.Readers[i] = row
		return err
	})
	for _, row := range demand.Readers {
		addUp(demand.Domains, row.Domain, api.ListReaders, row.Telemetry)
	}
	return demand, err
}

// telemetry is nil for a Reader that has had no call.
func (r Reader) telemetry(ctx context.Context) (*api.ReaderTelemetry, error) {
	answer, err := r.inspect(ctx)
	if err != nil || len(answer.Counts.Calls) == 0 {
		return nil, err
	}
	return &api.ReaderTelemetry{
		Traffic: trafficOf(answer.Counts),
		Opens:   answer.Counts.Calls[storagerpc.OpOpen],
		Closes:  answer.Counts.Calls[storagerpc.OpClose],
	}, nil
}

// SubscriptionDemand counts the calls on every Subscription.
func (s Service) SubscriptionDemand(ctx context.Context, node string) (api.SubscriptionDemand, error) {
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	state := s.Catalog.State()
	rows := slices.Collect(state.Subscriptions.All())
	demand := api.SubscriptionDemand{
		DemandScope:   api.DemandScope{Node: node, Scope: demandScope},
		Subscriptions: make([]api.SubscriptionDemandRow, len(rows)),
		Domains:       api.DomainCounts{},
	}
	err := inParallel(len(rows), func(i int) (err error) {
		domain, _ := state.Domains.Get(rows[i].Domain)
		stage := state.SubscriptionView(rows[i]).Stage
		row := api.SubscriptionDemandRow{Subscription: rows[i].Name, Domain: domain.Name, Stage: stage}
		row.Telemetry, err = s.Subscription(rows[i]).telemetry(ctx)
		demand.Subscriptions[i] = row
		return err
	})
	for _, row := range demand.Subscriptions {
		addUp(demand.Domains, row.Domain, api.ListSubscriptions, row.Telemetry)
	}
	return demand, err
}

// telemetry is nil for a Subscription that has had no call.
func (sub Subscription) telemetry(ctx context.Context) (*api.SubscriptionTelemetry, error) {
	answer, err := sub.inspect(ctx, false)
	if err != nil || len(answer.Counts.Calls) == 0 {
		return nil, err
	}
	counts := answer.Counts
	return &api.SubscriptionTelemetry{
		Traffic:             trafficOf(counts),
		Joins:               counts.Calls[storagerpc.OpJoin],
		Claims:              counts.Calls[storagerpc.OpClaim],
		Renews:              counts.Calls[storagerpc.OpRenew],
		Releases:            counts.Calls[storagerpc.OpRelease],
		Transfers:           counts.Calls[storagerpc.OpTransfer],
		Seeks:               counts.Calls[storagerpc.OpSeek],
		AckRanges:           counts.AckedFeeds,
		Quarantined:         counts.Quarantined,
		ReleasedQuarantined: counts.Released,
		MembersActive:       answer.Subscription.Active,
	}, nil
}

func trafficOf(counts *storagerpc.Counts) api.Traffic {
	traffic := api.Traffic{
		Fetches:      counts.Calls[storagerpc.OpFetch],
		FetchRecords: counts.Records,
		Acks:         counts.Calls[storagerpc.OpAck],
		LastOp:       string(counts.LastOp),
		LastOpAt:     int64(counts.LastAt),
	}
	for _, n := range counts.Calls {
		traffic.Requests += n
	}
	return traffic
}

// addUp counts a row in its Domain. Its counters go by their names on the wire.
func addUp[Telemetry any](domains api.DomainCounts, domain string, kind api.Listing, telemetry *Telemetry) {
	if domains[domain] == nil {
		domains[domain] = map[string]uint64{}
	}
	domains[domain][string(kind)]++
	var counters map[string]uint64
	text, _ := json.Marshal(cmp.Or(telemetry, new(Telemetry))) // plain data always encodes
	// This passes over last_op, the one field that is no number.
	_ = json.Unmarshal(text, &counters)
	for name, n := range counters {
		if !strings.HasPrefix(name, "last_") {
			domains[domain][name] += n
		}
	}
}

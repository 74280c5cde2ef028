package consume

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Counts are kept with progress. Only the fetches since its last change are lost in a failover.
const demandScope = "the whole Riverbed, since each was created"

// ReaderDemand counts the calls on every Reader.
func (s Service) ReaderDemand(ctx context.Context, node string) (api.ReaderDemand, error) {
	state := s.Catalog.State()
	rows := slices.Collect(state.Readers.All())
	demand := api.ReaderDemand{DemandScope: api.DemandScope{Node: node, Scope: demandScope}, Readers: make([]api.ReaderDemandRow, len(rows)), Domains: api.DomainCounts{}}
	err := lookAtEach(ctx, len(rows), func(ctx context.Context, i int) error {
		feed, _ := state.Feeds.Get(rows[i].Parent)
		domain, _ := state.Domains.Get(feed.Parent)
		demand.Readers[i] = api.ReaderDemandRow{Reader: rows[i].Name, Feed: feed.Name, Domain: domain.Name, Status: api.Active}
		answer, err := s.Reader(rows[i]).run(ctx, storagerpc.OpInspect, uuid.Nil, 0, storagerpc.ReaderCall{})
		if counts := answer.Counts; err == nil && len(counts.Calls) > 0 {
			demand.Readers[i].Telemetry = &api.ReaderTelemetry{Traffic: trafficOf(counts), Opens: counts.Calls[storagerpc.OpOpen], Closes: counts.Calls[storagerpc.OpClose]}
		}
		return err
	})
	for _, row := range demand.Readers {
		addUp(demand.Domains, row.Domain, api.ListReaders, row.Telemetry)
	}
	return demand, err
}

// SubscriptionDemand counts the calls on every Subscription.
func (s Service) SubscriptionDemand(ctx context.Context, node string) (api.SubscriptionDemand, error) {
	state := s.Catalog.State()
	rows := slices.Collect(state.Subscriptions.All())
	demand := api.SubscriptionDemand{DemandScope: api.DemandScope{Node: node, Scope: demandScope}, Subscriptions: make([]api.SubscriptionDemandRow, len(rows)), Domains: api.DomainCounts{}}
	err := lookAtEach(ctx, len(rows), func(ctx context.Context, i int) error {
		domain, _ := state.Domains.Get(rows[i].Domain)
		demand.Subscriptions[i] = api.SubscriptionDemandRow{Subscription: rows[i].Name, Domain: domain.Name, Stage: state.SubscriptionView(rows[i]).Stage}
		answer, err := s.Subscription(rows[i]).inspect(ctx, false)
		if counts := answer.Counts; err == nil && len(counts.Calls) > 0 {
			calls := counts.Calls
			demand.Subscriptions[i].Telemetry = &api.SubscriptionTelemetry{
				Traffic: trafficOf(counts), Joins: calls[storagerpc.OpJoin], Claims: calls[storagerpc.OpClaim], Renews: calls[storagerpc.OpRenew], Releases: calls[storagerpc.OpRelease],
				Transfers: calls[storagerpc.OpTransfer], Seeks: calls[storagerpc.OpSeek], AckRanges: counts.AckedFeeds,
				Quarantined: counts.Quarantined, ReleasedQuarantined: counts.Released, MembersActive: answer.Subscription.Active,
			}
		}
		return err
	})
	for _, row := range demand.Subscriptions {
		addUp(demand.Domains, row.Domain, api.ListSubscriptions, row.Telemetry)
	}
	return demand, err
}

func lookAtEach(ctx context.Context, n int, look func(ctx context.Context, i int) error) error {
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	failures := make([]error, n)
	inParallel(n, func(i int) { failures[i] = look(ctx, i) })
	return cmp.Or(failures...)
}

func trafficOf(counts *storagerpc.Counts) api.Traffic {
	traffic := api.Traffic{
		Fetches: counts.Calls[storagerpc.OpFetch], FetchRecords: counts.Records, Acks: counts.Calls[storagerpc.OpAck], LastOp: string(counts.LastOp), LastOpAt: int64(counts.LastAt),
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
	_ = json.Unmarshal(text, &counters)                        // which passes over last_op, the one field that is no number
	for name, n := range counters {
		if !strings.HasPrefix(name, "last_") {
			domains[domain][name] += n
		}
	}
}

package query

import (
	"context"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
)

// NewDemand counts one gateway's queries of each Index, from zero.
func NewDemand(m *catalogcache.Mirror) *observe.Meter[api.IndexTelemetry] {
	indexes := func() catalog.Table[catalog.Rowset] { return m.State().Indexes }
	return observe.NewMeter[api.IndexTelemetry]("indexes", indexes)
}

func (s Service) count(mode api.QueryMode, answer api.IndexRows) {
	one := func(counts bool) uint64 {
		if counts {
			return 1
		}
		return 0
	}
	counters := api.IndexCounters{
		Queries:          1,
		ExactQueries:     one(mode == api.ModeExact),
		PrefixQueries:    one(mode == api.ModePrefix),
		RangeQueries:     one(mode == api.ModeRange || mode == api.ModeOpenRange),
		RowsReturned:     uint64(len(answer.Rows)),
		TruncatedQueries: one(answer.Truncated),
		ServedBehind:     one(answer.Behind),
	}
	now := time.Now().UnixNano()
	s.Demand.Add(answer.IndexID, api.IndexTelemetry{LastMode: mode, LastQueryAt: now, IndexCounters: counters})
}

// IndexDemand has a row for every Index, summed over the gateways.
func (s Service) IndexDemand(ctx context.Context, gateways observe.Service) (api.IndexDemand, error) {
	counted, scope, err := s.Demand.Sum(ctx, gateways)
	report := api.IndexDemand{
		Node: gateways.Node, Scope: scope, Indexes: []api.IndexDemandRow{}, Domains: map[string]api.IndexDomainDemand{},
	}
	state := s.Catalog.State()
	for index := range state.Indexes.All() {
		domain, _ := state.Domains.Get(index.Parent)
		row := api.IndexDemandRow{Index: index.Name, Domain: domain.Name, Stage: "active"}
		if index.Building.Number > 0 {
			row.Stage = "building"
		}
		if telemetry, queried := counted[index.ID]; queried {
			row.Telemetry, row.IndexCounters = &telemetry, telemetry.IndexCounters
		}
		total := report.Domains[domain.Name]
		report.Domains[domain.Name] = api.IndexDomainDemand{
			Indexes: total.Indexes + 1, IndexCounters: total.Plus(row.IndexCounters),
		}
		report.Indexes = append(report.Indexes, row)
	}
	return report, err
}

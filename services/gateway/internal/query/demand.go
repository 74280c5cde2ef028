package query

import (
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Demand counts one gateway's queries of each Index. The zero Demand is ready to use.
type Demand struct {
	mu      sync.Mutex
	byIndex map[uuid.UUID]api.IndexTelemetry
}

func (d *Demand) count(mode api.QueryMode, answer api.IndexRows) {
	one := func(counts bool) uint64 {
		if counts {
			return 1
		}
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byIndex == nil {
		d.byIndex = map[uuid.UUID]api.IndexTelemetry{}
	}
	d.byIndex[answer.IndexID] = api.IndexTelemetry{
		LastMode: mode, LastQueryAt: time.Now().UnixNano(),
		IndexCounters: sum(d.byIndex[answer.IndexID].IndexCounters, api.IndexCounters{
			Queries: 1, ExactQueries: one(mode == api.ModeExact), PrefixQueries: one(mode == api.ModePrefix), RangeQueries: one(mode == api.ModeRange),
			RowsReturned: uint64(len(answer.Rows)), TruncatedQueries: one(answer.Truncated), ServedBehind: one(answer.Behind),
		}),
	}
}

func sum(a, b api.IndexCounters) api.IndexCounters {
	return api.IndexCounters{
		Queries: a.Queries + b.Queries, ExactQueries: a.ExactQueries + b.ExactQueries, PrefixQueries: a.PrefixQueries + b.PrefixQueries,
		RangeQueries: a.RangeQueries + b.RangeQueries, RowsReturned: a.RowsReturned + b.RowsReturned,
		TruncatedQueries: a.TruncatedQueries + b.TruncatedQueries, ServedBehind: a.ServedBehind + b.ServedBehind,
	}
}

// IndexDemand has a row for every Index.
func (s Service) IndexDemand() api.IndexDemand {
	state := s.Catalog.State()
	report := api.IndexDemand{Node: s.Node, Scope: "this node, since it started", Indexes: []api.IndexDemandRow{}, Domains: map[string]api.IndexDomainDemand{}}
	s.Demand.mu.Lock()
	defer s.Demand.mu.Unlock()
	maps.DeleteFunc(s.Demand.byIndex, func(id uuid.UUID, _ api.IndexTelemetry) bool {
		index, _ := state.Indexes.Get(id)
		return index.Dropped
	})
	for index := range state.Indexes.All() {
		domain, _ := state.Domains.Get(index.Parent)
		row := api.IndexDemandRow{Index: index.Name, Domain: domain.Name, Stage: "active"}
		if index.Building.Number > 0 {
			row.Stage = "building"
		}
		if telemetry, queried := s.Demand.byIndex[index.ID]; queried {
			row.Telemetry, row.IndexCounters = &telemetry, telemetry.IndexCounters
		}
		total := report.Domains[domain.Name]
		report.Domains[domain.Name] = api.IndexDomainDemand{Indexes: total.Indexes + 1, IndexCounters: sum(total.IndexCounters, row.IndexCounters)}
		report.Indexes = append(report.Indexes, row)
	}
	return report
}

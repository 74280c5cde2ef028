package observe

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Demand counts what this gateway serves.
type Demand struct {
	Requests, InFlight   atomic.Int64
	appends, appendBytes atomic.Int64
	reads, recordsRead   atomic.Int64
	// Feeds counts only reads. The ranges count appends, wherever they come from.
	Feeds *Meter[api.FeedCounters]
	rates *rateSampler
}

// NewDemand starts from zero.
func NewDemand(m *catalogcache.Mirror) *Demand {
	table := func() catalog.Table[catalog.Feed] { return m.State().Feeds }
	return &Demand{Feeds: NewMeter[api.FeedCounters]("feeds", table), rates: newRateSampler()}
}

// Appended counts acknowledged records, and their encoded bytes.
func (d *Demand) Appended(records, bytes int) {
	d.appends.Add(int64(records))
	d.appendBytes.Add(int64(bytes))
}

// Read counts one page, or one batch of a stream, for this gateway alone.
func (d *Demand) Read(records int) {
	d.reads.Add(1)
	d.recordsRead.Add(int64(records))
}

// ReadFeed is Read, and counts it for the Feed too.
func (d *Demand) ReadFeed(feed uuid.UUID, records, bytes int) {
	d.Read(records)
	d.Feeds.Add(feed, api.FeedCounters{ReadPages: 1, RecordsRead: uint64(records), ReadBytes: uint64(bytes)})
}

// FeedDemand joins the appends that placement goes by with the gateways' reads.
func (s Service) FeedDemand(ctx context.Context) (api.FeedDemand, error) {
	traffic, err := bus.AskControl(ctx, s.Bus, controlrpc.Demand, controlrpc.DemandRequest{})
	if err != nil {
		return api.FeedDemand{}, err
	}
	reads, scope, err := s.Demand.Feeds.Sum(ctx, s)
	demand := api.FeedDemand{
		Node: s.Node, Scope: "appends since control's leader was elected; reads on " + scope,
		Feeds: []api.FeedDemandRow{}, Domains: map[string]api.FeedDomainDemand{},
	}
	state := s.Catalog.State()
	for feed := range state.Feeds.All() {
		counters, appended := reads[feed.ID], traffic.Appended[feed.ID]
		counters.AppendedRecords, counters.AppendedBytes = appended.Records, appended.Bytes
		counters.Copying = appended.Copying
		for rng := range state.Ranges.Under(feed.ID) {
			counters.Moves += uint64(rng.Generation)
			counters.MovedRecords += rng.Moved.Records
			counters.MovedBytes += rng.Moved.Bytes
		}
		domain, _ := state.Domains.Get(feed.Parent)
		total := demand.Domains[domain.Name]
		demand.Domains[domain.Name] = api.FeedDomainDemand{Feeds: total.Feeds + 1, FeedCounters: total.Plus(counters)}
		row := api.FeedDemandRow{Feed: feed.Name, Domain: domain.Name, FeedCounters: counters}
		demand.Feeds = append(demand.Feeds, row)
	}
	return demand, err
}

// HotKeys lists those of one Feed or, without a name, of all.
func (s Service) HotKeys(ctx context.Context, name string) (api.HotKeys, error) {
	if name != "" {
		if _, err := s.Catalog.Feed(ctx, name); err != nil {
			return api.HotKeys{}, err
		}
	}
	traffic, err := bus.AskControl(ctx, s.Bus, controlrpc.Demand, controlrpc.DemandRequest{OnlyHot: true})
	keys := []api.HotKey{}
	for _, hot := range traffic.Hot {
		feed, _ := s.Catalog.State().Feeds.Get(hot.Feed)
		public := feed.Name != "" && !feed.Dropped
		if public && (name == "" || name == feed.Name) {
			keys = append(keys, hotKeyOf(feed, hot))
		}
	}
	slices.SortFunc(keys, func(a, b api.HotKey) int {
		return cmp.Or(cmp.Compare(a.Feed, b.Feed), cmp.Compare(a.Token, b.Token))
	})
	return api.HotKeys{HotKeys: keys}, err
}

func hotKeyOf(feed catalog.Feed, hot controlrpc.HotRange) api.HotKey {
	hash, span := hot.Traffic.Hot.Hash, hot.Span
	key := api.HotKey{
		Feed: feed.Name, RangeID: hot.Range, RangeStart: span.First.FirstHash().Token(), Token: hash.Token(),
		ShareBasisPoints: hot.Traffic.Hot.Share, WindowRecords: hot.Traffic.Records, WindowBytes: hot.Traffic.Bytes,
	}
	if span.Last < order.Windows-1 {
		key.RangeEnd = new((span.Last + 1).FirstHash().Token())
	}
	if hash < math.MaxUint64 {
		key.NextToken = new((hash + 1).Token())
	}
	if span.First < span.Last {
		key.IsolatingBoundary = new(hot.Traffic.Middle.FirstHash().Token())
	}
	return key
}

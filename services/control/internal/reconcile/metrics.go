package reconcile

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
)

// Every voter shows these.
var (
	hasLeader = metrics.Gauge("whitewater_control_has_leader", "1 while the voter leads, or follows a leader")
	isLeader  = metrics.Gauge("whitewater_control_is_leader", "1 while the voter leads")
	terms     = metrics.Counter("whitewater_control_terms_total", "The voter's Raft term, which each election raises")
)

// Only the leader shows these.
var (
	nodeRunning = metrics.Gauge("whitewater_node_running",
		"1 or 0 for each voter, storage node and index node; 1 for each gateway and worker")
	resourceCount = metrics.Gauge("whitewater_resources", "The catalog's rows, by kind")
	feedRecords   = metrics.Counter("whitewater_feed_appended_records_total",
		"The records that a Feed has taken, for the ten busiest")
	feedBytes = metrics.Counter("whitewater_feed_appended_bytes_total",
		"The bytes that a Feed has taken, for the ten busiest")
)

func (v *Voter) commitTimer() metrics.Timer {
	return v.Metrics.Timer("whitewater_control_commit_seconds",
		"The time to commit a change and hand it to every service")
}

// Watch shows the voter's figures until ctx ends.
func (v *Voter) Watch(ctx context.Context) {
	v.Metrics.Watch(ctx, func(_ context.Context, s metrics.Scrape) {
		leader := v.Group.Leader()
		s.Flag(hasLeader, leader != "")
		s.Flag(isLeader, leader == v.Group.ID())
		s.Put(terms, float64(v.Group.TermNumber()))
	}, hasLeader, isLeader, terms)
}

// watch lasts for the term.
func (p *placer) watch() {
	var byRecords, byBytes metrics.Busiest
	p.Metrics.Watch(p.ctx, func(ctx context.Context, s metrics.Scrape) {
		state := p.term.Catalog()
		for _, instance := range p.instances(state) {
			s.Flag(nodeRunning, instance.Running, "runs", string(instance.Service), "name", instance.Node)
		}
		for _, voter := range p.group() {
			s.Flag(nodeRunning, voter.Running, "runs", "control", "name", voter.Name)
		}

		traffic, _ := p.traffic(ctx, controlrpc.DemandRequest{}) // it cannot fail
		var records, bytes []metrics.Sample
		for feed := range state.Feeds.All() {
			appended := traffic.Appended[feed.ID]
			records = append(records, metrics.Sample{Name: feed.Name, Value: float64(appended.Records)})
			bytes = append(bytes, metrics.Sample{Name: feed.Name, Value: float64(appended.Bytes)})
		}
		s.PutNamed(feedRecords, "feed", byRecords.Pick(records))
		s.PutNamed(feedBytes, "feed", byBytes.Pick(bytes))
		for kind, n := range map[string]int{
			"domain":       state.Domains.Len(),
			"feed":         len(records),
			"range":        state.Ranges.Len(),
			"reader":       state.Readers.Len(),
			"subscription": state.Subscriptions.Len(),
			"state_store":  state.StateStores.Len(),
			"index":        state.Indexes.Len(),
			"pipe":         state.Pipes.Len(),
		} {
			s.Put(resourceCount, float64(n), "kind", kind)
		}
	}, nodeRunning, resourceCount, feedRecords, feedBytes)
}

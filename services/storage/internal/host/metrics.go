package host

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

var (
	replicaCount = metrics.Gauge("whitewater_storage_replicas",
		"The node's replicas, as owner or follower")
	rangesWithoutQuorum = metrics.Gauge("whitewater_storage_ranges_without_quorum",
		"The node's replicas that cannot reach a majority of their range")
	underReplicatedRanges = metrics.Gauge("whitewater_storage_ranges_short_of_replicas",
		"The ranges owned here with fewer than three voters that are live and keeping up")
	elections = metrics.Counter("whitewater_storage_elections_total",
		"The elections that the node has won, a new range's first among them")
	keptBytes = metrics.Gauge("whitewater_storage_kept_bytes",
		"The size of the records that the node keeps")
	peerLive = metrics.Gauge("whitewater_storage_peer_live",
		"1 while another storage node answers this one")
	peerLag = metrics.Gauge("whitewater_storage_peer_lag_entries",
		"The most log entries that a peer lacks of a range owned here")
	feedLag = metrics.Gauge("whitewater_storage_feed_lag_entries",
		"The most log entries that a peer lacks of a Feed's ranges owned here, for the ten worst")
	stalledSeconds = metrics.Gauge("whitewater_storage_disk_wait_seconds",
		"How long the write in progress has taken")
)

// Watch shows the node's figures until ctx ends. Call it before Run.
func (h *Host) Watch(ctx context.Context, m metrics.Meter) {
	h.committer.synced = m.SyncTimer()
	m.WatchDisk(ctx, h.Space, h.MinFreeBytes)
	m.Watch(ctx, h.measure, replicaCount, rangesWithoutQuorum, underReplicatedRanges, elections, keptBytes,
		peerLive, peerLag, feedLag, stalledSeconds)
}

func (h *Host) measure(ctx context.Context, s metrics.Scrape) {
	s.Put(stalledSeconds, h.committer.stuckFor().Seconds())
	v, err := h.replicaMetrics(ctx)
	if err != nil {
		return
	}
	s.Put(replicaCount, float64(v.Owned), "role", "owner")
	s.Put(replicaCount, float64(v.Following), "role", "follower")
	s.Put(rangesWithoutQuorum, float64(v.WithoutQuorum))
	s.Put(underReplicatedRanges, float64(v.UnderReplicated))
	s.Put(elections, float64(v.Elections))
	s.Put(keptBytes, float64(v.KeptBytes))
	for peer := range v.Catalog.Nodes.All() {
		if peer.ID != h.Dir.ID {
			s.Flag(peerLive, v.Live[peer.ID], "peer", peer.Name)
			s.Put(peerLag, float64(v.PeerLag[peer.ID]), "peer", peer.Name)
		}
	}
	var worst metrics.Top
	for id, entries := range v.FeedLag {
		if feed, _ := v.Catalog.Feeds.Get(id); feed.Name != "" && !feed.Dropped {
			worst.Add(feed.Name, float64(entries))
		}
	}
	s.PutNamed(feedLag, "feed", worst)
}

// replicaMetrics is query, but gives up on a loop whose queue is full, so that a scrape outlasts no stuck node.
func (h *Host) replicaMetrics(ctx context.Context) (replica.Metrics, error) {
	answered := make(chan replica.Metrics, 1)
	for events := h.events; ; {
		select {
		case events <- func() { answered <- h.set.Metrics() }:
			events = nil
		case v := <-answered:
			return v, nil
		case <-ctx.Done():
			return replica.Metrics{}, ctx.Err()
		}
	}
}

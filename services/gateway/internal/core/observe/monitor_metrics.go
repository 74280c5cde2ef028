package observe

import (
	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var (
	lagSeconds = metrics.Gauge("whitewater_consumer_lag_seconds",
		"How long the oldest unacknowledged record has been due, for the ten worst consumers of each kind")
	lagRecords = metrics.Gauge("whitewater_consumer_lag_records",
		"Unacknowledged records, for the ten worst consumers of each kind")
	retention = metrics.Gauge("whitewater_consumer_retention_used_ratio",
		"How near the oldest unacknowledged record is to expiring, by age or size, for the ten worst; "+
			"at 1 it is lost")
	quarantined = metrics.Gauge("whitewater_quarantine_records",
		"The records that a Subscription has set aside, for the ten worst")
	newlyQuarantined = metrics.Gauge("whitewater_quarantine_new_records",
		"The records that a Subscription has set aside in the last ten minutes, for the ten worst")
	unmeasured = metrics.Gauge("whitewater_consumers_unmeasured",
		"The consumers whose figures are missing or old, because storage has not answered")
	pipeCount = metrics.Gauge("whitewater_pipes",
		"Pipes, by state")
	pipeStuck = metrics.Gauge("whitewater_pipe_stuck",
		"1 for up to ten Pipes that are blocked or starting, and not paused")
)

// consumerRanking ranks the consumers of one kind, by each figure separately.
type consumerRanking struct {
	seconds, records, retention, quarantined, newlyQuarantined metrics.Top
	unmeasured                                                 int
}

func (m *monitor) rank(l *consumerRanking, row catalog.Meta) {
	r, known := m.readings[row.ID]
	if !known || r.stale {
		l.unmeasured++
	}
	if known {
		l.seconds.Add(row.Name, r.Waited.Seconds())
		l.records.Add(row.Name, float64(r.Lag))
		l.retention.Add(row.Name, r.Expiry.Used)
		l.quarantined.Add(row.Name, float64(r.Quarantined))
		l.newlyQuarantined.Add(row.Name, float64(r.NewlyQuarantined))
	}
}

func (m *monitor) showConsumers(s metrics.Scrape, state catalog.State) {
	var readers, subscriptions consumerRanking
	for row := range state.Readers.All() {
		m.rank(&readers, row.Meta)
	}
	for row := range state.Subscriptions.All() {
		m.rank(&subscriptions, row.Meta)
	}
	for kind, l := range map[api.Kind]consumerRanking{api.KindReader: readers, api.KindSubscription: subscriptions} {
		s.PutNamed(lagSeconds, "name", l.seconds, "kind", string(kind))
		s.PutNamed(lagRecords, "name", l.records, "kind", string(kind))
		s.PutNamed(retention, "name", l.retention, "kind", string(kind))
	}
	s.PutNamed(quarantined, "name", subscriptions.quarantined)
	s.PutNamed(newlyQuarantined, "name", subscriptions.newlyQuarantined)
	s.Put(unmeasured, float64(readers.unmeasured+subscriptions.unmeasured))
}

func (m *monitor) showPipes(s metrics.Scrape, state catalog.State) {
	// A state that no Pipe is in is shown as zero.
	counts := map[api.PipeState]int{api.PipeStarting: 0, api.PipeRunning: 0, api.PipeResting: 0, api.PipeBlocked: 0}
	var stuck metrics.Top
	for pipe := range state.Pipes.All() {
		report, known := m.pipes[pipe.ID]
		if !known {
			continue
		}
		counts[report.State]++
		if !pipe.Paused && (report.State == api.PipeBlocked || report.State == api.PipeStarting) {
			stuck.Add(pipe.Name, 1)
		}
	}
	for state, n := range counts {
		s.Put(pipeCount, float64(n), "state", string(state))
	}
	s.PutNamed(pipeStuck, "pipe", stuck)
}

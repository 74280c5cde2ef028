package host

import (
	"context"
	"time"

	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
)

var (
	copyCount = metrics.Gauge("whitewater_index_copies",
		"The node's copies of StateStores and Indexes: serving, building or stalled")
	rowBytes = metrics.Gauge("whitewater_index_row_bytes",
		"The size of the rows in the node's copies")
	copyLag = metrics.Gauge("whitewater_index_lag_seconds",
		"The ingest time between a copy and the last known end of its Feed, for the ten worst")
	copyStalled = metrics.Gauge("whitewater_index_stalled",
		"1 for up to ten copies that cannot follow their Feeds")
	copyApplied = metrics.Counter("whitewater_index_applied_records_total",
		"The records that a copy has applied, for the ten busiest")
)

// Watch shows the node's figures for as long as the Host lasts. Call it before Run.
func (h *Host) Watch(m metrics.Meter) {
	h.Store.Synced = m.SyncTimer()
	m.WatchDisk(h.ctx, h.Space, h.MinFreeBytes)
	var busiest metrics.Busiest
	m.Watch(h.ctx, func(_ context.Context, s metrics.Scrape) { h.measure(s, &busiest) },
		copyCount, rowBytes, copyLag, copyStalled, copyApplied)
}

func (h *Host) measure(s metrics.Scrape, busiest *metrics.Busiest) {
	// A rebuild makes two copies of one name, and so may a store and an Index.
	type figures struct {
		lag     time.Duration
		applied uint64
		stalled bool
	}
	byName := map[string]figures{}
	states := map[string]int{"serving": 0, "building": 0, "stalled": 0}
	var bytes int64
	for _, r := range h.all() {
		st := r.status()
		bytes += st.state.Bytes
		switch {
		case st.problem != nil:
			states["stalled"]++
		case st.ready():
			states["serving"]++
		default:
			states["building"]++
		}
		row, _ := h.state().Rowset(r.row.ID)
		f := byName[row.Name]
		if at := max(st.reached, st.state.Position.Stamp); at > 0 {
			f.lag = max(f.lag, time.Duration(st.target-at))
		}
		f.applied = max(f.applied, st.state.Sequence)
		f.stalled = f.stalled || st.problem != nil
		byName[row.Name] = f
	}
	var lagging, stalled metrics.Top
	var applied []metrics.Sample
	for name, f := range byName {
		lagging.Add(name, f.lag.Seconds())
		if f.stalled {
			stalled.Add(name, 1)
		}
		applied = append(applied, metrics.Sample{Name: name, Value: float64(f.applied)})
	}
	for state, n := range states {
		s.Put(copyCount, float64(n), "state", state)
	}
	s.Put(rowBytes, float64(bytes))
	s.PutNamed(copyLag, "name", lagging)
	s.PutNamed(copyStalled, "name", stalled)
	s.PutNamed(copyApplied, "name", busiest.Pick(applied))
}

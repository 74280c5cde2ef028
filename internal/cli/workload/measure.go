// Package workload is what `wwctl bench` runs and how it counts. The side-by-side
// benchmarks give other systems the same records and the same arithmetic.
package workload

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// Result is one run. It counts only records that were acknowledged, or read.
type Result struct {
	Records       int64   `json:"records"`
	RecordsPerSec float64 `json:"records_per_sec"`
	MiBPerSec     float64 `json:"mib_per_sec"`
	P50Millis     float64 `json:"p50_ms"`
	P99Millis     float64 `json:"p99_ms"`
}

// maxSamples bounds the latencies kept. Past it, each has an equal chance to stay.
const maxSamples = 1 << 20

// Meter times one run. Observe is safe for concurrent use.
type Meter struct {
	began time.Time

	mu       sync.Mutex
	samples  []time.Duration
	observed int
}

// Start begins the run.
func Start() *Meter { return &Meter{began: time.Now()} }

// Elapsed is the time since Start.
func (m *Meter) Elapsed() time.Duration { return time.Since(m.began) }

// Observe takes one latency.
func (m *Meter) Observe(latency time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observed++
	if len(m.samples) < maxSamples {
		m.samples = append(m.samples, latency)
	} else if at := rand.IntN(m.observed); at < maxSamples {
		m.samples[at] = latency
	}
}

// Finish ends the run, which moved so many records and bytes of payload.
func (m *Meter) Finish(records, bytes int64) Result {
	seconds := m.Elapsed().Seconds()
	m.mu.Lock()
	defer m.mu.Unlock()
	slices.Sort(m.samples)
	return Result{
		Records:       records,
		RecordsPerSec: round(float64(records) / seconds),
		MiBPerSec:     round(float64(bytes) / (1 << 20) / seconds),
		P50Millis:     m.percentile(0.50),
		P99Millis:     m.percentile(0.99),
	}
}

func (m *Meter) percentile(share float64) float64 {
	if len(m.samples) == 0 {
		return 0
	}
	return round(m.samples[int(math.Ceil(share*float64(len(m.samples))))-1].Seconds() * 1000)
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }

package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/diagnose"
)

const (
	// A scrape waits up to scrapeWait for a survey, and then shows the latest that is known.
	scrapeWait = 250 * time.Millisecond
	// A survey measures a consumer every measureInterval, maxMeasuring at once, each for up to measureTimeout.
	measureInterval = 5 * time.Millisecond
	maxMeasuring    = 32
	measureTimeout  = 3 * time.Second
)

// MonitorSources are what a survey asks.
type MonitorSources struct {
	Catalog      func() catalog.State
	Examinations func(catalog.State) []consume.Inspection
	Pipes        func(context.Context, []catalog.Pipe) map[uuid.UUID]pipesrpc.PipeReport
}

// monitor keeps the latest that is known of each consumer and Pipe.
type monitor struct {
	MonitorSources
	// running outlasts a scrape, as a survey may.
	running context.Context
	// surveyed belongs to the scrapes. It is closed when the latest survey has ended.
	surveyed chan struct{}

	mu       sync.Mutex
	readings map[uuid.UUID]consumerReading
	pipes    map[uuid.UUID]pipesrpc.PipeReport
}

// consumerReading is a consumer's last facts. It is stale if a later try has failed.
type consumerReading struct {
	diagnose.Consumer
	stale bool
}

// WatchConsumers shows Prometheus how consumers and Pipes stand, until ctx ends. No one service
// knows that: it takes a survey of storage and the workers, which only a scrape sets off.
func WatchConsumers(ctx context.Context, meter metrics.Meter, sources MonitorSources) {
	m := &monitor{
		MonitorSources: sources, running: ctx, surveyed: make(chan struct{}), readings: map[uuid.UUID]consumerReading{},
	}
	close(m.surveyed)
	meter.Watch(ctx, m.scrape,
		lagSeconds, lagRecords, retention, quarantined, newlyQuarantined, unmeasured, pipeCount, pipeStuck)
}

func (m *monitor) scrape(_ context.Context, s metrics.Scrape) {
	state := m.Catalog()
	select {
	case <-m.surveyed:
		m.surveyed = make(chan struct{})
		go m.survey(state, m.surveyed)
		select {
		case <-m.surveyed:
		case <-time.After(scrapeWait):
		}
	default:
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.showConsumers(s, state)
	m.showPipes(s, state)
}

func (m *monitor) survey(state catalog.State, done chan<- struct{}) {
	defer close(done)
	var measuring errgroup.Group
	measuring.SetLimit(maxMeasuring)
	measuring.Go(func() error {
		reports := m.Pipes(m.running, slices.Collect(state.Pipes.All()))
		m.mu.Lock()
		defer m.mu.Unlock()
		m.pipes = reports
		return nil
	})

	turns := time.NewTicker(measureInterval)
	defer turns.Stop()
	for _, e := range m.Examinations(state) {
		select {
		case <-turns.C:
			measuring.Go(func() error {
				m.measure(e)
				return nil
			})
		case <-m.running.Done():
		}
	}
	_ = measuring.Wait() // each failure is in its reading

	m.mu.Lock()
	defer m.mu.Unlock()
	for id := range m.readings {
		if state.IsDropped(id) {
			delete(m.readings, id)
		}
	}
}

func (m *monitor) measure(e consume.Inspection) {
	ctx, cancel := context.WithTimeout(m.running, measureTimeout)
	defer cancel()
	facts := e.Run(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if facts.Unknown == nil {
		m.readings[e.ID] = consumerReading{Consumer: facts}
	} else if last, known := m.readings[e.ID]; known {
		m.readings[e.ID] = consumerReading{Consumer: last.Consumer, stale: true}
	}
}

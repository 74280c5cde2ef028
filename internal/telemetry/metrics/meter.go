// Package metrics is how a service shows its figures to Prometheus, through OpenTelemetry.
//
// Nearly all are read during a scrape, from what the service keeps anyway, so nothing
// runs between scrapes. Only durations and refusals are recorded as they happen.
//
// No label takes its values from the users' resources, but for the MaxNamed worst or busiest
// of a kind. So the number of series does not grow with the catalog.
package metrics

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
)

// readTimeout bounds what one Watch may add to a scrape.
const readTimeout = 2 * time.Second

// Meter makes one service's instruments. The zero Meter makes ones that do nothing.
// It is safe for concurrent use.
type Meter struct{ provider metric.MeterProvider }

func (m Meter) otel() metric.Meter {
	if m.provider == nil {
		return noop.Meter{}
	}
	return m.provider.Meter("whitewater")
}

// must is for OpenTelemetry's constructors, which refuse only a malformed name.
func must[Made any](made Made, err error) Made {
	if err != nil {
		panic(err)
	}
	return made
}

// labelled takes names and values in turn.
func labelled(labels []string) metric.MeasurementOption {
	pairs := make([]attribute.KeyValue, 0, len(labels)/2)
	for ; len(labels) > 0; labels = labels[2:] {
		pairs = append(pairs, attribute.String(labels[0], labels[1]))
	}
	return metric.WithAttributeSet(attribute.NewSet(pairs...))
}

// bounds run from a sync on a fast disk to a long poll, in seconds.
var bounds = []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30}

// Timer is one series of a histogram of durations. The zero Timer does nothing.
type Timer struct {
	histogram metric.Float64Histogram
	labels    []metric.RecordOption
}

// Timer makes a series. Its labels are names and values in turn.
func (m Meter) Timer(name, help string, labels ...string) Timer {
	if m.provider == nil {
		return Timer{}
	}
	buckets := metric.WithExplicitBucketBoundaries(bounds...)
	histogram := must(m.otel().Float64Histogram(name, metric.WithDescription(help), buckets))
	return Timer{histogram, []metric.RecordOption{labelled(labels)}}
}

// Since records the time since something began. It does not allocate.
func (t Timer) Since(began time.Time) {
	if t.histogram != nil {
		t.histogram.Record(context.Background(), time.Since(began).Seconds(), t.labels...)
	}
}

// EventCounter counts events that are off the data path, since it allocates.
type EventCounter struct{ counter metric.Int64Counter }

// EventCounter makes a counter.
func (m Meter) EventCounter(name, help string) EventCounter {
	return EventCounter{must(m.otel().Int64Counter(name, metric.WithDescription(help)))}
}

// Add counts one event. Its labels are names and values in turn, of which there must be few.
func (t EventCounter) Add(labels ...string) { t.counter.Add(context.Background(), 1, labelled(labels)) }

// Family is a metric that is read during a scrape.
type Family struct {
	name, help string
	counter    bool
}

// Gauge describes a figure that may rise and fall.
func Gauge(name, help string) Family { return Family{name: name, help: help} }

// Counter describes a total that only rises, until its service starts again.
func Counter(name, help string) Family { return Family{name: name, help: help, counter: true} }

// Scrape takes the figures of one scrape.
type Scrape struct {
	observer    metric.Observer
	instruments map[Family]metric.Float64Observable
}

// Put gives one series of a Family that is being watched. Its labels are names and values in turn.
func (s Scrape) Put(f Family, value float64, labels ...string) {
	s.observer.ObserveFloat64(s.instruments[f], value, labelled(labels))
}

// Flag is Put with 1 for true.
func (s Scrape) Flag(f Family, holds bool, labels ...string) {
	var value float64
	if holds {
		value = 1
	}
	s.Put(f, value, labels...)
}

// Watch has each scrape call read, until ctx ends. Calls do not overlap. A series that
// read leaves out is absent from that scrape.
func (m Meter) Watch(ctx context.Context, read func(context.Context, Scrape), families ...Family) {
	meter := m.otel()
	instruments := map[Family]metric.Float64Observable{}
	var all []metric.Observable
	for _, f := range families {
		if f.counter {
			instruments[f] = must(meter.Float64ObservableCounter(f.name, metric.WithDescription(f.help)))
		} else {
			instruments[f] = must(meter.Float64ObservableGauge(f.name, metric.WithDescription(f.help)))
		}
		all = append(all, instruments[f])
	}
	registration := must(meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		if ctx.Err() == nil {
			reading, cancel := context.WithTimeout(ctx, readTimeout)
			defer cancel()
			read(reading, Scrape{observer, instruments})
		}
		return nil
	}, all...))
	context.AfterFunc(ctx, func() { _ = registration.Unregister() }) // which cannot fail
}

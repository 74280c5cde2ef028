package metrics

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/whitewater-go/whitewater/internal/process/version"
)

const (
	// Route is where an Endpoint is served.
	Route = "GET /metrics"
	// MinKeyLength is that of an API key.
	MinKeyLength = 24
	// maxScrapes may be under way. Further ones get 503.
	maxScrapes = 4
)

// Access says who may scrape. The figures name users' resources, so the zero Access admits no one.
type Access struct {
	// Key is the bearer token that a scraper sends.
	Key string
	// Open admits anyone.
	Open bool
}

// Endpoint answers the scrapes of one node's services. It is safe for concurrent use.
type Endpoint struct {
	node     string
	access   Access
	registry *prometheus.Registry
	scrapes  http.Handler
}

// NewEndpoint starts with the figures of the process and its Go runtime.
func NewEndpoint(node string, access Access) (*Endpoint, error) {
	if access.Key != "" && len(access.Key) < MinKeyLength {
		return nil, fmt.Errorf("the key for metrics must have at least %d characters; "+
			"`whitewater secret` makes one", MinKeyLength)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrapes := promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
	return &Endpoint{node: node, access: access, registry: registry, scrapes: scrapes}, nil
}

var buildInfo = Gauge("whitewater_build_info", "Always 1")

// Meter adds a service, whose series all carry its name and the node's. Call it once for each.
func (e *Endpoint) Meter(service string) Meter {
	// The SDK adds whatever the OTEL_ variables say to a resource, so the two are picked out by name.
	reader := must(exporter.New(
		exporter.WithRegisterer(e.registry),
		exporter.WithoutTargetInfo(),
		exporter.WithoutScopeInfo(),
		exporter.WithResourceAsConstantLabels(attribute.NewAllowKeysFilter("service", "node")),
	))
	labels := resource.NewSchemaless(attribute.String("service", service), attribute.String("node", e.node))
	m := Meter{sdk.NewMeterProvider(
		sdk.WithReader(reader),
		sdk.WithExemplarFilter(exemplar.AlwaysOffFilter),
		sdk.WithResource(labels),
	)}
	showBuild := func(_ context.Context, s Scrape) { s.Put(buildInfo, 1, "build", version.Name()) }
	m.Watch(context.Background(), showBuild, buildInfo)
	return m
}

func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case e.access.Open, e.access.matches(r.Header.Get("Authorization")):
		e.scrapes.ServeHTTP(w, r)
	case e.access.Key == "":
		const reason = "metrics need a key, and this service has none; start it with WHITEWATER_METRICS_KEY"
		http.Error(w, reason, http.StatusForbidden)
	default:
		const reason = "the key is missing or wrong; send this service's WHITEWATER_METRICS_KEY as a bearer token"
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, reason, http.StatusUnauthorized)
	}
}

// matches compares hashes, so that its time tells nothing of the key's length.
func (a Access) matches(authorization string) bool {
	sent := sha256.Sum256([]byte(authorization))
	wanted := sha256.Sum256([]byte("Bearer " + a.Key))
	return a.Key != "" && subtle.ConstantTimeCompare(sent[:], wanted[:]) == 1
}

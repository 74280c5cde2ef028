package cluster

import (
	"fmt"
	"net/http"
	"time"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/process/connlimit"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
)

// scrapeTimeout bounds reading a scrape's request, and writing its answer.
const scrapeTimeout = 10 * time.Second

// MetricsURLs are where the three nodes are scraped, if there are Scrapers.
func (c Config) MetricsURLs() (urls []string) {
	for n := 1; n <= Nodes; n++ {
		urls = append(urls, "http://"+c.metricsAddr(n)+"/metrics")
	}
	return urls
}

func (c Config) metricsAddr(n int) string { return fmt.Sprintf("%s:%d", host, c.Port+10*n+7) }

// serveMetrics gives a node's services one endpoint between them.
func (c Config) serveMetrics(n int, s *Services) (*http.Server, error) {
	endpoint, err := metrics.NewEndpoint(nodeName(n), *c.Scrapers)
	if err != nil {
		return nil, err
	}
	listener, err := process.Listen(c.metricsAddr(n), "metrics")
	if err != nil {
		return nil, err
	}
	s.Control.Metrics = endpoint.Meter("control")
	s.Storage.Metrics = endpoint.Meter("storage")
	s.Index.Metrics = endpoint.Meter("index")
	s.Pipes.Metrics = endpoint.Meter("pipes")
	s.Gateway.Metrics = endpoint.Meter("gateway")
	mux := http.NewServeMux()
	mux.Handle(metrics.Route, endpoint)
	listener = connlimit.Listener(listener, connlimit.Probes)
	site := process.Site{Loopback: true, Hosts: c.AllowedHosts}
	server := &http.Server{Handler: site.Guard(mux), ReadTimeout: scrapeTimeout, WriteTimeout: scrapeTimeout}
	go func() { _ = server.Serve(listener) }() // a failure shows as failed scrapes
	return server, nil
}

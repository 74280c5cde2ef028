package process

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/process/connlimit"
)

const (
	// LivePath answers 200 for as long as the process runs.
	LivePath = "/livez"
	// ReadyPath answers 200 from Announce until the service is told to stop.
	ReadyPath = "/readyz"

	probeTimeout   = 2 * time.Second
	maxReasonBytes = 1 << 10
)

// Health answers a platform's probes. It needs no key, and tells nothing else.
type Health struct {
	// Mux may be given more routes.
	Mux *http.ServeMux
	// Addr is where it listens.
	Addr string

	server *http.Server
	ready  atomic.Bool
	// blockedBy, if set, is why the service is not ready.
	blockedBy atomic.Pointer[string]
}

// ServeHealth answers until Close. Once ctx has ended, the service counts as stopping.
func ServeHealth(ctx context.Context, addr string) (*Health, error) {
	listener, err := Listen(addr, "health probes")
	if err != nil {
		return nil, err
	}
	listener = connlimit.Listener(listener, connlimit.Probes)
	h := &Health{Mux: http.NewServeMux(), Addr: listener.Addr().String()}
	h.Mux.HandleFunc("GET "+LivePath, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "live\n")
	})
	h.Mux.HandleFunc("GET "+ReadyPath, func(w http.ResponseWriter, _ *http.Request) {
		if reason := h.whyNotReady(ctx); reason != "" {
			http.Error(w, reason, http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	h.server = &http.Server{
		Handler:        h.Mux,
		ReadTimeout:    probeTimeout,
		WriteTimeout:   5 * probeTimeout,
		MaxHeaderBytes: 8 << 10,
	}
	go func() { _ = h.server.Serve(listener) }() // a failure shows as failed probes
	return h, nil
}

// whyNotReady is empty if the service is ready.
func (h *Health) whyNotReady(running context.Context) string {
	blockedBy := h.blockedBy.Load()
	switch {
	case running.Err() != nil:
		return "stopping"
	case blockedBy != nil && *blockedBy != "":
		return *blockedBy
	case !h.ready.Load():
		return "starting; the service's log says what it waits for"
	}
	return ""
}

// Close stops answering.
func (h *Health) Close() { _ = h.server.Close() }

// Probe returns nil if the service whose Health listens at addr is ready.
func Probe(ctx context.Context, addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	if isEveryInterface(host) {
		host = "127.0.0.1"
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	url := "http://" + net.JoinHostPort(host, port) + ReadyPath
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the service does not answer: %w", err)
	}
	defer response.Body.Close()
	reason, _ := io.ReadAll(io.LimitReader(response.Body, maxReasonBytes))
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the service is not ready: %s", strings.TrimSpace(string(reason)))
	}
	return nil
}

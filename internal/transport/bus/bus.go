// Package bus connects a service to the NATS servers that control embeds.
//
// The bus carries signals, never records, and delivers at most once. A timeout
// leaves the outcome unknown, so every request on it is safe to repeat.
package bus

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// MaxMessageBytes bounds one message. Lists are paged to fit.
const MaxMessageBytes = 8 << 20

// PingInterval is how often each end of a bus connection checks the other. Two
// missed pings close it.
const PingInterval = time.Second

// Config says how to reach the bus.
type Config struct {
	// Name is the node's.
	Name string
	// Servers are the voters' bus addresses. Preferred, if set, is the one to try first.
	Servers   []string
	Preferred string
	TLS       *tls.Config
	Log       *slog.Logger
	// Closed, if set, is called once the connection has been closed for good.
	Closed func()
}

// Connect returns at once, and keeps a connection to some server for ever.
func Connect(cfg Config) (*Conn, error) {
	options := []nats.Option{
		nats.Name(cfg.Name),
		nats.Secure(cfg.TLS),
		nats.Timeout(time.Second),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100 * time.Millisecond),
		nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond),
		// A buffer would later send requests that have long since timed out.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(PingInterval),
		nats.MaxPingsOutstanding(2),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			cfg.Log.Warn("bus error", "error", err)
		}),
	}
	if cfg.Closed != nil {
		options = append(options, nats.ClosedHandler(func(*nats.Conn) { cfg.Closed() }))
	}
	if cfg.Preferred != "" {
		options = append(options, nats.DontRandomize())
	}
	conn, err := nats.Connect(cfg.urls(), options...)
	if err != nil {
		return nil, fmt.Errorf("connecting to the bus: %w", err)
	}
	return &Conn{conn}, nil
}

func (c Config) urls() string {
	var urls []string
	for _, addr := range c.Servers {
		if addr == c.Preferred {
			urls = slices.Insert(urls, 0, "tls://"+addr)
		} else {
			urls = append(urls, "tls://"+addr)
		}
	}
	return strings.Join(urls, ",")
}

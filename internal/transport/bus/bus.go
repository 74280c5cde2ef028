// Package bus connects a service to the NATS servers that control embeds.
//
// The bus carries signals, never records, and delivers at most once. A timeout
// leaves the outcome unknown, so every request on it is safe to repeat.
package bus

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/telemetry/profile"
)

// MaxMessageBytes bounds one message. Lists are paged to fit.
const MaxMessageBytes = 8 << 20

// PingInterval is how often each end of a bus connection checks the other. Two
// missed pings close it.
const PingInterval = time.Second

// Connect returns at once, and keeps a connection to some voter for ever. It
// prefers the voter on its own node. Until the connection is closed, the service
// answers for its profiles on it.
func Connect(cfg process.Config, options ...nats.Option) (*Conn, error) {
	var urls []string
	for _, voter := range cfg.Voters {
		url := "tls://" + voter.BusAddr()
		if urls = append(urls, url); voter.Name == cfg.Name {
			urls[0], urls[len(urls)-1] = url, urls[0]
			options = append(options, nats.DontRandomize())
		}
	}
	open, closed := context.WithCancel(context.Background())
	conn, err := nats.Connect(strings.Join(urls, ","), append(options,
		nats.Name(cfg.Name),
		nats.Secure(cfg.Identity.TLS()),
		nats.Timeout(time.Second),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond),
		nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond),
		// A buffer would later send requests that have long since timed out.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(PingInterval),
		nats.MaxPingsOutstanding(2),
		nats.ClosedHandler(func(*nats.Conn) { closed() }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { cfg.Log.Warn("bus error", "error", err) }),
	)...)
	if err != nil {
		closed()
		return nil, fmt.Errorf("connecting to the bus: %w", err)
	}
	if err := profile.Serve(open, &Conn{conn}, cfg.Service, cfg.Name); err != nil {
		conn.Close()
		return nil, err
	}
	return &Conn{conn}, nil
}

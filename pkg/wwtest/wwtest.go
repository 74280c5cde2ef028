// Package wwtest runs a real Riverbed inside a test.
//
//	func TestCheckout(t *testing.T) {
//		bed := wwtest.Start(t, "CREATE DOMAIN shop; CREATE FEED shop.orders")
//		orders := client.NewFeed(bed.Client, "shop.orders", codec.String(), codec.JSON[Order]())
//		...
//	}
//
// It is the three nodes of `whitewater dev`, in the test's own process, on free
// loopback ports, with real replication and real syncs. Any number may run at once.
package wwtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// startTimeout allows for a machine that is busy with other tests.
const startTimeout = time.Minute

// Riverbed is a running Riverbed. Its Client is safe for concurrent use, but
// Restart and Close are for one goroutine.
type Riverbed struct {
	// Client holds the bootstrap key.
	Client *client.Client
	// Endpoints and APIKey are for clients of your own.
	Endpoints []string
	APIKey    string

	config cluster.Config
	ports  io.Closer
	stop   func() error
}

// Start starts a Riverbed for one test, and runs the given WCL scripts on it. Its
// warnings go to the test's log, and it stops when the test ends.
func Start(t testing.TB, scripts ...string) *Riverbed {
	t.Helper()
	bed, err := Launch(t.Context(), t.TempDir(), t.Output())
	if err != nil {
		t.Fatalf("starting a Riverbed: %v", err)
	}
	t.Cleanup(func() {
		if err := bed.Close(); err != nil {
			t.Errorf("stopping the Riverbed: %v", err)
		}
	})
	for _, script := range scripts {
		bed.Execute(t, script)
	}
	return bed
}

// Launch is Start for a Riverbed that many tests share, as from TestMain. It keeps
// its data under dir and writes warnings to log. ctx covers only the start. The
// caller closes the Riverbed, and removes dir.
func Launch(ctx context.Context, dir string, log io.Writer) (*Riverbed, error) {
	port, ports, err := proctest.ReserveBlock()
	if err != nil {
		return nil, err
	}
	warnings := slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config := cluster.Config{Dir: dir, Port: port, Log: warnings}
	bed := &Riverbed{Endpoints: config.Endpoints(), APIKey: api.DevelopmentKey, config: config, ports: ports}
	bed.Client, err = client.New(bed.Config())
	if err == nil {
		err = bed.start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, ports.Close())
	}
	return bed, nil
}

func (r *Riverbed) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	stop, err := cluster.Start(ctx, r.config)
	if err == nil {
		r.stop = stop
	}
	return err
}

// Config is for making a client of your own.
func (r *Riverbed) Config() client.Config {
	return client.Config{Endpoints: r.Endpoints, APIKey: r.APIKey}
}

// Execute runs a WCL script, and fails the test if any of it is refused.
func (r *Riverbed) Execute(t testing.TB, script string) api.Execution {
	t.Helper()
	execution, err := r.Client.Execute(t.Context(), script)
	if err != nil {
		t.Fatalf("running %q: %v", script, err)
	}
	return execution
}

// Restart stops all three nodes and starts them again, on the same ports and data.
func (r *Riverbed) Restart(ctx context.Context) error {
	if err := r.stop(); err != nil {
		return fmt.Errorf("stopping the Riverbed: %w", err)
	}
	return r.start(ctx)
}

// Close stops a Riverbed that Launch started.
func (r *Riverbed) Close() error {
	defer r.ports.Close()
	r.Client.Close()
	return r.stop()
}

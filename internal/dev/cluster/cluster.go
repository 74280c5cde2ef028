// Package cluster runs a real three-node Riverbed on loopback, in one process
// or one process a node. Each node is a control voter, a storage node, an index node,
// a pipes worker and a gateway, which talk to each other exactly as they would across machines.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control"
	"github.com/whitewater-go/whitewater/services/gateway"
	"github.com/whitewater-go/whitewater/services/index"
	"github.com/whitewater-go/whitewater/services/pipes"
	"github.com/whitewater-go/whitewater/services/storage"
)

const (
	// Nodes is the size of the Riverbed.
	Nodes = 3
	// Ports is how many ports from Config.Port on the Riverbed may use.
	Ports = 100

	host = "127.0.0.1"
	// secret is as public as the development key, and as confined to loopback.
	secret = "whitewater-local-development-cluster-secret"
)

// Config says where to run.
type Config struct {
	// Dir holds node N's data under node-N.
	Dir string
	// Port is the first gateway's. Node N's other services listen from Port+10*N on.
	Port int
	// Only, if from 1 to Nodes, runs just that node.
	Only int
	// AdminKey defaults to the development key.
	AdminKey string
	// OpenRoutes serves the prototype, metrics and cluster routes without a key.
	OpenRoutes bool
	// AllowedHosts are names that the gateways and the metrics answer to, besides those of loopback.
	AllowedHosts []string
	// Memory is what all the services that run may use between them.
	Memory memory.Limit
	// Scrapers, if set, has each node serve its metrics to them.
	Scrapers *metrics.Access
	// Traces, if set, is where spans go.
	Traces tracing.Providers
	Log    *slog.Logger
	// Ready, if set, is called once, when the gateways can serve.
	Ready func()
	// Tune, if set, may change each node's services before they start.
	Tune func(n int, services *Services)
}

// Services are those of one node.
type Services struct {
	Control control.Config
	Storage storage.Config
	Index   index.Config
	Pipes   pipes.Config
	Gateway gateway.Config
}

// Endpoints are the three gateways' URLs.
func (c Config) Endpoints() (urls []string) {
	for n := 1; n <= Nodes; n++ {
		urls = append(urls, "http://"+c.gatewayAddr(n))
	}
	return urls
}

func (c Config) gatewayAddr(n int) string { return fmt.Sprintf("%s:%d", host, c.Port+n-1) }

func nodeName(n int) string { return fmt.Sprintf("node-%d", n) }

// Run serves until ctx ends or a service fails, and then stops everything in order.
func Run(ctx context.Context, cfg Config) error {
	if cfg.Only < 0 || cfg.Only > Nodes {
		return fmt.Errorf("there is no node %d; choose 1, 2 or 3", cfg.Only)
	}
	if cfg.Port < 1 || cfg.Port+Ports > 1<<16 {
		return fmt.Errorf("port %d leaves no room for the %d ports after it; choose one from 1 to %d",
			cfg.Port, Ports-1, 1<<16-Ports)
	}
	identity, err := mesh.FromSecret(secret)
	if err != nil {
		return err
	}
	var numbers []int
	var nodes []Services
	for n := 1; n <= Nodes; n++ {
		if cfg.Only == 0 || cfg.Only == n {
			numbers = append(numbers, n)
			nodes = append(nodes, cfg.services(n, identity))
		}
	}
	if err := checkFree(nodes, cfg.Log); err != nil {
		return err
	}
	for i := 0; cfg.Scrapers != nil && i < len(nodes); i++ {
		server, err := cfg.serveMetrics(numbers[i], &nodes[i])
		if err != nil {
			return err
		}
		defer func() { _ = server.Close() }()
	}
	return run(ctx, nodes, cfg.Ready)
}

func (c Config) services(n int, identity *mesh.Identity) Services {
	name := nodeName(n)
	shared := process.Config{Name: name, Identity: identity, Log: c.Log.With("node", name), Traces: c.Traces}
	for v := 1; v <= Nodes; v++ {
		shared.Voters = append(shared.Voters, process.Voter{Name: nodeName(v), Host: host, Port: c.Port + 10*v + 1})
	}
	dir := filepath.Join(c.Dir, name)
	services := Services{
		Control: control.Config{Config: shared, Dir: filepath.Join(dir, "control")},
		Storage: storage.Config{
			Config: shared,
			Dir:    filepath.Join(dir, "storage"),
			Listen: fmt.Sprintf("%s:%d", host, c.Port+10*n),
		},
		Index: index.Config{
			Config: shared,
			Dir:    filepath.Join(dir, "index"),
			Listen: fmt.Sprintf("%s:%d", host, c.Port+10*n+5),
		},
		Pipes: pipes.Config{Config: shared},
		Gateway: gateway.Config{
			Config:     shared,
			Listen:     c.gatewayAddr(n),
			AdminKey:   cmp.Or(c.AdminKey, api.DevelopmentKey),
			OpenRoutes: c.OpenRoutes,
			// With a list, even a gateway that has a key of its own refuses other sites.
			AllowedHosts: append([]string{host}, c.AllowedHosts...),
		},
	}
	if c.Only == 0 {
		services.Gateway.PerProcess = Nodes
	}
	c.shareMemory(&services)
	if c.Tune != nil {
		c.Tune(n, &services)
	}
	return services
}

// shareMemory gives each of a node's services its part of the process's limit. Control has no budget, and lives in
// what the others' budgets leave over.
func (c Config) shareMemory(services *Services) {
	node := c.Memory
	if c.Only == 0 {
		node /= Nodes
	}
	services.Gateway.Memory = node.Percent(45)
	services.Storage.Memory = node.Percent(35)
	services.Index.Memory = node.Percent(10)
	services.Pipes.Memory = node.Percent(10)
}

// checkFree finds the usual clash, another Riverbed, before anything starts. A
// service of this one could otherwise join that one in the moment before failing.
func checkFree(nodes []Services, log *slog.Logger) error {
	for _, services := range nodes {
		dir, err := disk.Lock(services.Storage.Dir, log)
		if err != nil {
			return err
		}
		dir.Unlock()
		ports := []struct{ addr, user string }{
			{services.Gateway.Listen, "the gateway"},
			{services.Storage.Listen, "storage"},
			{services.Index.Listen, "the index service"},
		}
		for _, port := range ports {
			if err := process.CheckFree(port.addr, port.user); err != nil {
				return err
			}
		}
	}
	return nil
}

// run stops gateways and workers first, so that their requests finish, and control last.
func run(ctx context.Context, nodes []Services, ready func()) error {
	all, ctx := errgroup.WithContext(ctx)
	gateways := newTier(ctx, all)
	indexes := newTier(ctx, all)
	stores := newTier(ctx, all)
	voters := newTier(ctx, all)
	var starting atomic.Int32
	starting.Store(int32(3 * len(nodes))) // each node's gateway, pipes worker and index service
	started := func() {
		if starting.Add(-1) == 0 && ready != nil {
			ready()
		}
	}
	for _, s := range nodes {
		s.Gateway.Ready = started
		s.Pipes.Ready = started
		s.Index.Ready = sync.OnceFunc(started)
		voters.start(func(ctx context.Context) error { return control.Run(ctx, s.Control) })
		stores.start(func(ctx context.Context) error { return storage.Run(ctx, s.Storage) })
		indexes.start(func(ctx context.Context) error { return index.Run(ctx, s.Index) })
		gateways.start(func(ctx context.Context) error { return pipes.Run(ctx, s.Pipes) })
		gateways.start(func(ctx context.Context) error { return gateway.Run(ctx, s.Gateway) })
	}
	<-ctx.Done()
	for _, t := range []*tier{gateways, indexes, stores, voters} {
		t.stop()
		t.running.Wait()
	}
	return all.Wait()
}

// tier is services that stop together.
type tier struct {
	all     *errgroup.Group
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newTier(ctx context.Context, all *errgroup.Group) *tier {
	t := &tier{all: all}
	t.ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
	return t
}

func (t *tier) start(service func(context.Context) error) {
	t.running.Add(1)
	t.all.Go(func() error {
		defer t.running.Done()
		return service(t.ctx)
	})
}

// Start is Run in the background. It returns once the gateways can serve, and stop
// returns what Run did.
func Start(ctx context.Context, cfg Config) (stop func() error, err error) {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ready := make(chan struct{})
	ended := make(chan error, 1)
	cfg.Ready = func() { close(ready) }
	go func() { ended <- Run(running, cfg) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	select {
	case <-ready:
		return stop, nil
	case err := <-ended:
		cancel()
		return nil, err
	case <-ctx.Done():
		return nil, errors.Join(fmt.Errorf("waiting for the Riverbed to start: %w", ctx.Err()), stop())
	}
}

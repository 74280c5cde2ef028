//go:build unix

// Package harness runs a Riverbed as it is deployed, each service a process, and breaks it.
//
// With the right to make namespaces (root, on Linux) each Host has a network stack
// and, if asked, a small disk of its own. Elsewhere the Hosts share loopback, and
// the faults that need more are left out.
package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Service is a subcommand of the server.
type Service string

// The services.
const (
	Control Service = "control"
	Storage Service = "storage"
	Index   Service = "index"
	Pipes   Service = "pipes"
	Gateway Service = "gateway"
)

// Voters is how many Hosts a Riverbed starts with. Each runs control, storage and a gateway.
const Voters = 3

// Config says what to run.
type Config struct {
	Binary, Dir string
	// SmallDisks keeps each service's data in memory, on a file system that can be filled.
	SmallDisks bool
	// ExtraServices lists further services for the first Hosts to run.
	ExtraServices []Service
	// Flags are added to a service's own.
	Flags map[Service][]string
}

// Cluster is the Hosts of one Riverbed. It is not safe for concurrent use.
type Cluster struct {
	Config
	Hosts []*Host

	port  int
	ports io.Closer
	// network is nil where the Hosts share loopback.
	network *network
}

// New prepares a Riverbed without starting it. The caller closes it.
func New(cfg Config) (_ *Cluster, err error) {
	c := &Cluster{Config: cfg}
	c.port, c.ports, err = proctest.ReserveBlock()
	if err != nil {
		return nil, err
	}
	if CanIsolate() {
		c.network, err = newNetwork(cfg.Dir, c.port/proctest.BlockPorts)
	}
	for n := 0; n < Voters && err == nil; n++ {
		_, err = c.AddHost(append([]Service{Control, Storage, Gateway}, cfg.ExtraServices...)...)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// AddHost prepares one more Host, named node-N.
func (c *Cluster) AddHost(services ...Service) (*Host, error) {
	n := len(c.Hosts) + 1
	h := &Host{Name: fmt.Sprint("node-", n), number: n, ip: c.ip(n), processes: map[Service]*Process{}}
	h.dir = filepath.Join(c.Dir, h.Name)
	c.Hosts = append(c.Hosts, h)
	if c.network != nil {
		if err := errors.Join(c.network.attach(h), h.mountDisk(c.SmallDisks)); err != nil {
			return nil, err
		}
	}
	for _, service := range services {
		argv := slices.Concat(h.enter(), []string{c.Binary, string(service)}, c.flags(h, service), c.Flags[service])
		logPath := fmt.Sprintf("%s-%s.log", h.dir, service)
		h.processes[service] = &Process{Process: proctest.Process{Argv: argv, LogPath: logPath}}
	}
	return h, nil
}

func (c *Cluster) ip(n int) string {
	if c.network == nil {
		return "127.0.0.1"
	}
	return c.network.ip(n)
}

// addr is one of Host n's ten ports.
func (c *Cluster) addr(n, slot int) string { return fmt.Sprintf("%s:%d", c.ip(n), c.port+10*n+slot) }

func (c *Cluster) flags(h *Host, service Service) []string {
	var voters []string
	for n := 1; n <= Voters; n++ {
		voters = append(voters, fmt.Sprintf("node-%d=%s", n, c.addr(n, 1)))
	}
	dir := filepath.Join(h.dir, string(service))
	common := []string{
		"--node-id",
		h.Name,
		"--control-nodes",
		strings.Join(voters, ","),
		"--cluster-secret",
		"a secret that only this test knows",
	}
	return append(common,
		map[Service][]string{
			Control: {"--data-dir", dir},
			Storage: {"--data-dir", dir, "--bind-addr", c.addr(h.number, 0)},
			Index:   {"--data-dir", dir, "--bind-addr", c.addr(h.number, 5)},
			Gateway: {"--bind-addr", c.addr(h.number, 4), "--admin-api-key", api.DevelopmentKey, "--plain-http"},
		}[service]...)
}

// Endpoints are the gateways' URLs, in the order of their Hosts.
func (c *Cluster) Endpoints() (urls []string) {
	for n := 1; n <= Voters; n++ {
		urls = append(urls, "http://"+c.addr(n, 4))
	}
	return urls
}

// Host finds a Host by its name.
func (c *Cluster) Host(name string) *Host {
	return c.Hosts[slices.IndexFunc(c.Hosts, func(h *Host) bool { return h.Name == name })]
}

// Processes lists those of the services on every Host, or all if none is named.
func (c *Cluster) Processes(services ...Service) (all Group) {
	for _, h := range c.Hosts {
		all = append(all, h.Processes(services...)...)
	}
	return all
}

// Start starts whatever is not running, and waits until every service is ready.
func (c *Cluster) Start(ctx context.Context) error {
	all := c.Processes()
	if err := all.Start(); err != nil {
		return err
	}
	return all.AwaitReady(ctx)
}

// Close kills every process. The namespaces go with them.
func (c *Cluster) Close() {
	c.Processes().Kill()
	if c.network != nil {
		c.network.close()
	}
	_ = c.ports.Close()
}

//go:build unix

// Package rig runs a Riverbed as it is deployed, each service a process, and breaks it.
//
// With the right to make namespaces (root, on Linux) each Host has a network stack
// and, if asked, a small disk of its own. Elsewhere the Hosts share loopback, and
// the faults that need more are left out.
package rig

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
	// Also lists further services for the first Hosts to run.
	Also []Service
	// Flags are added to a service's own.
	Flags map[Service][]string
}

// Riverbed belongs to one goroutine.
type Riverbed struct {
	Config
	Hosts []*Host

	port  int
	ports io.Closer
	// network is nil where the Hosts share loopback.
	network *network
}

// New prepares a Riverbed without starting it. The caller closes it.
func New(cfg Config) (_ *Riverbed, err error) {
	r := &Riverbed{Config: cfg}
	if r.port, r.ports, err = proctest.ReserveBlock(); err != nil {
		return nil, err
	}
	if CanIsolate() {
		r.network, err = newNetwork(cfg.Dir, r.port/proctest.BlockPorts)
	}
	for n := 0; n < Voters && err == nil; n++ {
		_, err = r.AddHost(append([]Service{Control, Storage, Gateway}, cfg.Also...)...)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// AddHost prepares one more Host, named node-N.
func (r *Riverbed) AddHost(services ...Service) (*Host, error) {
	n := len(r.Hosts) + 1
	h := &Host{Name: fmt.Sprint("node-", n), number: n, ip: r.ip(n), processes: map[Service]*Process{}}
	h.dir, r.Hosts = filepath.Join(r.Dir, h.Name), append(r.Hosts, h)
	if r.network != nil {
		if err := errors.Join(r.network.attach(h), h.mountDisk(r.SmallDisks)); err != nil {
			return nil, err
		}
	}
	for _, service := range services {
		argv := slices.Concat(h.enter(), []string{r.Binary, string(service)}, r.flags(h, service), r.Flags[service])
		h.processes[service] = &Process{Process: proctest.Process{Argv: argv, LogPath: fmt.Sprintf("%s-%s.log", h.dir, service)}}
	}
	return h, nil
}

func (r *Riverbed) ip(n int) string {
	if r.network == nil {
		return "127.0.0.1"
	}
	return r.network.ip(n)
}

// addr is one of Host n's ten ports.
func (r *Riverbed) addr(n, slot int) string { return fmt.Sprintf("%s:%d", r.ip(n), r.port+10*n+slot) }

func (r *Riverbed) flags(h *Host, service Service) []string {
	var voters []string
	for n := 1; n <= Voters; n++ {
		voters = append(voters, fmt.Sprintf("node-%d=%s", n, r.addr(n, 1)))
	}
	dir := filepath.Join(h.dir, string(service))
	return append([]string{"--node-id", h.Name, "--control-nodes", strings.Join(voters, ","), "--cluster-secret", "a secret that only this test knows"},
		map[Service][]string{
			Control: {"--data-dir", dir},
			Storage: {"--data-dir", dir, "--bind-addr", r.addr(h.number, 0)},
			Index:   {"--data-dir", dir, "--bind-addr", r.addr(h.number, 5)},
			Gateway: {"--bind-addr", r.addr(h.number, 4), "--admin-api-key", api.DevelopmentKey},
		}[service]...)
}

// Endpoints are the gateways' URLs, in the order of their Hosts.
func (r *Riverbed) Endpoints() (urls []string) {
	for n := 1; n <= Voters; n++ {
		urls = append(urls, "http://"+r.addr(n, 4))
	}
	return urls
}

// Host finds a Host by its name.
func (r *Riverbed) Host(name string) *Host {
	return r.Hosts[slices.IndexFunc(r.Hosts, func(h *Host) bool { return h.Name == name })]
}

// Processes lists those of the services on every Host, or all if none is named.
func (r *Riverbed) Processes(services ...Service) (all Group) {
	for _, h := range r.Hosts {
		all = append(all, h.Processes(services...)...)
	}
	return all
}

// Start starts whatever is not running, and waits until every service is ready.
func (r *Riverbed) Start(ctx context.Context) error {
	all := r.Processes()
	if err := all.Start(); err != nil {
		return err
	}
	return all.AwaitReady(ctx)
}

// Close kills every process. The namespaces go with them.
func (r *Riverbed) Close() {
	r.Processes().Kill()
	if r.network != nil {
		r.network.close()
	}
	_ = r.ports.Close()
}

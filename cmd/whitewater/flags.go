package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/process/version"
	"github.com/whitewater-go/whitewater/internal/telemetry"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
)

func logger(cmd *cobra.Command) (*slog.Logger, error) {
	level := cmd.Flag("log-level").Value.String()
	format := cmd.Flag("log-format").Value.String()
	return telemetry.NewLogger(cmd.ErrOrStderr(), level, format)
}

const (
	exampleVoters = "a=10.0.0.1:7100,b=10.0.0.2:7100,c=10.0.0.3:7100"

	openRoutesUsage = "serve the prototype, metrics and cluster routes without a key"
	advertiseUsage  = "the address that other services dial " +
		"(default: --bind-addr, with the host name if that names no host)"
)

// memberFlags are those of every service that joins a Riverbed.
type memberFlags struct {
	name, healthAddr     string
	secret, accepted     string
	voters               []string
	authority, cert, key string
	scrapers             metrics.Access
}

// serviceCommand makes the command that runs one service.
func serviceCommand(cmd *cobra.Command, run func(cmd *cobra.Command, shared process.Config) error) *cobra.Command {
	var f memberFlags
	flags := cmd.Flags()
	flags.StringVar(&f.name, "node-id", "",
		"this node's name, the same at every start "+
			"(default: the name that its data was made under, or else the host name)")
	flags.StringSliceVar(&f.voters, "control-nodes", nil,
		"the control voters, as name=host:port,...; each uses that port and the next two")
	flags.StringVar(&f.secret, "cluster-secret", "",
		"the secret that all services share, from which their certificates are derived")
	flags.StringVar(&f.accepted, "accepted-cluster-secret", "",
		"while the secret is being changed: the other one, whose holders are admitted too")
	flags.StringVar(&f.authority, "mesh-ca", "",
		"in place of the secret: the PEM file of your own certificate authority")
	flags.StringVar(&f.cert, "mesh-cert", "", "with --mesh-ca: this node's certificate, issued for "+mesh.ServerName)
	flags.StringVar(&f.key, "mesh-key", "", "with --mesh-ca: this node's private key")
	flags.StringVar(&f.healthAddr, "health-addr", "",
		"where to answer "+process.LivePath+", "+process.ReadyPath+" and /metrics in plain HTTP (default: nowhere)")
	flags.StringVar(&f.scrapers.Key, "metrics-key", "",
		"the bearer token, of at least 24 characters, that /metrics asks for")
	flags.BoolVar(&f.scrapers.Open, "open-routes", false, openRoutesUsage)
	cmd.Args = cobra.NoArgs
	cmd.GroupID = servicesGroup
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		shared, err := f.config(cmd)
		if err != nil {
			return err
		}
		if f.healthAddr != "" {
			shared.Health, err = process.ServeHealth(cmd.Context(), f.healthAddr)
			if err != nil {
				return fmt.Errorf("--health-addr: %w", err)
			}
			defer shared.Health.Close()
			endpoint, err := metrics.NewEndpoint(shared.Name, f.scrapers)
			if err != nil {
				return fmt.Errorf("--metrics-key: %w", err)
			}
			shared.Metrics = endpoint.Meter(cmd.Name())
			onLoopback := process.IsLoopback(shared.Health.Addr)
			site := process.Site{Loopback: onLoopback, AnyHost: !onLoopback || !f.scrapers.Open}
			shared.Health.Mux.Handle(metrics.Route, site.Guard(endpoint))
		}
		var flush func()
		shared.Traces, flush = telemetry.ExportTraces(cmd.Context(), shared.Log)
		defer flush()
		shared.Log.Info("starting",
			"service", cmd.Name(), "build", version.Name(), "secrets", shared.Identity.Fingerprints,
			"memory_limit_bytes", shared.Memory)
		return run(cmd, shared)
	}
	return cmd
}

func (f memberFlags) config(cmd *cobra.Command) (cfg process.Config, err error) {
	if len(f.voters) == 0 {
		return cfg, errors.New("--control-nodes is missing; list the voters, as in " + exampleVoters)
	}
	for _, text := range f.voters {
		voter, err := process.ParseVoter(text)
		if err != nil {
			return cfg, fmt.Errorf("--control-nodes: %w", err)
		}
		cfg.Voters = append(cfg.Voters, voter)
	}
	cfg.Identity, err = f.identity()
	if err != nil {
		return cfg, err
	}
	cfg.Log, err = logger(cmd)
	if err != nil {
		return cfg, err
	}
	var dir string
	if flag := cmd.Flag("data-dir"); flag != nil {
		dir = flag.Value.String()
	}
	cfg.Name, err = process.ChooseName(f.name, dir)
	if err != nil {
		return cfg, fmt.Errorf("--node-id: %w", err)
	}
	cfg.Log = cfg.Log.With("node", cfg.Name)
	cfg.Memory = memory.ProcessLimit()
	return cfg, nil
}

func (f memberFlags) identity() (*mesh.Identity, error) {
	switch {
	case f.authority != "" && f.cert != "" && f.key != "":
		return mesh.FromFiles(f.authority, f.cert, f.key)
	case f.authority != "" || f.cert != "" || f.key != "":
		return nil, errors.New("--mesh-ca, --mesh-cert and --mesh-key go together; give all three, or none")
	case f.secret != "" && f.accepted != "":
		return mesh.FromSecret(f.secret, f.accepted)
	case f.secret != "":
		return mesh.FromSecret(f.secret)
	}
	return nil, errors.New("there is no default secret; " +
		"set WHITEWATER_CLUSTER_SECRET to the same random text on every service, or use --mesh-ca")
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/whitewater-go/whitewater/internal/mesh"
	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/internal/telemetry"
)

// flagsFromEnv gives each flag that was left out the value of its variable.
func flagsFromEnv(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "WHITEWATER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := os.Getenv(variable)
		if variable == "WHITEWATER_ADMIN_API_KEY" {
			value = cmp.Or(value, os.Getenv("FINNSTREAM_ADMIN_API_KEY")) // its older name
		}
		if value != "" && !flag.Changed && flags.Set(flag.Name, value) != nil {
			err = errors.Join(err, fmt.Errorf("%s must be of type %s: %s", variable, flag.Value.Type(), flag.Usage))
		}
	})
	return err
}

func logger(cmd *cobra.Command) (*slog.Logger, error) {
	return telemetry.NewLogger(cmd.ErrOrStderr(), cmd.Flag("log-level").Value.String())
}

// memberFlags are those of every service that joins a Riverbed.
type memberFlags struct {
	name, secret         string
	voters               []string
	authority, cert, key string
}

// serviceCommand makes the command that runs one service.
func serviceCommand(cmd *cobra.Command, run func(cmd *cobra.Command, shared node.Config) error) *cobra.Command {
	var f memberFlags
	flags := cmd.Flags()
	flags.StringVar(&f.name, "node-id", "", "this node's name, the same at every start (default: the host name)")
	flags.StringSliceVar(&f.voters, "control-nodes", nil, "the control voters, as name=host:port,...; each uses that port and the next two")
	flags.StringVar(&f.secret, "cluster-secret", "", "the secret that all services share, from which their certificates are derived")
	flags.StringVar(&f.authority, "mesh-ca", "", "in place of the secret: the PEM file of your own certificate authority")
	flags.StringVar(&f.cert, "mesh-cert", "", "with --mesh-ca: this node's certificate, issued for "+mesh.ServerName)
	flags.StringVar(&f.key, "mesh-key", "", "with --mesh-ca: this node's private key")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		shared, err := f.config(cmd)
		if err != nil {
			return err
		}
		return run(cmd, shared)
	}
	return cmd
}

func (f memberFlags) config(cmd *cobra.Command) (cfg node.Config, err error) {
	hostname, _ := os.Hostname() // if there is none, the name check says so
	cfg.Name = cmp.Or(f.name, hostname)
	if err := node.CheckName(cfg.Name); err != nil {
		return cfg, fmt.Errorf("--node-id: %w", err)
	}
	if len(f.voters) == 0 {
		return cfg, errors.New("--control-nodes is missing; list the voters, as in a=10.0.0.1:7100,b=10.0.0.2:7100,c=10.0.0.3:7100")
	}
	for _, text := range f.voters {
		voter, err := node.ParseVoter(text)
		if err != nil {
			return cfg, fmt.Errorf("--control-nodes: %w", err)
		}
		cfg.Voters = append(cfg.Voters, voter)
	}
	if cfg.Identity, err = f.identity(); err != nil {
		return cfg, err
	}
	if cfg.Log, err = logger(cmd); err != nil {
		return cfg, err
	}
	cfg.Log = cfg.Log.With("node", cfg.Name)
	return cfg, nil
}

func (f memberFlags) identity() (*mesh.Identity, error) {
	switch {
	case f.authority != "":
		return mesh.FromFiles(f.authority, f.cert, f.key)
	case f.secret != "":
		return mesh.FromSecret(f.secret)
	}
	return nil, errors.New("there is no default secret; set WHITEWATER_CLUSTER_SECRET to the same random text on every service, or use --mesh-ca")
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/autoscaler"
)

func autoscalerCommand() *cobra.Command {
	cfg := autoscaler.DefaultConfig()
	cmd := serviceCommand(&cobra.Command{
		Use:     "autoscaler",
		Short:   "Run the autoscaler, which adds and removes instances of the other services",
		Example: "  whitewater autoscaler --driver kubernetes --control-nodes whitewater-control:7100 --dry-run",
	}, func(cmd *cobra.Command, shared process.Config) error {
		cfg.Config = shared
		return autoscaler.Run(cmd.Context(), cfg)
	})
	flags := cmd.Flags()
	flags.StringVar(&cfg.Driver, "driver", "", "the platform: compose or kubernetes")
	flags.StringVar(&cfg.Project, "project", cfg.Project,
		"the Compose project, or what comes before -storage in the names of the Kubernetes workloads")
	flags.StringVar(&cfg.DockerSocket, "docker-socket", cfg.DockerSocket, "for compose: the Docker Engine's socket")
	flags.StringVar(&cfg.KubernetesURL, "kubernetes-url", cfg.KubernetesURL, "for kubernetes: the API server")
	flags.StringVar(&cfg.KubernetesAccount, "kubernetes-account", cfg.KubernetesAccount,
		"for kubernetes: the directory with the service account's token, ca.crt and namespace")
	flags.BoolVar(&cfg.DryRun, "dry-run", false, "log each decision, and change nothing")
	flags.BoolVar(&cfg.UntilSettled, "until-settled", false,
		"exit once every service is within its bounds, and no change is under way")

	flags.DurationVar(&cfg.Interval, "sample-interval", cfg.Interval, "the pause between samples of pressure")
	flags.Float64Var(&cfg.ScaleOutThreshold, "scale-out-threshold", cfg.ScaleOutThreshold,
		"the least pressure that is high")
	flags.Float64Var(&cfg.ScaleInThreshold, "scale-in-threshold", cfg.ScaleInThreshold, "the most pressure that is low")
	flags.DurationVar(&cfg.ScaleOutAfter, "scale-out-after", cfg.ScaleOutAfter,
		"how long pressure must be high to add an instance")
	flags.DurationVar(&cfg.ScaleInAfter, "scale-in-after", cfg.ScaleInAfter,
		"how long pressure must be low to remove one")
	flags.DurationVar(&cfg.Cooldown, "cooldown", cfg.Cooldown, "how long a service is left alone after a change")
	flags.DurationVar(&cfg.StartTimeout, "start-timeout", cfg.StartTimeout,
		"how long to wait for a new instance to join")
	flags.DurationVar(&cfg.DrainTimeout, "drain-timeout", cfg.DrainTimeout,
		"how long a drain may take before it is called off")

	flags.StringSliceVar(&cfg.Services, "services", cfg.Services, "the services to scale")
	for service, limits := range cfg.Limits {
		flags.IntVar(&limits.Min, service+"-min-nodes", limits.Min, "the fewest "+service+" instances")
		flags.IntVar(&limits.Max, service+"-max-nodes", limits.Max, "the most "+service+" instances")
		flags.Float64Var(&limits.Cores, service+"-cores", 0,
			"the cores that make a pressure of 1 for one "+service+" instance; 0 means all that it may use")
	}
	storage := cfg.Limits["storage"]
	gateway := cfg.Limits["gateway"]
	flags.Float64Var(&storage.Work, "storage-bytes-per-second", storage.Work,
		"the writes that make a pressure of 1 for one storage node; 0 ignores them")
	flags.Float64Var(&gateway.Work, "gateway-requests-per-second", gateway.Work,
		"the requests that make a pressure of 1 for one gateway; 0 ignores them")
	return cmd
}

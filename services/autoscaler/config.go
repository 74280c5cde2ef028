package autoscaler

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/autoscaler/internal/plan"
	"github.com/whitewater-go/whitewater/services/autoscaler/internal/platform"
)

// Config says how to run the autoscaler. Start from DefaultConfig.
type Config struct {
	process.Config
	// Driver is "compose" or "kubernetes".
	Driver string
	// Project is the Compose project, or what the names of the Kubernetes workloads begin with.
	Project                          string
	DockerSocket                     string
	KubernetesURL, KubernetesAccount string

	// Services are those to scale. Limits has an entry for each that could be.
	Services []string
	Limits   map[string]*Limits

	Interval time.Duration
	// Pressure must be at least ScaleOutThreshold for ScaleOutAfter, or at most
	// ScaleInThreshold for ScaleInAfter.
	ScaleOutThreshold, ScaleInThreshold   float64
	ScaleOutAfter, ScaleInAfter, Cooldown time.Duration
	StartTimeout, DrainTimeout            time.Duration

	// DryRun only logs.
	DryRun bool
	// UntilSettled returns once every service is within its bounds.
	UntilSettled bool
}

// Limits are one service's.
type Limits struct {
	Min, Max int
	plan.Capacity
}

// stateful are the services whose nodes are drained.
var stateful = []string{string(controlrpc.Storage), string(controlrpc.Index)}

// DefaultConfig suits a real Riverbed. It names no Driver.
func DefaultConfig() Config {
	limits := map[string]*Limits{
		string(controlrpc.Storage): {Min: 3, Max: 12, Capacity: plan.Capacity{Work: 200e6}},
		string(controlrpc.Index):   {Min: 3, Max: 12},
		string(controlrpc.Pipes):   {Min: 1, Max: 12},
		string(controlrpc.Gateway): {Min: 2, Max: 12, Capacity: plan.Capacity{Work: 20_000}},
	}
	return Config{
		Project: "whitewater", DockerSocket: "/var/run/docker.sock",
		KubernetesURL:     "https://kubernetes.default.svc",
		KubernetesAccount: "/var/run/secrets/kubernetes.io/serviceaccount",
		Services:          slices.Sorted(maps.Keys(limits)), Limits: limits,
		Interval: 10 * time.Second, ScaleOutThreshold: 0.75, ScaleInThreshold: 0.25,
		ScaleOutAfter: time.Minute, ScaleInAfter: 5 * time.Minute, Cooldown: 2 * time.Minute,
		StartTimeout: 10 * time.Minute, DrainTimeout: 12 * time.Hour,
	}
}

func (c Config) check() error {
	switch {
	case c.Interval < time.Second:
		return errors.New("--sample-interval must be 1s or more, which is how often services report")
	case !(c.ScaleInThreshold >= 0 && c.ScaleInThreshold < c.ScaleOutThreshold):
		return fmt.Errorf("--scale-in-threshold (%g) must be below --scale-out-threshold (%g)",
			c.ScaleInThreshold, c.ScaleOutThreshold)
	case len(c.Services) == 0:
		return errors.New("--services is empty; name those to scale")
	case c.DryRun && c.UntilSettled:
		return errors.New("a --dry-run changes nothing, so --until-settled might never end; choose one")
	}
	for i, service := range c.Services {
		limits := c.Limits[service]
		least := 1
		if slices.Contains(stateful, service) {
			least = catalog.Copies
		}
		switch {
		case limits == nil || slices.Index(c.Services, service) != i:
			return fmt.Errorf("--services: %q is unknown or repeated; choose among %v",
				service, slices.Sorted(maps.Keys(c.Limits)))
		case limits.Min < least || limits.Min > limits.Max:
			return fmt.Errorf("%s cannot have from %d to %d instances; "+
				"--%[1]s-min-nodes must be at least %[4]d, and at most --%[1]s-max-nodes",
				service, limits.Min, limits.Max, least)
		case !(limits.Cores >= 0 && limits.Work >= 0):
			return fmt.Errorf("the capacity of %s must be a number, and not negative", service)
		}
	}
	return nil
}

func (c Config) rules(service string) plan.Rules {
	samples := func(d time.Duration) int { return int((d + c.Interval - 1) / c.Interval) }
	return plan.Rules{
		Drains:       slices.Contains(stateful, service),
		StartTimeout: max(samples(c.StartTimeout), 1),
		DrainTimeout: max(samples(c.DrainTimeout), 1),
		ScalingPolicy: api.ScalingPolicy{
			MinNodes:          c.Limits[service].Min,
			MaxNodes:          c.Limits[service].Max,
			ScaleOutThreshold: c.ScaleOutThreshold,
			ScaleInThreshold:  c.ScaleInThreshold,
			ScaleOutSamples:   max(samples(c.ScaleOutAfter), 1),
			ScaleInSamples:    max(samples(c.ScaleInAfter), 1),
			CooldownSamples:   samples(c.Cooldown),
		},
	}
}

func (c Config) driver() (platform.Driver, error) {
	switch c.Driver {
	case "compose":
		return platform.NewCompose(c.DockerSocket, c.Project), nil
	case "kubernetes":
		return platform.NewKubernetes(c.KubernetesURL, c.KubernetesAccount, c.Project, stateful)
	}
	return nil, fmt.Errorf("--driver must be compose or kubernetes, not %q", c.Driver)
}

package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/dev/compose"
)

// composeProject is the Compose project that `whitewater cluster` drives.
type composeProject struct {
	compose.Stack
	key     string
	timeout time.Duration
}

func clusterCommand() *cobra.Command {
	c := &composeProject{}
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Run a Riverbed of any size in Docker Compose",
		Example: `  whitewater cluster up 3
  whitewater cluster scale 5
  whitewater cluster smoke 5
  whitewater cluster autoscale --min-nodes 3 --max-nodes 8
  whitewater cluster down`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.File, "file", "deploy/compose/compose.cluster.yml", "the Compose file")
	flags.StringVar(&c.Project, "project", "whitewater-cluster", "the Compose project")
	flags.StringVar(&c.key, "admin-api-key", "", "a bootstrap key to use in place of the development key")
	flags.DurationVar(&c.timeout, "timeout", 3*time.Minute, "how long up and smoke wait for the Riverbed")
	cmd.AddCommand(c.upCommand(), c.smokeCommand(), c.scaleCommand(), c.autoscaleCommand(), c.downCommand())
	return cmd
}

// commandWithCount makes a subcommand whose one argument is a number of instances.
func commandWithCount(use, short string, run func(cmd *cobra.Command, n int) error) *cobra.Command {
	return &cobra.Command{Use: use + " N", Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		n, err := strconv.Atoi(strings.Join(args, " "))
		if err != nil || n < 1 {
			return fmt.Errorf("say how many, as in `%s 3`", cmd.CommandPath())
		}
		return run(cmd, n)
	}}
}

func (c *composeProject) compose(cmd *cobra.Command, args ...string) error {
	c.Output = cmd.ErrOrStderr()
	c.Env = []string{"WHITEWATER_ADMIN_API_KEY=" + c.key}
	return c.Compose(cmd.Context(), args...)
}

func (c *composeProject) upCommand() *cobra.Command {
	var gateways int
	cmd := commandWithCount("up", "Start a new Riverbed with N storage nodes", func(cmd *cobra.Command, n int) error {
		if n < catalog.Copies || gateways < 1 {
			return fmt.Errorf("a Riverbed needs at least %d storage nodes and a gateway", catalog.Copies)
		}
		// Compose would remove the nodes that are too many, without draining them.
		running, err := c.Containers(cmd.Context(), "")
		if err != nil {
			return err
		}
		if len(running) > 0 {
			return fmt.Errorf("the Compose project %s is there already; resize it with `whitewater cluster scale %d`, "+
				"or delete it with `whitewater cluster down`", c.Project, n)
		}
		build := "--build"
		if os.Getenv("WHITEWATER_IMAGE") != "" {
			build = "--no-build"
		}
		err = c.compose(cmd, "up", "--detach", build,
			"--scale", fmt.Sprint("storage=", n), "--scale", fmt.Sprint("gateway=", gateways))
		if err != nil {
			return err
		}
		return c.await(cmd, n, func(context.Context, compose.Gateways) error { return nil },
			"Whitewater is ready. Try `wwctl cluster members`, with this in your environment:")
	})
	cmd.Flags().IntVar(&gateways, "gateways", 2, "how many gateways to start")
	return cmd
}

func (c *composeProject) smokeCommand() *cobra.Command {
	const short = "Check that N storage nodes are in service, and write and read through each gateway"
	return commandWithCount("smoke", short, func(cmd *cobra.Command, n int) error {
		return c.await(cmd, n, func(ctx context.Context, r compose.Gateways) error { return r.Smoke(ctx) },
			fmt.Sprintf("%d storage nodes are in service, and each gateway served what the others wrote.", n))
	})
}

// await waits for n storage nodes, runs a check, and prints the gateways' addresses.
func (c *composeProject) await(
	cmd *cobra.Command, n int, check func(context.Context, compose.Gateways) error, success string,
) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), c.timeout)
	defer cancel()
	r, err := c.Connect(ctx, c.key)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := r.Await(ctx, n); err != nil {
		return err
	}
	if err := check(ctx, r); err != nil {
		return err
	}
	var urls []string
	for _, gateway := range r {
		urls = append(urls, gateway.Endpoints()...)
	}
	cmd.PrintErrln(success)
	_, err = fmt.Fprintln(cmd.OutOrStdout(), "WHITEWATER_ENDPOINTS="+strings.Join(urls, ","))
	return err
}

// autoscale runs the autoscaler in the project's network, until it ends or is interrupted.
func (c *composeProject) autoscale(cmd *cobra.Command, service string, least, most int, flags ...string) error {
	if _, err := c.Endpoints(cmd.Context()); err != nil {
		return err
	}
	args := []string{
		"run", "--rm", "--no-deps", "-T", "autoscaler", "autoscaler",
		fmt.Sprintf("--%s-min-nodes=%d", service, least),
		fmt.Sprintf("--%s-max-nodes=%d", service, most),
	}
	return c.compose(cmd, append(args, flags...)...)
}

func (c *composeProject) scaleCommand() *cobra.Command {
	var service string
	const short = "Add or remove storage nodes until there are N, draining each before it goes"
	cmd := commandWithCount("scale", short, func(cmd *cobra.Command, n int) error {
		if autoscalerCommand().Flag(service+"-min-nodes") == nil {
			scalable := autoscalerCommand().Flag("services").DefValue
			return fmt.Errorf("--service: %q does not scale; choose among %s", service, scalable)
		}
		return c.autoscale(cmd, service, n, n, "--services="+service, "--sample-interval=1s", "--until-settled")
	})
	cmd.Flags().StringVar(&service, "service", "storage", "the service to scale")
	return cmd
}

func (c *composeProject) autoscaleCommand() *cobra.Command {
	var least, most int
	cmd := &cobra.Command{
		Use:     "autoscale [-- flags of `whitewater autoscaler`]",
		Short:   "Run the autoscaler until Ctrl-C",
		Example: "  whitewater cluster autoscale --min-nodes 3 --max-nodes 8 -- --scale-in-after 1m --dry-run",
		RunE: func(cmd *cobra.Command, flags []string) error {
			err := c.autoscale(cmd, "storage", least, most, flags...)
			if cmd.Context().Err() != nil {
				return nil // Ctrl-C is how it ends, though docker-compose 1.29 calls that a failure
			}
			return err
		},
	}
	cmd.Flags().IntVar(&least, "min-nodes", 3, "the fewest storage nodes")
	cmd.Flags().IntVar(&most, "max-nodes", 12, "the most storage nodes")
	return cmd
}

func (c *composeProject) downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Remove the Riverbed, with all its data",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.Output = cmd.ErrOrStderr()
			return c.Remove(cmd.Context())
		},
	}
}

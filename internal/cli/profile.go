package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func profileCommand(g *globals) *cobra.Command {
	cmd := newCommand("profile", "Save a profile of one service's process, for `go tool pprof`",
		"wwctl cluster profile --service storage --node node-2 --seconds 20",
		"wwctl cluster profile --kind heap --output heap.pprof")
	var request api.ProfileRequest
	flags := cmd.Flags()
	flags.StringVar(&request.Service, "service", "gateway", "gateway, control, storage, index, pipes or autoscaler")
	flags.StringVar(&request.Node, "node", "", "the node (default: that of the first endpoint)")
	flags.StringVar((*string)(&request.Kind), "kind", string(api.ProfileCPU),
		"cpu, block or mutex, which watch for a while; or heap, allocs or goroutine")
	flags.IntVar(&request.Seconds, "seconds", api.DefaultProfileSeconds,
		fmt.Sprintf("how long to watch, up to %d", api.MaxProfileSeconds))
	output := flags.StringP("output", "o", "",
		"the file to write, or - for standard output (default: SERVICE-KIND.pprof)")
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		profile, err := c.Profile(cmd.Context(), request)
		if err != nil {
			return err
		}
		path := cmp.Or(*output, fmt.Sprintf("%s-%s.pprof", request.Service, request.Kind))
		if path == "-" {
			_, err = cmd.OutOrStdout().Write(profile)
			return err
		}
		if err := os.WriteFile(path, profile, 0o600); err != nil {
			return fmt.Errorf("saving the profile: %w", err)
		}
		cmd.PrintErrf("Saved. Try: go tool pprof -top %s\n", path)
		return nil
	})
	return cmd
}

// Package cli is the wwctl command line. Data goes to standard output and remarks
// to standard error, so that pipes work.
package cli

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/client"
)

// globals are the flags of every command.
type globals struct {
	endpoints []string
	apiKey    string
	json      bool
	retryFor  time.Duration
}

// Wwctl is the root command.
func Wwctl() *cobra.Command {
	g := &globals{}
	root := &cobra.Command{
		Use:   "wwctl",
		Short: "Write to, read from and administer a Whitewater Riverbed",
		Long: `  wwctl -e 'CREATE DOMAIN shop; CREATE FEED shop.orders'
  wwctl write --feed shop.orders --key order-1 --payload paid
  wwctl read --feed shop.orders

Write to, read from and administer a Whitewater Riverbed. It is found through
WHITEWATER_ENDPOINTS and WHITEWATER_API_KEY; with neither, it is the one that
"whitewater dev" starts.`,
	}
	flags := root.PersistentFlags()
	flags.StringSliceVar(&g.endpoints, "endpoint", nil, "a gateway's URL, or several (default: $WHITEWATER_ENDPOINTS)")
	flags.StringVar(&g.apiKey, "api-key", "", "the API key (default: $WHITEWATER_API_KEY)")
	flags.BoolVar(&g.json, "json", false, "print JSON, for scripts")
	flags.DurationVar(&g.retryFor, "retry-for", 5*time.Second, "how long to repeat a request that the Riverbed cannot serve")
	addScriptFlags(root, g)
	root.AddCommand(writeCommand(g), readCommand(g), benchCommand(g), clusterCommand(g), recoverCommand(g))
	return root
}

// withClient makes a command's RunE.
func (g *globals) withClient(run func(cmd *cobra.Command, c *client.Client) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		cfg := client.FromEnv()
		if len(g.endpoints) > 0 {
			cfg.Endpoints = client.SplitEndpoints(strings.Join(g.endpoints, ","))
		}
		cfg.APIKey, cfg.RetryFor = cmp.Or(g.apiKey, cfg.APIKey), cmp.Or(g.retryFor, -1)
		c, err := client.New(cfg)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd, c)
	}
}

func printIndented[Value any](w io.Writer, value Value) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

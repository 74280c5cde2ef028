package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/value/units"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func keyCommand(g *globals) *cobra.Command {
	revoke := newCommand("revoke NAME", "End a key at once, on its open streams too", "wwctl key revoke checkout.prod")
	revoke.ValidArgsFunction = g.completeNames(api.ListKeys)
	revoke.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		key, err := c.RevokeKey(cmd.Context(), cmd.Flags().Arg(0))
		if err != nil {
			return err
		}
		warnOfUnheard(cmd, "revocation", key.Unheard)
		if g.json {
			return render.JSON(cmd.OutOrStdout(), key)
		}
		cmd.PrintErrf("revoked the key %s\n", render.Line(key.Name))
		return nil
	})
	cmd := newCommand("key", "Issue, list and revoke API keys",
		"wwctl -e 'CREATE ROLE checkout; GRANT READ, WRITE ON NAMESPACE shop.* TO ROLE checkout'",
		"wwctl key issue checkout.prod --role checkout")
	list := newCommand("list", "List the keys, revoked ones too", "wwctl key list")
	return group(cmd, issueKeyCommand(g), listCommand(g, list, (*client.Client).Keys), revoke)
}

func issueKeyCommand(g *globals) *cobra.Command {
	cmd := newCommand("issue NAME", "Make a key for a Role, and print its secret this once",
		"wwctl key issue checkout.prod --role checkout --expires-in 90d > checkout.key")
	role := cmd.Flags().String("role", "", "the Role whose grants the key has")
	expiresIn := cmd.Flags().String("expires-in", "",
		"how long the key lasts, such as 12h or 90d (default: until it is revoked)")
	_ = cmd.MarkFlagRequired("role") // it is defined just above
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		var expiresAt time.Time
		if cmd.Flag("expires-in").Changed {
			lifetime, err := units.ParsePositiveDuration(*expiresIn)
			if err != nil {
				return flagError("expires-in", err)
			}
			expiresAt = time.Now().Add(lifetime)
		}
		name := cmd.Flags().Arg(0)
		secret, key, err := c.IssueKey(cmd.Context(), name, *role, expiresAt)
		if errors.Is(err, api.Unknown) {
			return fmt.Errorf("%w\nThe key may have been issued, but nobody has its secret. "+
				"Run `%s key revoke %s`, and issue it again", err, cmd.Root().Name(), name)
		}
		if err != nil {
			return err
		}
		if g.json {
			return render.JSON(cmd.OutOrStdout(), struct {
				api.Key
				Secret string `json:"secret"`
			}{key, secret})
		}
		cmd.PrintErrf("issued the key %s; its secret is kept nowhere, and is shown only this once:\n", name)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
		return err
	})
	return cmd
}

func warnOfUnheard(cmd *cobra.Command, what string, gateways []string) {
	if len(gateways) > 0 {
		cmd.PrintErrf("warning: these gateways have not heard of the %s yet: %s. %s\n",
			what, render.Line(strings.Join(gateways, ", ")), api.UnheardAdvice)
	}
}

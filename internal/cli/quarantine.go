package cli

import (
	"bufio"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func quarantineCommand(g *globals) *cobra.Command {
	list := newCommand("list SUBSCRIPTION", "List the records that a Subscription has set aside",
		"wwctl quarantine list shop.billing")
	list.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		setAside, err := c.Quarantine(cmd.Context(), cmd.Flags().Arg(0))
		if err != nil {
			return err
		}
		return show(cmd, g, setAside)
	})
	redeliver := newCommand("redeliver SUBSCRIPTION", "Deliver quarantined records again",
		"wwctl quarantine redeliver shop.billing --all")
	discard := newCommand("discard SUBSCRIPTION", "Give quarantined records up, and deliver what they held back",
		"wwctl quarantine discard shop.billing --cursor AW8c...")
	members := []*cobra.Command{
		list, readQuarantineCommand(g), releaseCommand(g, redeliver, false), releaseCommand(g, discard, true),
	}
	for _, member := range members {
		member.ValidArgsFunction = g.completeNames(api.ListSubscriptions)
	}
	cmd := newCommand("quarantine", "List, read and redeliver the records that used up a retry budget",
		"wwctl quarantine read shop.billing")
	return group(cmd, members...)
}

func readQuarantineCommand(g *globals) *cobra.Command {
	cmd := newCommand("read SUBSCRIPTION", "Print the records that a Subscription has set aside",
		"wwctl quarantine read shop.billing --payload-only")
	f := readFlags{globals: g}
	cursors := cmd.Flags().StringSlice("cursor", nil, "only the records with these Cursors")
	cmd.Flags().BoolVar(&f.payloadOnly, "payload-only", false, "print each payload and a newline, and nothing else")
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		setAside, err := c.Quarantine(cmd.Context(), cmd.Flags().Arg(0))
		if err != nil {
			return err
		}
		for _, cursor := range *cursors {
			if !slices.ContainsFunc(setAside, func(a api.SetAside) bool { return string(a.Cursor) == cursor }) {
				return fmt.Errorf("%q has not been set aside; `%s quarantine list` shows what has",
					cursor, cmd.Root().Name())
			}
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		format, _ := f.format(isTerminal(cmd.OutOrStdout()))
		for _, aside := range setAside {
			if len(*cursors) > 0 && !slices.Contains(*cursors, string(aside.Cursor)) {
				continue
			}
			record, err := c.LookupRecord(cmd.Context(), aside.Feed, aside.Cursor)
			switch {
			case errors.Is(err, api.CursorExpired):
				cmd.PrintErrf("the record at %s has expired\n", aside.Cursor)
			case err != nil:
				return errors.Join(err, out.Flush())
			default:
				_ = format(out, record) // the buffer keeps the error for Flush
			}
		}
		return out.Flush()
	})
	return cmd
}

func releaseCommand(g *globals, cmd *cobra.Command, discard bool) *cobra.Command {
	all := cmd.Flags().Bool("all", false, "every quarantined record")
	cursors := cmd.Flags().StringSlice("cursor", nil, "the records with these Cursors")
	cmd.MarkFlagsOneRequired("all", "cursor")
	cmd.MarkFlagsMutuallyExclusive("all", "cursor")
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		release := api.ReleaseQuarantine{Subscription: cmd.Flags().Arg(0), All: *all, Discard: discard}
		for _, cursor := range *cursors {
			release.Cursors = append(release.Cursors, api.Cursor(cursor))
		}
		setAside, err := c.ReleaseQuarantine(cmd.Context(), release)
		if err != nil {
			return err
		}
		return show(cmd, g, setAside)
	})
	return cmd
}

package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

func storeCommand(g *globals) *cobra.Command {
	cmd := newCommand("store", "Write to, read from and look after StateStores",
		"wwctl -e 'DEFINE STATESTORE shop.stock KEYS city'",
		"wwctl store put shop.stock kayak --payload 3 --named city=oslo",
		"wwctl store get shop.stock kayak")
	members := append(inspectCommands(g, api.KindStateStore, api.ListStateStores, "store shop.latest"),
		listCommand(g, newCommand("list", "List the StateStores", "wwctl store list"), (*client.Client).Stores),
		putCommand(g), patchCommand(g), addCommand(g), deleteCommand(g), loadCommand(g),
		getCommand(g), findCommand(g), scanCommand(g), changesCommand(g),
		clearStoreCommand(g), syncStoreCommand(g), recoverStoreCommand(g), rebuildStoreCommand(g))
	return group(cmd, members...)
}

func clearStoreCommand(g *globals) *cobra.Command {
	cmd := newCommand("clear NAME", "Remove every row", "wwctl store clear shop.stock")
	ask := func(ctx context.Context, c *client.Client, name string) (api.Mutated, error) {
		return c.ClearStore(ctx, name)
	}
	return resourceReportCommand(g, cmd, api.ListStateStores, ask)
}

func syncStoreCommand(g *globals) *cobra.Command {
	cmd := newCommand("sync NAME", "Wait for a store to reach its Feed's end", "wwctl store sync shop.latest")
	ask := func(ctx context.Context, c *client.Client, name string) (api.Synced, error) {
		return c.SyncStore(ctx, name)
	}
	return resourceReportCommand(g, cmd, api.ListStateStores, ask)
}

func recoverStoreCommand(g *globals) *cobra.Command {
	cmd := newCommand("recover NAME", "Go on after two of a manual store's three storage nodes have lost their data",
		"wwctl store recover shop.stock --confirm")
	confirm := cmd.Flags().Bool("confirm", false, "recover, instead of saying what may be lost")
	ask := func(ctx context.Context, c *client.Client, name string) (api.Recovery, error) {
		return c.RecoverStore(ctx, name, *confirm)
	}
	return resourceReportCommand(g, cmd, api.ListStateStores, ask)
}

func rebuildStoreCommand(g *globals) *cobra.Command {
	cmd := newCommand("rebuild NAME", "Build a store afresh from its Feed, while the old rows are served",
		"wwctl store rebuild shop.latest")
	force := addForce(cmd)
	ask := func(ctx context.Context, c *client.Client, name string) (api.Synced, error) {
		return c.RebuildStore(ctx, name, *force)
	}
	return resourceReportCommand(g, cmd, api.ListStateStores, ask)
}

// storeSession is a command that is running on a StateStore whose definition it knows.
type storeSession struct {
	*cobra.Command
	client *client.Client
	api.StateStore
}

func (g *globals) onStore(cmd *cobra.Command, run func(storeSession) error) *cobra.Command {
	return g.onResource(cmd, api.ListStateStores, func(cmd *cobra.Command, c *client.Client, name string) error {
		definition, err := c.DescribeStore(cmd.Context(), name)
		if err != nil {
			return err
		}
		return run(storeSession{cmd, c, definition})
	})
}

func (s storeSession) hasPrimaryKey() bool { return s.Schema != nil && len(s.Schema.PrimaryKey) > 0 }

func (s storeSession) args() []string { return s.Flags().Args()[1:] }

// key reads one word or, if the store has a primary key, a word for each of its first columns.
func (s storeSession) key(words []string) (api.RowKey, error) {
	return api.RowKeyOf(s.Schema, words...)
}

func (s storeSession) rows(columns []string) client.Store[[]byte, []byte] {
	return client.NewStore(s.client, s.StateStore.Name, codec.Bytes(), codec.Bytes()).Select(columns...)
}

func addColumns(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSlice("columns", nil, "the only columns to read")
}

func getCommand(g *globals) *cobra.Command {
	cmd := newCommand("get NAME KEY...", "Print a row's payload, or fail if there is no such row",
		"wwctl store get shop.stock kayak",
		"wwctl store get shop.lines 1042 1 --columns item")
	columns := addColumns(cmd)
	strict := cmd.Flags().Bool("strict", false, "wait for every record that the Feed has acknowledged")
	return g.onStore(cmd, func(s storeSession) error {
		key, err := s.key(s.args())
		if err != nil {
			return err
		}
		strictness := api.Strictness{Strict: *strict, WaitMillis: new(strictWait.Milliseconds())}
		read := api.StoreRead{Store: s.StateStore.Name, Columns: *columns, Strictness: strictness}
		row, err := s.client.Lookup(cmd.Context(), api.Lookup{StoreRead: read, RowKey: key.Untyped(s.Schema)})
		switch {
		case err != nil:
			return err
		case g.json && !row.Found:
			return cmp.Or[error](render.JSON(cmd.OutOrStdout(), row), program.Exit(1))
		case g.json:
			return render.JSON(cmd.OutOrStdout(), row)
		case row.Unfit != nil:
			return fmt.Errorf("%s has no row with the key %q, since its latest record does not fit: %s",
				read.Store, s.args(), row.Unfit.Reason)
		case !row.Found:
			return fmt.Errorf("%s has no row with the key %q", read.Store, s.args())
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		format := rawPayload
		if isTerminal(cmd.OutOrStdout()) {
			format = printablePayload
		}
		return errors.Join(format(out, api.Record{Payload: row.Payload}), out.Flush())
	})
}

func findCommand(g *globals) *cobra.Command {
	cmd := newCommand("find NAME NAMEDKEY [VALUE...]",
		"Print the rows that have a tuple, or a first value in a range, under a named key",
		"wwctl store find shop.stock city oslo",
		"wwctl store find shop.stock price --from 100 --to 500")
	cmd.Long += "\n\n" + lookupHelp
	f := addRowFlags(cmd, g)
	columns := addColumns(cmd)
	cmd.Flags().String("from", "", "the least first value")
	cmd.Flags().String("to", "", "the greatest first value")
	return g.onStore(cmd, func(s storeSession) error {
		namedKey := s.args()[0]
		values, err := parseLookups(s.args()[1:])
		lower, fromErr := parseBound(cmd, "from")
		upper, toErr := parseBound(cmd, "to")
		if err := errors.Join(err, fromErr, toErr); err != nil {
			return err
		}
		store := withFlags(s.rows(*columns), f)
		switch {
		case (len(values) > 0) == (lower != nil || upper != nil):
			return errors.New("give either the tuple's values, or one or both of --from and --to")
		case f.Count:
			request := api.GetBy{NamedKey: namedKey, Values: values, Lower: lower, Upper: upper}
			return f.printCount(cmd)(store.CountBy(cmd.Context(), request))
		case len(values) > 0:
			return f.print(cmd, store.FindBy(cmd.Context(), namedKey, values...), !s.hasPrimaryKey())
		default:
			return f.print(cmd, store.FindBetween(cmd.Context(), namedKey, lower, upper), !s.hasPrimaryKey())
		}
	})
}

func scanCommand(g *globals) *cobra.Command {
	cmd := newCommand("scan NAME [PREFIX...]",
		"Print rows in key order: all, or those whose key begins with a prefix or with leading columns",
		"wwctl store scan shop.stock ka",
		"wwctl store scan shop.lines 1042 --payload-only",
		"wwctl store scan shop.lines --where 'payload.price > 10' --count")
	f := addRowFlags(cmd, g)
	columns := addColumns(cmd)
	from := cmd.Flags().StringArray("from", nil, "the first key; repeat it for each column of a primary key")
	to := cmd.Flags().StringArray("to", nil, "the key to stop short of; repeat it likewise")
	return g.onStore(cmd, func(s storeSession) error {
		prefix, err := s.key(s.args())
		lower, fromErr := s.key(*from)
		upper, toErr := s.key(*to)
		if err := errors.Join(err, fromErr, toErr); err != nil {
			return err
		}
		request := api.Iterate{Prefix: prefix.Key, Leading: prefix.Untyped(s.Schema).Primary, From: lower, To: upper}
		store := withFlags(s.rows(*columns), f)
		if f.Count {
			return f.printCount(cmd)(store.Count(cmd.Context(), request))
		}
		return f.print(cmd, store.Scan(cmd.Context(), request), !s.hasPrimaryKey())
	})
}

func changesCommand(g *globals) *cobra.Command {
	cmd := newCommand("changes NAME", "Print a snapshot of the rows, and the changes after it",
		"wwctl store changes shop.stock --follow")
	columns := addColumns(cmd)
	after := cmd.Flags().String("after", "", "go on after this change's cursor, with no snapshot")
	follow := cmd.Flags().Bool("follow", false, "go on with new changes, until Ctrl-C")
	return g.onStore(cmd, func(s storeSession) error {
		store := s.rows(*columns)
		read := store.Changes
		if *follow {
			read = store.Follow
		}
		out := cmd.OutOrStdout()
		asJSON := g.json || !isTerminal(out)
		for change, err := range read(cmd.Context(), api.Cursor(*after)) {
			switch {
			case err != nil && *follow && cmd.Context().Err() != nil:
				return nil
			case err != nil:
			case asJSON:
				err = render.JSONLine(out, change.Change)
			default:
				text := s.legibleChange(change.Change)
				_, err = fmt.Fprintf(out, "%6d  %-8s  %s\n", change.Sequence, change.Kind, text)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s storeSession) legibleChange(change api.Change) string {
	if change.Kind == api.ChangeDelete {
		change.Payload = change.Previous
	}
	if s.hasPrimaryKey() {
		return render.Bytes(change.Payload)
	}
	return render.Bytes(change.Key) + "  " + render.Bytes(change.Payload)
}

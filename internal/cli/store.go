package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

func storeCommand(g *globals) *cobra.Command {
	rebuild := described("rebuild NAME", "Build a store afresh from its Feed, while the old rows are served", "wwctl store rebuild shop.latest")
	force := addForce(rebuild)
	recovery := described("recover NAME", "Go on after two of a manual store's three storage nodes have lost their data", "wwctl store recover shop.stock --confirm")
	confirm := recovery.Flags().Bool("confirm", false, "recover, instead of saying what may be lost")
	return group(
		described("store", "Write to, read from and look after StateStores",
			"wwctl -e 'DEFINE STATESTORE shop.stock KEYS city'\n  wwctl store put shop.stock kayak --payload 3 --named city=oslo\n  wwctl store get shop.stock kayak"),
		append(inspectCommands(g, api.KindStateStore, api.ListStateStores, "store shop.latest"),
			listCommand(g, described("list", "List the StateStores", "wwctl store list"), (*client.Client).Stores),
			putCommand(g), deleteCommand(g), loadCommand(g), getCommand(g), findCommand(g), scanCommand(g), changesCommand(g),
			showing(g, described("clear NAME", "Remove every row", "wwctl store clear shop.stock"), api.ListStateStores,
				func(cmd *cobra.Command, c *client.Client, name string) (api.Mutated, error) {
					return c.ClearStore(cmd.Context(), name)
				}),
			showing(g, described("sync NAME", "Wait for a store to reach its Feed's end", "wwctl store sync shop.latest"), api.ListStateStores,
				func(cmd *cobra.Command, c *client.Client, name string) (api.Synced, error) {
					return c.SyncStore(cmd.Context(), name)
				}),
			showing(g, recovery, api.ListStateStores, func(cmd *cobra.Command, c *client.Client, name string) (api.Recovery, error) {
				return c.RecoverStore(cmd.Context(), name, *confirm)
			}),
			showing(g, rebuild, api.ListStateStores, func(cmd *cobra.Command, c *client.Client, name string) (api.Synced, error) {
				return c.RebuildStore(cmd.Context(), name, *force)
			}))...)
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
func (s storeSession) key(words []string) (key api.RowKey, err error) {
	switch {
	case len(words) == 0:
		return key, nil
	case !s.hasPrimaryKey() && len(words) == 1:
		return api.RowKey{Key: []byte(words[0])}, nil
	case !s.hasPrimaryKey():
		return key, fmt.Errorf("a key of %s is one word; put it in quotes if it has spaces", s.StateStore.Name)
	}
	for i, word := range words {
		column := slices.IndexFunc(s.Schema.Columns, func(c api.Column) bool { return i < len(s.Schema.PrimaryKey) && c.Name == s.Schema.PrimaryKey[i] })
		text, _ := json.Marshal(word) // a string always encodes
		if column >= 0 && json.Valid([]byte(word)) && slices.Contains([]api.ColumnType{api.ColumnInteger, api.ColumnBoolean}, s.Schema.Columns[column].Type) {
			text = []byte(word)
		}
		key.Primary = append(key.Primary, text)
	}
	return key, nil
}

func (s storeSession) rows(strict bool, columns []string) client.Store[[]byte, []byte] {
	store := client.NewStore(s.client, s.StateStore.Name, codec.Bytes(), codec.Bytes()).Select(columns...)
	if strict {
		return store.Strict(strictWait)
	}
	return store
}

func addColumns(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSlice("columns", nil, "the only columns to read")
}

func getCommand(g *globals) *cobra.Command {
	cmd := described("get NAME KEY...", "Print a row's payload, or fail if there is no such row", "wwctl store get shop.stock kayak\n  wwctl store get shop.lines 1042 1 --columns item")
	columns, strict := addColumns(cmd), cmd.Flags().Bool("strict", false, "wait for every record that the Feed has acknowledged")
	return g.onStore(cmd, func(s storeSession) error {
		key, err := s.key(s.args())
		if err != nil {
			return err
		}
		read := api.StoreRead{Store: s.StateStore.Name, Columns: *columns, Strictness: api.Strictness{Strict: *strict, WaitMillis: new(strictWait.Milliseconds())}}
		row, err := s.client.Lookup(cmd.Context(), api.Lookup{StoreRead: read, RowKey: key})
		switch {
		case err != nil:
			return err
		case g.json && !row.Found:
			return cmp.Or[error](render.JSON(cmd.OutOrStdout(), row), program.Exit(1))
		case g.json:
			return render.JSON(cmd.OutOrStdout(), row)
		case !row.Found:
			return fmt.Errorf("%s has no row with the key %q", read.Store, s.args())
		}
		out, format := bufio.NewWriter(cmd.OutOrStdout()), rawPayload
		if isTerminal(cmd.OutOrStdout()) {
			format = printablePayload
		}
		return errors.Join(format(out, api.Record{Payload: row.Payload}), out.Flush())
	})
}

func findCommand(g *globals) *cobra.Command {
	cmd := described("find NAME NAMEDKEY [VALUE...]", "Print the rows that have a tuple, or a first value in a range, under a named key",
		"wwctl store find shop.stock city oslo\n  wwctl store find shop.stock price --from 100 --to 500")
	cmd.Long += "\n\n" + valueHelp
	f, columns := addRowFlags(cmd, g), addColumns(cmd)
	cmd.Flags().String("from", "", "the least first value")
	cmd.Flags().String("to", "", "the greatest first value")
	return g.onStore(cmd, func(s storeSession) error {
		namedKey := s.args()[0]
		var fields []api.Field
		for _, key := range s.NamedKeys {
			if key.Name == namedKey && key.Extractor != nil {
				fields = append(fields, *key.Extractor)
			}
		}
		values, err := parseValues(s.args()[1:], fields)
		lower, wrongFrom := parseBound(cmd, "from", fields)
		upper, wrongTo := parseBound(cmd, "to", fields)
		switch store := s.rows(f.strict, *columns); {
		case errors.Join(err, wrongFrom, wrongTo) != nil:
			return errors.Join(err, wrongFrom, wrongTo)
		case (len(values) > 0) == (lower != nil || upper != nil):
			return errors.New("give either the tuple's values, or one or both of --from and --to")
		case len(values) > 0:
			return f.print(cmd, store.FindBy(cmd.Context(), namedKey, values...), !s.hasPrimaryKey())
		default:
			return f.print(cmd, store.FindBetween(cmd.Context(), namedKey, lower, upper), !s.hasPrimaryKey())
		}
	})
}

func scanCommand(g *globals) *cobra.Command {
	cmd := described("scan NAME [PREFIX...]", "Print rows in key order: all, or those whose key begins with a prefix or with leading columns",
		"wwctl store scan shop.stock ka\n  wwctl store scan shop.lines 1042 --payload-only")
	f, columns := addRowFlags(cmd, g), addColumns(cmd)
	from := cmd.Flags().StringArray("from", nil, "the first key; repeat it for each column of a primary key")
	to := cmd.Flags().StringArray("to", nil, "the key to stop short of; repeat it likewise")
	return g.onStore(cmd, func(s storeSession) error {
		prefix, err := s.key(s.args())
		lower, wrongFrom := s.key(*from)
		upper, wrongTo := s.key(*to)
		if err = errors.Join(err, wrongFrom, wrongTo); err != nil {
			return err
		}
		request := api.Iterate{Prefix: prefix.Key, Leading: prefix.Primary, From: lower, To: upper}
		return f.print(cmd, s.rows(f.strict, *columns).Scan(cmd.Context(), request), !s.hasPrimaryKey())
	})
}

func changesCommand(g *globals) *cobra.Command {
	cmd := described("changes NAME", "Print a snapshot of the rows, and the changes after it", "wwctl store changes shop.stock --follow")
	columns, after := addColumns(cmd), cmd.Flags().String("after", "", "go on after this change's cursor, with no snapshot")
	follow := cmd.Flags().Bool("follow", false, "go on with new changes, until Ctrl-C")
	return g.onStore(cmd, func(s storeSession) error {
		read, out := s.rows(false, *columns).Changes, cmd.OutOrStdout()
		if *follow {
			read = s.rows(false, *columns).Follow
		}
		asJSON := g.json || !isTerminal(out)
		for change, err := range read(cmd.Context(), api.Cursor(*after)) {
			switch {
			case err != nil && *follow && cmd.Context().Err() != nil:
				return nil
			case err != nil:
			case asJSON:
				err = render.JSONLine(out, change.Change)
			default:
				_, err = fmt.Fprintf(out, "%6d  %-8s  %s\n", change.Sequence, change.Kind, s.legibleChange(change.Change))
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

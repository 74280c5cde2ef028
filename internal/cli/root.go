// Package cli is the command line of wwctl and wcl-cli. Data goes to standard output
// and remarks to standard error, so that pipes work.
package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
)

// globals are the flags of every command.
type globals struct {
	endpoints []string
	apiKey    string
	caFile    string
	context   string
	json      bool
	retryFor  time.Duration
}

// Wwctl is the root command.
func Wwctl() *cobra.Command { return newRoot("wwctl") }

func newRoot(name string) *cobra.Command {
	g := &globals{}
	root := &cobra.Command{
		Use:   name,
		Short: "Write to, read from and administer a Whitewater Riverbed",
		Long: `  wwctl -e 'CREATE DOMAIN shop; CREATE FEED shop.orders'
  wwctl write --feed shop.orders --key order-1 --payload paid
  wwctl read --feed shop.orders --follow
  wwctl    # a shell

Write to, read from and administer a Whitewater Riverbed. It is found through
WHITEWATER_ENDPOINTS and WHITEWATER_API_KEY, or a context; with neither, it is the
one that "whitewater dev" starts.`,
	}
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		makeOutputsInterruptible(cmd)
		return refuseEmpty(cmd)
	}
	flags := root.PersistentFlags()
	flags.StringSliceVar(&g.endpoints, "endpoint", nil, "a gateway's URL, or several (default: $WHITEWATER_ENDPOINTS)")
	flags.StringVar(&g.apiKey, "api-key", "", "the API key (default: $WHITEWATER_API_KEY, or else a prompt)")
	flags.StringVar(&g.caFile, "ca-file", "",
		"a PEM file of authorities to trust for https (default: $WHITEWATER_CA_FILE)")
	flags.StringVar(&g.context, "context", "",
		"the saved Riverbed to use (default: $WHITEWATER_CONTEXT, or else the current one)")
	flags.BoolVar(&g.json, "json", false, "print JSON, for scripts")
	flags.DurationVar(&g.retryFor, "retry-for", 5*time.Second,
		"how long to repeat a request that the Riverbed cannot serve")
	addScriptFlags(root, g)
	root.AddCommand(
		writeCommand(g), readCommand(g), consumeCommand(g), quarantineCommand(g), sourceCommand(g),
		feedCommand(g), historyCommand(g), storeCommand(g), indexCommand(g), pipeCommand(g),
		importCommand(g), exportCommand(g),
		keyCommand(g), accessCommand(g), quotaCommand(g), contextCommand(g),
		healthCommand(g), statusCommand(g), topCommand(g), demandCommand(g),
		clusterCommand(g), nodeCommand(g), recoverCommand(g), benchCommand(g),
	)
	addCompletion(root, g)
	program.SpellDurations(root)
	walk(root, spellTimes)
	walk(root, func(cmd *cobra.Command) { cmd.Long = strings.ReplaceAll(cmd.Long, "wwctl", name) })
	return root
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

// newCommand makes a command whose help is its examples and then its summary. It takes as many arguments as use names.
func newCommand(use, short string, examples ...string) *cobra.Command {
	checkArgs := func(cmd *cobra.Command, args []string) error {
		if len(args) != strings.Count(use, " ") {
			opening, _, _ := strings.Cut(cmd.Long, "\n\n")
			return fmt.Errorf("the form is `%s`, as in\n%s", cmd.UseLine(), opening)
		}
		return nil
	}
	long := "  " + strings.Join(examples, "\n  ") + "\n\n" + short + "."
	return &cobra.Command{Use: use, Short: short, Long: long, Args: checkArgs}
}

// group has a command hold others, and refuse a name that is none of theirs.
func group(cmd *cobra.Command, members ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(members...)
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var names []string
		for _, member := range members {
			names = append(names, member.Name())
		}
		return fmt.Errorf("follow `%s` with one of %s; --help has examples",
			cmd.CommandPath(), strings.Join(names, ", "))
	}
	return cmd
}

// show prints a value for people or, with --json, for scripts.
func show[Value any](cmd *cobra.Command, g *globals, value Value) error {
	if g.json {
		return render.JSON(cmd.OutOrStdout(), value)
	}
	return render.Text(cmd.OutOrStdout(), value)
}

// terminal returns the file behind a command's input or output if that is a terminal.
func terminal[Stream any](stream Stream) (*os.File, bool) {
	file, ok := any(stream).(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

func isTerminal[Stream any](stream Stream) bool {
	_, ok := terminal(stream)
	return ok
}

// openInput opens a file, or standard input for "-".
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(path)
}

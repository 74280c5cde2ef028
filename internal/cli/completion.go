package cli

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/shell"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// namingFlags take the name of a resource, on whichever command they appear.
var namingFlags = map[string]api.Listing{"feed": api.ListFeeds, "writer": api.ListWriters, "role": api.ListRoles}

// addCompletion adds `completion`, and has it offer the Riverbed's own names.
func addCompletion(root *cobra.Command, g *globals) {
	// Registering fails only where a command lacks the flag, or inherits it.
	_ = root.RegisterFlagCompletionFunc("context", completeContexts)
	walk(root, func(cmd *cobra.Command) {
		for flag, listing := range namingFlags {
			_ = cmd.RegisterFlagCompletionFunc(flag, g.completeNames(listing))
		}
	})

	root.CompletionOptions.DisableDefaultCmd = true
	cmd := newCommand("completion SHELL", "Print the completion script for bash, zsh, fish or powershell",
		"source <(wwctl completion bash)",
		"wwctl completion fish | source")
	cmd.ValidArgs = []string{"bash", "zsh", "fish", "powershell"}
	cmd.Args = cobra.MatchAll(cmd.Args, cobra.OnlyValidArgs)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := cmd.OutOrStdout()
		switch args[0] {
		case "bash":
			return root.GenBashCompletionV2(out, true)
		case "zsh":
			return root.GenZshCompletion(out)
		case "fish":
			return root.GenFishCompletion(out, true)
		default:
			return root.GenPowerShellCompletionWithDesc(out)
		}
	}
	root.AddCommand(cmd)
}

// completeNames never prompts or complains: without a Riverbed it offers nothing.
func (g *globals) completeNames(listing api.Listing) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		if cfg, err := g.config(); err == nil {
			if c, err := client.New(cfg); err == nil {
				defer c.Close()
				names = shell.Names(cmd.Context(), c, listing, prefix)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

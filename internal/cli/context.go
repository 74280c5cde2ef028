package cli

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/client"
)

func contextCommand(g *globals) *cobra.Command {
	use := newCommand("use NAME", "Make a context the current one", "wwctl context use prod")
	use.ValidArgsFunction = completeContexts
	use.RunE = func(cmd *cobra.Command, args []string) error {
		err := changeContexts(func(saved *contexts) error {
			saved.Current = args[0]
			return saved.check(args[0])
		})
		if err == nil && len(client.FromEnv().Endpoints) > 0 {
			cmd.PrintErrln("WHITEWATER_ENDPOINTS is set, and wins over the current context until you unset it")
		}
		return err
	}
	unset := newCommand("unset", "Have no current context, and so use the development Riverbed", "wwctl context unset")
	unset.RunE = func(*cobra.Command, []string) error {
		return changeContexts(func(saved *contexts) error {
			saved.Current = ""
			return nil
		})
	}
	remove := newCommand("delete NAME", "Forget a context and its key", "wwctl context delete prod")
	remove.ValidArgsFunction = completeContexts
	remove.RunE = func(_ *cobra.Command, args []string) error {
		return changeContexts(func(saved *contexts) error {
			err := saved.check(args[0])
			delete(saved.Contexts, args[0])
			if saved.Current == args[0] {
				saved.Current = ""
			}
			return err
		})
	}
	cmd := newCommand("context", "Save Riverbeds by name, and switch between them",
		"wwctl context set prod --endpoint https://gateway:7071 --ask-key",
		"wwctl context use prod")
	return group(cmd, setContextCommand(g), use, unset, listContextsCommand(g), remove)
}

func setContextCommand(g *globals) *cobra.Command {
	cmd := newCommand("set NAME", "Save a context, or change the parts of it that the flags give",
		"wwctl context set prod --endpoint https://gateway:7071 --ca-file ca.pem --ask-key")
	ask := cmd.Flags().Bool("ask-key", false, "prompt for a key to save, which keeps it out of the shell's history")
	cmd.ValidArgsFunction = completeContexts
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		given := g.flagged()
		if given.CAFile != "" {
			given.CAFile, err = filepath.Abs(given.CAFile)
		}
		if err == nil && *ask {
			given.APIKey, err = askKey(cmd)
		}
		if err != nil {
			return err
		}
		err = changeContexts(func(saved *contexts) error {
			cfg := overlay(given, saved.Contexts[args[0]].config())
			if args[0] == "" || len(cfg.Endpoints) == 0 {
				return errors.New("a context needs a name and --endpoint")
			}
			saved.Contexts[args[0]] = savedContext{cfg.Endpoints, cfg.APIKey, cfg.CAFile}
			_, err := client.New(cfg)
			return err
		})
		if err == nil {
			cmd.PrintErrf("saved; pass --context %q, or make it current with `%s context use`\n",
				args[0], cmd.Root().Name())
		}
		return err
	}
	return cmd
}

func listContextsCommand(g *globals) *cobra.Command {
	type row struct {
		Name      string   `json:"name"`
		Current   bool     `json:"current"`
		Endpoints []string `json:"endpoints"`
		HasKey    bool     `json:"has_key"`
		CAFile    string   `json:"ca_file"`
	}
	cmd := newCommand("list", "List the contexts, without their keys", "wwctl context list")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		saved, err := loadContexts()
		if err != nil {
			return err
		}
		rows := []row{}
		for _, name := range saved.names() {
			c := saved.Contexts[name]
			rows = append(rows, row{name, name == saved.Current, c.Endpoints, c.APIKey != "", c.CAFile})
		}
		return show(cmd, g, rows)
	}
	return cmd
}

func completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	saved, _ := loadContexts() // a broken file offers nothing
	return saved.names(), cobra.ShellCompDirectiveNoFileComp
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// config takes each setting from the first of: flags, a context that was named, the
// environment, and the current context. The last counts only if nothing else gives
// endpoints, so that its key never goes to another Riverbed.
func (g *globals) config() (client.Config, error) {
	flags := g.flagged()
	env := client.FromEnv()
	cfg := overlay(flags, env)
	name := cmp.Or(g.context, os.Getenv("WHITEWATER_CONTEXT"))
	if name != "" || len(cfg.Endpoints) == 0 {
		saved, err := loadContexts()
		if err != nil {
			return cfg, err
		}
		if name == "" {
			cfg = overlay(cfg, saved.Contexts[saved.Current].config())
		} else if err := saved.check(name); err != nil {
			return cfg, err
		} else {
			cfg = overlay(flags, overlay(saved.Contexts[name].config(), env))
		}
	}
	cfg.RetryFor = cmp.Or(g.retryFor, -1)
	return cfg, nil
}

func (g *globals) flagged() client.Config {
	endpoints := client.SplitEndpoints(strings.Join(g.endpoints, ","))
	return client.Config{Endpoints: endpoints, APIKey: g.apiKey, CAFile: g.caFile}
}

func overlay(over, under client.Config) client.Config {
	if len(over.Endpoints) == 0 {
		over.Endpoints = under.Endpoints
	}
	over.APIKey = cmp.Or(over.APIKey, under.APIKey)
	over.CAFile = cmp.Or(over.CAFile, under.CAFile)
	return over
}

// withClient makes a command's RunE. Given no key, it asks a person for one: at
// once or, on loopback, when the development key has been refused.
func (g *globals) withClient(
	run func(cmd *cobra.Command, c *client.Client) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		cfg, err := g.config()
		if err != nil {
			return err
		}
		cfg.OnWarning = warnOnce(cmd)
		mayAsk := cfg.APIKey == "" && isTerminal(cmd.InOrStdin())
		attempt := func() error {
			c, err := client.New(cfg)
			if err != nil {
				return err
			}
			defer c.Close()
			if mayAsk && !c.HasKey() {
				return api.Unauthorized
			}
			return run(cmd, c)
		}
		err = attempt()
		// A command that may have taken effect is not run a second time.
		wantsKey := cfg.APIKey == "" && errors.Is(err, api.Unauthorized) && !errors.Is(err, api.Unknown)
		if !wantsKey {
			return err
		}
		if !mayAsk {
			return fmt.Errorf("%w\nNo key was given; set WHITEWATER_API_KEY, or save one with `%s context set`",
				err, cmd.Root().Name())
		}
		cfg.APIKey, err = askKey(cmd)
		if err != nil {
			return err
		}
		return attempt()
	}
}

// askKey reads a key from the terminal without showing it.
func askKey(cmd *cobra.Command) (string, error) {
	in, ok := terminal(cmd.InOrStdin())
	if !ok {
		return "", errors.New("there is no terminal to ask for the key on; use --api-key")
	}
	fd := int(in.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, before) }() // an interrupted read leaves the echo off
	cmd.PrintErr("API key: ")
	defer cmd.PrintErrln()
	typed, err := program.Interruptible(cmd.Context(), func() ([]byte, error) { return term.ReadPassword(fd) })
	key := strings.TrimSpace(string(typed))
	if err == nil && key == "" {
		err = errors.New("no key was typed")
	}
	return key, err
}

package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/postgres"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const sourceExample = "wwctl source postgres --url postgres://app@db/shop --table public.orders --domain shop"

func sourceCommand(g *globals) *cobra.Command {
	return group(newCommand("source", "Follow a database into Feeds", sourceExample), postgresCommand(g))
}

func postgresCommand(g *globals) *cobra.Command {
	cmd := newCommand("postgres", "Copy PostgreSQL tables into Feeds, and then follow their changes",
		sourceExample,
		`wwctl source postgres --table orders --table 'sales."Order Lines"=lines' --domain shop`)
	cmd.Long += `

A record's key is the primary key, and its payload the row as JSON. It runs until it is
interrupted, and goes on where it was when it is run again, from any machine.
Put the password in PGPASSWORD or ~/.pgpass, where ps does not show it.`
	config := postgres.Config{Say: func(remark string) { cmd.PrintErrln(render.Line(remark)) }}
	flags := cmd.Flags()
	url := flags.String("url", "", "the database, as postgres://user@host/name (default: $WHITEWATER_POSTGRES_URL)")
	flags.StringArrayVar(&config.Tables, "table", nil,
		"a table as SQL names it, with =NAME for a Feed of another name; may be repeated")
	flags.StringVar(&config.Domain, "domain", "", "the Domain of the Feeds")
	flags.StringVar(&config.Name, "name", "",
		"tells this source from others of the Domain or the server (default: the Domain's name)")
	flags.BoolVar(&config.Recopy, "recopy", false,
		"give up the saved position, compare the tables with their Feeds, and write what differs")
	_ = cmd.MarkFlagRequired("table") // which fails only for a flag that is not there
	_ = cmd.MarkFlagRequired("domain")
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		config.URL = cmp.Or(*url, os.Getenv("WHITEWATER_POSTGRES_URL"))
		if config.URL == "" {
			return errors.New("no database is named; add --url, or set WHITEWATER_POSTGRES_URL")
		}
		source, err := postgres.New(config)
		if err != nil {
			return err
		}
		if postgres.HasPassword(*url) {
			config.Say("warning: other users can see the password in --url with ps; put it in PGPASSWORD or ~/.pgpass")
		}
		return source.Run(cmd.Context(), c)
	})
	return cmd
}

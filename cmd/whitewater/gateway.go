package main

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/gateway"
)

func gatewayCommand() *cobra.Command {
	var cfg gateway.Config
	cmd := serviceCommand(&cobra.Command{
		Use:   "gateway",
		Short: "Run a gateway: the public API",
		Example: "  WHITEWATER_ADMIN_API_KEY=... whitewater gateway --tls-cert tls.crt --tls-key tls.key \\\n" +
			"    --control-nodes " + exampleVoters,
	}, func(cmd *cobra.Command, shared process.Config) error {
		cfg.Config = shared
		cfg.OpenRoutes = cmd.Flag("open-routes").Value.String() == "true"
		return gateway.Run(cmd.Context(), cfg)
	})
	flags := cmd.Flags()
	flags.StringVar(&cfg.Listen, "bind-addr", ":7070", "the address to listen on")
	flags.StringVar(&cfg.AdminKey, "admin-api-key", "",
		"the bootstrap key, of at least 24 characters, which may do everything")
	flags.StringVar(&cfg.TLSCert, "tls-cert", "",
		"serve HTTPS with the certificate chain in this PEM file, which is read again as it changes")
	flags.StringVar(&cfg.TLSKey, "tls-key", "", "with --tls-cert: the PEM file of its private key")
	flags.BoolVar(&cfg.PlainHTTP, "plain-http", false,
		"without --tls-cert: serve plain HTTP off loopback, though keys then cross the network in the clear")
	flags.StringSliceVar(&cfg.AllowedHosts, "allowed-hosts", nil,
		"refuse other sites' web pages, and host names other than these")
	flags.Int64Var(&cfg.MemoryBytes, "request-memory-bytes", 0,
		"the memory that requests in progress may hold; past it they get 503 "+
			"(default: 512 MiB, or half of the memory limit if that is less)")
	flags.DurationVar(&cfg.MaxCatalogAge, "max-catalog-age", gateway.DefaultMaxCatalogAge,
		"how long appends and reads go on while control is down")
	return cmd
}

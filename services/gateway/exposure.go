package gateway

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// checkPlainHTTP keeps keys from crossing a network in the clear, unless that was asked for.
func (cfg Config) checkPlainHTTP(onLoopback bool) error {
	if onLoopback || cfg.TLSCert != "" || cfg.PlainHTTP {
		return nil
	}
	return fmt.Errorf("%s can be reached from other machines, and without TLS keys would cross the network in the "+
		"clear; set --tls-cert and --tls-key or, on a network that you trust, --plain-http "+
		"(WHITEWATER_PLAIN_HTTP=true)", cfg.Listen)
}

// guardFromWebPages shields a gateway that can be used without a secret. Any other needs no shield, since a page
// does not have its keys.
func (cfg Config) guardFromWebPages(onLoopback bool, handler http.Handler) http.Handler {
	site := process.Site{Loopback: onLoopback, Hosts: cfg.AllowedHosts}
	switch {
	case len(cfg.AllowedHosts) > 0 || strings.TrimSpace(cfg.AdminKey) == api.DevelopmentKey:
	case cfg.OpenRoutes:
		site.AnyHost = !onLoopback
	default:
		return handler
	}
	return site.Guard(handler)
}

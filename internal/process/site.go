package process

import (
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Site keeps web pages away from a port that answers without a secret. A browser will send a page's requests to any
// address, loopback too. It then names the page in Origin or, if the page has pointed a name of its own at that
// address, in Host.
type Site struct {
	// Loopback says that the port listens only there.
	Loopback bool
	// Hosts are further names that the port goes by. AnyHost says that its names are not known.
	Hosts   []string
	AnyHost bool
}

// IsLoopback reports whether an address that is being listened on can be reached only from this machine.
func IsLoopback(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	return net.ParseIP(host).IsLoopback()
}

// Guard refuses requests from other sites, and passes the rest on.
func (s Site) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refusal := s.check(r)
		if refusal == nil {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", api.MediaJSON)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.WriteHeader(refusal.Code.Status())
		_ = json.NewEncoder(w).Encode(refusal) // a client that has gone needs no answer
	})
}

func (s Site) check(r *http.Request) *api.Error {
	if host := (&url.URL{Host: r.Host}).Hostname(); host != "" && !s.goesBy(host) {
		return api.Errorf(api.NotAllowed, "this port answers without a secret, so not under the name %.100q", host).
			WithRemedy("use its address, or add the name to --allowed-hosts")
	}
	if origin := r.Header.Get("Origin"); origin != "" && !s.isOwnPage(origin, r) {
		return api.Errorf(api.NotAllowed, "this port answers without a secret, so not to a page of %.100q", origin).
			WithRemedy("call it from a program, or use its own console")
	}
	return nil
}

func (s Site) isOwnPage(origin string, r *http.Request) bool {
	page, err := url.Parse(origin)
	if err != nil || page.Host == "" {
		return false
	}
	// A proxy may have put another Host, but the browser knows where the page came from.
	proxied := r.Header.Get("Sec-Fetch-Site") == "same-origin" && s.goesBy(page.Hostname())
	return proxied || strings.EqualFold(page.Host, r.Host)
}

func (s Site) goesBy(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	isListed := func(listed string) bool { return strings.EqualFold(listed, host) }
	if s.AnyHost || host == "localhost" || slices.ContainsFunc(s.Hosts, isListed) {
		return true
	}
	if ip := net.ParseIP(host); ip != nil {
		return !s.Loopback || ip.IsLoopback() || ip.IsUnspecified()
	}
	// Containers call one another by names without a dot, which nobody can register.
	return strings.HasSuffix(host, ".localhost") || !s.Loopback && !strings.Contains(host, ".")
}

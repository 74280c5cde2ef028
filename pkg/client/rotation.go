package client

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// avoidFailedFor is how long a gateway that gave no answer is passed over.
const avoidFailedFor = 5 * time.Second

// rotation picks gateways round-robin.
type rotation struct {
	mu       sync.Mutex
	gateways []*gateway
	turn     int
}

type gateway struct {
	url, host string
	secure    bool
	path      *path

	failedAt time.Time
	// untrusted says that its last failure was its certificate.
	untrusted bool
}

// newRotation gives the scheme to endpoints that have none.
func newRotation(endpoints []string, scheme string) (*rotation, error) {
	if len(endpoints) == 0 {
		for i := range 3 {
			endpoints = append(endpoints, fmt.Sprintf("127.0.0.1:%d", api.DevelopmentPort+i))
		}
	}
	r := &rotation{}
	for _, endpoint := range endpoints {
		if !strings.Contains(endpoint, "://") {
			endpoint = scheme + "://" + endpoint
		}
		parsed, err := url.Parse(endpoint)
		if err != nil || !isGatewayURL(parsed) || strings.ContainsAny(endpoint, "?#") {
			return nil, api.Errorf(api.InvalidRequest, "%q is not a gateway's address", endpoint).
				WithRemedy("write it as http://host:port or https://host:port")
		}
		r.gateways = append(r.gateways, &gateway{
			url: strings.TrimRight(endpoint, "/"), host: parsed.Hostname(), secure: parsed.Scheme == "https",
		})
	}
	return r, nil
}

func isGatewayURL(u *url.URL) bool {
	return u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func (r *rotation) onLoopback() bool {
	isRemote := func(g *gateway) bool { return g.host != "localhost" && !net.ParseIP(g.host).IsLoopback() }
	return !slices.ContainsFunc(r.gateways, isRemote)
}

// next is the next gateway that has not failed lately or, if all have, the one that failed longest ago.
func (r *rotation) next() *gateway {
	r.mu.Lock()
	defer r.mu.Unlock()
	for range r.gateways {
		g := r.gateways[r.turn]
		r.turn = (r.turn + 1) % len(r.gateways)
		if time.Since(g.failedAt) > avoidFailedFor {
			return g
		}
	}
	return slices.MinFunc(r.gateways, func(a, b *gateway) int { return a.failedAt.Compare(b.failedAt) })
}

func (r *rotation) markFailed(g *gateway, untrusted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g.failedAt = time.Now()
	g.untrusted = untrusted
}

// noneTrusted reports whether every gateway has just shown a certificate that is
// not trusted, which waiting will not mend.
func (r *rotation) noneTrusted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	mayBeTrusted := func(g *gateway) bool { return !g.untrusted || time.Since(g.failedAt) > avoidFailedFor }
	return !slices.ContainsFunc(r.gateways, mayBeTrusted)
}

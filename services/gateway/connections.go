package gateway

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/whitewater-go/whitewater/internal/process/connlimit"
)

// A connection takes requests for between minConnectionAge and maxConnectionAge. Its client then makes another, which
// a balancer of connections may give to another gateway. Requests in progress go on for as long as they need.
const (
	minConnectionAge = 40 * time.Second
	maxConnectionAge = time.Minute
)

type retirementKey struct{}

// connectionContext is the context of all of a connection's requests.
func connectionContext(ctx context.Context, conn net.Conn) context.Context {
	retiresAt := time.Now().Add(minConnectionAge + rand.N(maxConnectionAge-minConnectionAge))
	return context.WithValue(connlimit.Context(ctx, conn), retirementKey{}, retiresAt)
}

// tendConnections notes that a request's connection is in use, and retires one that is old.
func tendConnections(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connlimit.Touch(r.Context())
		if retiresAt, _ := r.Context().Value(retirementKey{}).(time.Time); time.Now().After(retiresAt) {
			w.Header().Set("Connection", "close") // in HTTP/2 this becomes a GOAWAY
		}
		next.ServeHTTP(w, r)
	})
}

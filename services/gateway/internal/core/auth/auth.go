// Package auth decides who a request is from, and holds it to its rights for as
// long as it lasts. The rights themselves are the catalog's.
package auth

import (
	"context"
	"crypto/subtle"
	"fmt"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// MinKeyChars is the least length of the bootstrap key.
const MinKeyChars = 24

// Bootstrap is the digest of the key that may do everything.
type Bootstrap string

// NewBootstrap refuses a key that is too short.
func NewBootstrap(secret string) (Bootstrap, error) {
	// A key that is read from a file usually ends in a newline, which no header can carry.
	if secret = strings.TrimSpace(secret); len(secret) < MinKeyChars {
		return "", fmt.Errorf("the admin API key has %d characters; set WHITEWATER_ADMIN_API_KEY to at least %d", len(secret), MinKeyChars)
	}
	return Bootstrap(api.KeyDigest(secret)), nil
}

// Guard checks keys and rights. It is safe for concurrent use.
type Guard struct {
	Bootstrap Bootstrap
	Catalog   *catalogcache.Mirror
	// Holds must be told of each change to the Catalog.
	Holds *Holds
}

// Identify takes the value of an Authorization header. The secret goes no further.
func (g Guard) Identify(ctx context.Context, authorization string) (catalog.Caller, error) {
	scheme, secret, _ := strings.Cut(authorization, " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return catalog.Caller{}, api.Errorf(api.Unauthorized, "missing Bearer API key").WithRemedy("send the header Authorization: Bearer <key>")
	}
	digest := api.KeyDigest(secret)
	if subtle.ConstantTimeCompare([]byte(digest), []byte(g.Bootstrap)) == 1 {
		return catalog.Caller{Bootstrap: true}, nil
	}
	return catalogcache.Resolve(ctx, g.Catalog, func(state catalog.State) (catalog.Caller, error) {
		key, ok := state.KeyWithDigest(digest)
		if !ok {
			return catalog.Caller{}, catalog.ErrInvalidKey
		}
		caller := catalog.Caller{Key: key.ID}
		_, err := state.Access(caller, time.Now().UnixNano())
		return caller, err
	})
}

// Permit refuses a caller who does not meet the rule now.
func (g Guard) Permit(ctx context.Context, caller catalog.Caller, rule catalog.Rule) error {
	_, err := catalogcache.Resolve(ctx, g.Catalog, func(state catalog.State) (struct{}, error) { return struct{}{}, Judge(state, caller, rule) })
	return err
}

// Judge is Permit in a given State.
func Judge(state catalog.State, caller catalog.Caller, rule catalog.Rule) error {
	access, err := state.Access(caller, time.Now().UnixNano())
	if err != nil {
		return err
	}
	return rule(access)
}

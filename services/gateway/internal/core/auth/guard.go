package auth

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"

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
	secret = strings.TrimSpace(secret)
	if len(secret) < MinKeyChars {
		return "", fmt.Errorf("the admin API key has %d characters; set WHITEWATER_ADMIN_API_KEY to at least %d",
			len(secret), MinKeyChars)
	}
	return Bootstrap(api.KeyDigest(secret)), nil
}

// Guard checks keys and rights. Before it refuses, it asks control for the newest
// catalog, since a key or a grant may be too new for the mirror. It is safe for
// concurrent use.
type Guard struct {
	Bootstrap Bootstrap
	Catalog   catalogcache.Source
}

// Identify finds whose secret this is. The secret goes no further.
func (g Guard) Identify(ctx context.Context, secret string) (Identity, error) {
	if secret == "" {
		return Identity{}, catalog.ErrInvalidKey
	}
	digest := api.KeyDigest(secret)
	if subtle.ConstantTimeCompare([]byte(digest), []byte(g.Bootstrap)) == 1 {
		return Identity{bootstrap: true}, nil
	}
	who, err := catalogcache.Resolve(ctx, g.Catalog, func(state catalog.State) (Identity, error) {
		key, ok := state.KeyWithDigest(digest)
		if !ok {
			return Identity{}, catalog.ErrInvalidKey
		}
		who := ForKey(key.ID)
		if _, err := who.Access(state); err != nil {
			return Identity{}, err
		}
		return who, nil
	})
	if errors.Is(err, api.ControlUnavailable) && g.Catalog.State().HasRevoked(digest) {
		err = catalog.ErrInvalidKey // this key is not too new for the mirror
	}
	return who, err
}

// Permit refuses an Identity that does not meet the rule now.
func (g Guard) Permit(ctx context.Context, who Identity, rule catalog.Rule) error {
	if !who.Limited() {
		return nil
	}
	_, err := catalogcache.Resolve(ctx, g.Catalog, func(state catalog.State) (struct{}, error) {
		return struct{}{}, who.Check(state, rule)
	})
	return err
}

// Package auth decides who a request is from.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// MinKeyChars is the least length of the bootstrap key.
const MinKeyChars = 24

// Keys checks API keys.
type Keys struct {
	bootstrap [sha256.Size]byte
}

// NewKeys admits the bootstrap key, which may do everything.
func NewKeys(bootstrap string) (Keys, error) {
	if len(bootstrap) < MinKeyChars {
		return Keys{}, fmt.Errorf("the admin API key has %d characters; set WHITEWATER_ADMIN_API_KEY to at least %d", len(bootstrap), MinKeyChars)
	}
	return Keys{bootstrap: sha256.Sum256([]byte(bootstrap))}, nil
}

// Check takes the value of an Authorization header.
func (k Keys) Check(authorization string) error {
	scheme, key, _ := strings.Cut(authorization, " ")
	if key = strings.TrimSpace(key); !strings.EqualFold(scheme, "Bearer") || key == "" {
		return api.Errorf(api.Unauthorized, "missing Bearer API key").WithRemedy("send the header Authorization: Bearer <key>")
	}
	if digest := sha256.Sum256([]byte(key)); subtle.ConstantTimeCompare(digest[:], k.bootstrap[:]) != 1 {
		return api.Errorf(api.Unauthorized, "invalid Admin API key").WithRemedy("use the key that this Riverbed was started with")
	}
	return nil
}

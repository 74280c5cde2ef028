package core

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
)

// Principal is who a request is from. The zero Principal may do nothing.
//
// It names a key and carries none of its rights, so a front door may keep one for as
// long as a connection lasts: a revocation applies to its next operation.
type Principal struct {
	identity auth.Identity
	// guest goes with the zero identity.
	guest bool
}

// Key tells Principals apart, for sharing things out among them. All guests have the same.
func (p Principal) Key() uuid.UUID {
	return p.identity.Caller().Key
}

// Authenticate finds the key that has the secret. It refuses one that is unknown,
// revoked or expired.
func (c *Core) Authenticate(ctx context.Context, secret string) (Principal, error) {
	identity, err := c.guard.Identify(ctx, secret)
	return Principal{identity: identity}, err
}

// Guest is the Principal of a caller without a key, if Config.AllowGuests is set. It may
// use only the operations that say that they are open to guests.
func (c *Core) Guest() (_ Principal, allowed bool) {
	return Principal{guest: c.cfg.AllowGuests}, c.cfg.AllowGuests
}

// CheckAdmin refuses a Principal without manage on *. A front door may ask in order to
// refuse before it decodes a request. It need not, since each operation checks for itself.
func (c *Core) CheckAdmin(ctx context.Context, p Principal) error {
	return c.guard.Permit(ctx, p.identity, catalog.Access.Admin)
}

// CheckReadsAll is CheckAdmin for read on *.
func (c *Core) CheckReadsAll(ctx context.Context, p Principal) error {
	return c.guard.Permit(ctx, p.identity, catalog.Access.ReadsAll)
}

// Suggest adds to a failure the name that was most likely meant, among those that the Principal may see.
func (c *Core) Suggest(p Principal, failure *api.Error) *api.Error {
	if failure.Missing.Name == "" {
		return failure
	}
	access, err := p.identity.Access(c.catalog.State())
	if err != nil {
		return failure
	}
	if name, ok := access.Nearest(failure.Missing); ok {
		return failure.WithRemedy("did you mean %s? If not, %s", name, failure.Remedy)
	}
	return failure
}

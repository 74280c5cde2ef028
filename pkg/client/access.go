package client

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// CreateRole is CREATE ROLE.
func (c *Client) CreateRole(ctx context.Context, role api.CreateRole) (api.Role, error) {
	return RunOne[api.Role](ctx, c, role)
}

// DescribeRole is DESCRIBE ROLE.
func (c *Client) DescribeRole(ctx context.Context, name string) (api.Role, error) {
	return RunOne[api.Role](ctx, c, api.Describe{Kind: api.KindRole, Name: name})
}

// Roles is SHOW ROLES.
func (c *Client) Roles(ctx context.Context) ([]api.Role, error) {
	return listAll[api.Role](ctx, c, api.ListRoles)
}

// Grant is GRANT or, with the Effect api.Deny, DENY.
func (c *Client) Grant(ctx context.Context, grant api.GrantAccess) (api.Grant, error) {
	given, unheard, err := runWithUnheard[api.Grant](ctx, c, grant)
	given.Unheard = unheard
	return given, err
}

// Revoke takes actions out of a Role's grants with that very Namespace and Effect.
func (c *Client) Revoke(ctx context.Context, grant api.RevokeAccess) (api.Revocation, error) {
	taken, unheard, err := runWithUnheard[api.Revocation](ctx, c, grant)
	taken.Unheard = unheard
	return taken, err
}

// Grants is SHOW GRANTS.
func (c *Client) Grants(ctx context.Context) ([]api.Grant, error) {
	return listAll[api.Grant](ctx, c, api.ListGrants)
}

// ExplainAccess says whether a Role may do something to a Feed, and by which grants.
func (c *Client) ExplainAccess(
	ctx context.Context, role string, action api.Action, feed string,
) (api.Explanation, error) {
	return RunOne[api.Explanation](ctx, c, api.ExplainAccess{Role: role, Action: action, Feed: feed})
}

// SetOwner is SET OWNER.
func (c *Client) SetOwner(ctx context.Context, change api.SetOwner) error {
	_, err := RunOne[api.Resource](ctx, c, change)
	return err
}

// Declassify is DECLASSIFY.
func (c *Client) Declassify(ctx context.Context, change api.Declassify) error {
	_, err := RunOne[api.Resource](ctx, c, change)
	return err
}

// secretPrefix lets people and secret scanners recognize a key.
const secretPrefix = "wwk_"

// IssueKey makes a secret and has the Riverbed accept it for a Role, until
// expiresAt or, if that is zero, until it is revoked. Only the secret's digest is
// sent, so it can never be shown again.
//
// With an api.Unknown outcome the secret is returned too, since it may be in force.
func (c *Client) IssueKey(
	ctx context.Context, name, role string, expiresAt time.Time,
) (secret string, key api.Key, err error) {
	secret = secretPrefix + rand.Text()
	command := api.IssueKey{Name: name, Role: role, Digest: api.KeyDigest(secret)}
	if !expiresAt.IsZero() {
		nanos, err := nanosOf("the expiry", expiresAt)
		if err != nil {
			return "", key, err
		}
		command.ExpiresAt = new(int64(nanos))
	}
	key, err = RunOne[api.Key](ctx, c, command)
	if err != nil && !errors.Is(err, api.Unknown) {
		secret = ""
	}
	return secret, key, err
}

// RevokeKey ends a key at once, on its open streams too. The Key's Unheard names any gateway that
// may not know yet.
func (c *Client) RevokeKey(ctx context.Context, name string) (api.Key, error) {
	key, unheard, err := runWithUnheard[api.Key](ctx, c, api.RevokeKey{Name: name})
	key.Unheard = unheard
	return key, err
}

// Keys lists the issued keys, revoked ones too.
func (c *Client) Keys(ctx context.Context) ([]api.KeySummary, error) {
	return listAll[api.KeySummary](ctx, c, api.ListKeys)
}

// AuditEvents lists up to limit attempts at a change, newest first.
func (c *Client) AuditEvents(ctx context.Context, limit uint64) ([]api.AuditEvent, error) {
	return RunOne[[]api.AuditEvent](ctx, c, api.Show{Kind: api.ListAuditEvents, Limit: limit})
}

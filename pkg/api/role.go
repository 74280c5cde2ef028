package api

import (
	"cmp"
	"strings"

	"github.com/google/uuid"
)

// Roles and their grants in DESCRIBE and SHOW.
const (
	KindRole   Kind    = "role"
	ListRoles  Listing = "roles"
	ListGrants Listing = "grants"
)

// Action is something that a Role may do.
type Action string

// The actions. Manage includes the other two, when denied as well as when granted.
const (
	Read   Action = "read"
	Write  Action = "write"
	Manage Action = "manage"
)

func (a Action) validate() error {
	if a != Read && a != Write && a != Manage {
		return Disallow("there is no action %.32q", a).WithRemedy("use read, write or manage")
	}
	return nil
}

// Effect says whether a Grant gives or withholds.
type Effect string

// The effects. A Deny that matches beats every Allow.
const (
	Allow Effect = "allow"
	Deny  Effect = "deny"
)

// Role is a set of grants, which API keys share.
type Role struct {
	ID uuid.UUID `json:"role_id"`
	Resource
}

// CreateRole is CREATE ROLE. It answers with a Role.
type CreateRole struct {
	Name        string `json:"name"`
	IfNotExists bool   `json:"if_not_exists,omitempty"`
}

// Tag implements Command.
func (CreateRole) Tag() string { return "create_role" }

// Validate implements Command.
func (c CreateRole) Validate() error { return CheckName(c.Name) }

// Grant is one rule of a Role.
type Grant struct {
	ID     uuid.UUID `json:"grant_id"`
	RoleID uuid.UUID `json:"role_id"`
	// Role is the Role's present name.
	Role      string   `json:"role"`
	Namespace string   `json:"namespace"`
	Actions   []Action `json:"actions"`
	Effect    Effect   `json:"effect"`
	CreatedAt int64    `json:"created_at_ns"`
	// Unheard is set by the Go client's Grant, from its Result.
	Unheard []string `json:"unheard_gateways,omitempty"`
}

// GrantAccess is GRANT or, with the Effect Deny, DENY. It answers with a Grant.
type GrantAccess struct {
	Actions []Action `json:"actions"`
	// Namespace is "*" for every name, "a.*" for those below a, or one name.
	Namespace string `json:"namespace"`
	Role      string `json:"role"`
	// Effect defaults to Allow.
	Effect Effect `json:"effect,omitempty"`
}

// Tag implements Command.
func (GrantAccess) Tag() string { return "grant" }

// Validate implements Command.
func (c GrantAccess) Validate() error {
	if len(c.Actions) == 0 {
		return Disallow("no action is named").WithRemedy("name read, write or manage")
	}
	for _, action := range c.Actions {
		if err := action.validate(); err != nil {
			return err
		}
	}
	if c.Effect != "" && c.Effect != Allow && c.Effect != Deny {
		return Disallow("there is no effect %.32q", c.Effect).WithRemedy("use allow or deny")
	}
	if c.Namespace != "*" && CheckName(strings.TrimSuffix(c.Namespace, ".*")) != nil {
		return Errorf(InvalidName, "invalid name: %.80q", c.Namespace).
			WithRemedy("use * for every name, shop.* for those below shop, or one name such as shop.orders")
	}
	return CheckName(c.Role)
}

// RevokeAccess is REVOKE or REVOKE DENY. It takes the actions out of the Role's
// grants with that very Namespace and Effect, and answers with a Revocation.
type RevokeAccess GrantAccess

// Tag implements Command.
func (RevokeAccess) Tag() string { return "revoke_grant" }

// Validate implements Command.
func (c RevokeAccess) Validate() error { return GrantAccess(c).Validate() }

// Revocation answers REVOKE.
type Revocation struct {
	Role           string   `json:"role"`
	Namespace      string   `json:"namespace"`
	Effect         Effect   `json:"effect"`
	ActionsRevoked []Action `json:"actions_revoked"`
	GrantsChanged  int      `json:"grants_changed"`
	// Unheard is set by the Go client's Revoke, from its Result.
	Unheard []string `json:"unheard_gateways,omitempty"`
}

// ExplainAccess is EXPLAIN ACCESS. It answers with an Explanation. The Feed need
// not have been created.
type ExplainAccess struct {
	Role   string `json:"role"`
	Action Action `json:"action"`
	Feed   string `json:"feed"`
}

// Tag implements Command.
func (ExplainAccess) Tag() string { return "explain_access" }

// Validate implements Command.
func (c ExplainAccess) Validate() error {
	return cmp.Or(CheckName(c.Role), c.Action.validate(), CheckName(c.Feed))
}

// Explanation says whether a Role may do something, and by which grants.
type Explanation struct {
	Allowed       bool    `json:"allowed"`
	Role          string  `json:"role"`
	Action        Action  `json:"action"`
	Feed          string  `json:"feed"`
	MatchedGrants []Grant `json:"matched_grants"`
	MatchedDenies []Grant `json:"matched_denies"`
	// Default is what holds when nothing matches: Deny.
	Default Effect `json:"default"`
}

package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxGrants bounds one Role's grants, since each of its requests goes through them.
const maxGrants = 1024

// Grant is a grant's row, or a denial's. Its Parent is its Role.
type Grant struct {
	Meta
	Namespace string       `json:"namespace"`
	Actions   []api.Action `json:"actions"`
	Effect    api.Effect   `json:"effect"`
}

func (g Grant) view(role Role) api.Grant {
	return api.Grant{
		ID:        g.ID,
		RoleID:    role.ID,
		Role:      role.Name,
		Namespace: g.Namespace,
		Actions:   g.Actions,
		Effect:    g.Effect,
		CreatedAt: g.CreatedAt,
	}
}

func (g Grant) covers(action api.Action) bool {
	return slices.Contains(g.Actions, action) || slices.Contains(g.Actions, api.Manage)
}

func (g Grant) matches(name string) bool {
	prefix, wild := strings.CutSuffix(g.Namespace, "*")
	return name == g.Namespace || wild && strings.HasPrefix(name, prefix)
}

// grantOf gives equal commands equal rows, however they order or repeat their actions.
func grantOf(c api.GrantAccess) Grant {
	actions := slices.DeleteFunc([]api.Action{api.Read, api.Write, api.Manage}, func(a api.Action) bool {
		return !slices.Contains(c.Actions, a)
	})
	return Grant{Namespace: c.Namespace, Actions: actions, Effect: cmp.Or(c.Effect, api.Allow)}
}

func (g Grant) sameScope(other Grant) bool {
	return g.Namespace == other.Namespace && g.Effect == other.Effect
}

func (g Grant) String() string {
	actions := make([]string, len(g.Actions))
	for i, action := range g.Actions {
		actions[i] = string(action)
	}
	noun := "grant"
	if g.Effect == api.Deny {
		noun = "denial"
	}
	return fmt.Sprintf("%s of %s on %s", noun, strings.Join(actions, ", "), g.Namespace)
}

func (s *State) grant(p Proposal, c api.GrantAccess) (Effect, error) {
	role, err := s.role(c.Role)
	if err != nil {
		return Effect{}, err
	}
	g := grantOf(c)
	held := slices.Collect(s.Grants.Under(role.ID))
	if slices.ContainsFunc(held, func(h Grant) bool { return h.sameScope(g) && slices.Equal(h.Actions, g.Actions) }) {
		return Effect{}, errTaken(fmt.Sprintf("%s for Role %s", g, c.Role)).WithRemedy("see them all with SHOW GRANTS")
	}
	if len(held) >= maxGrants {
		return Effect{}, api.Disallow("Role %s has %d grants, which is the limit", c.Role, maxGrants).
			WithRemedy("replace several with one pattern, such as shop.*")
	}
	g.Meta = p.newRow("", role.ID)
	put(s, &s.Grants, g)
	statement := "GRANT"
	if g.Effect == api.Deny {
		statement = "DENY"
	}
	return done(statement, g.view(role), "gave Role %s a %s", c.Role, g)
}

func (s *State) revoke(_ Proposal, c api.RevokeAccess) (Effect, error) {
	role, err := s.role(c.Role)
	if err != nil {
		return Effect{}, err
	}
	asked := grantOf(api.GrantAccess(c))
	changed := 0
	c.Actions = nil
	for g := range s.Grants.Under(role.ID) {
		var kept []api.Action
		for _, action := range g.Actions {
			if g.sameScope(asked) && slices.Contains(asked.Actions, action) {
				c.Actions = append(c.Actions, action)
			} else {
				kept = append(kept, action)
			}
		}
		if len(kept) < len(g.Actions) {
			g.Actions = kept
			g.Dropped = len(kept) == 0
			changed++
			put(s, &s.Grants, g)
		}
	}
	if changed == 0 {
		return Effect{}, api.Errorf(api.NotFound, "resource not found: %s for Role %s", asked, c.Role).
			WithRemedy("name the pattern and the actions just as SHOW GRANTS gives them")
	}
	taken := grantOf(api.GrantAccess(c))
	statement := "REVOKE"
	if taken.Effect == api.Deny {
		statement = "REVOKE DENY"
	}
	revocation := api.Revocation{
		Role:           c.Role,
		Namespace:      c.Namespace,
		Effect:         taken.Effect,
		ActionsRevoked: taken.Actions,
		GrantsChanged:  changed,
	}
	return done(statement, revocation, "took from Role %s its %s", c.Role, taken)
}

package wcl

import (
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var (
	role = kind{"ROLE", "ROLES", "a Role", api.KindRole, api.ListRoles}
	key  = kind{noun: "an API key", listing: api.ListKeys}
)

const grantSyntax = "READ|WRITE|MANAGE, ... ON NAMESPACE pattern "

var accessStatements = role.with(
	rule("CREATE ROLE", "[IF NOT EXISTS] name", func(p *parser) api.Command {
		return api.CreateRole{IfNotExists: p.ifNotExists(), Name: p.newName(role)}
	}),
	rule("GRANT", grantSyntax+"TO ROLE name", func(p *parser) api.Command { return p.grant(api.Allow, "TO") }),
	rule("DENY", grantSyntax+"TO ROLE name", func(p *parser) api.Command { return p.grant(api.Deny, "TO") }),
	rule("REVOKE", grantSyntax+"FROM ROLE name", func(p *parser) api.Command {
		return api.RevokeAccess(p.grant(api.Allow, "FROM"))
	}),
	rule("REVOKE DENY", grantSyntax+"FROM ROLE name", func(p *parser) api.Command {
		return api.RevokeAccess(p.grant(api.Deny, "FROM"))
	}),
	rule("EXPLAIN ACCESS FOR ROLE", "name ACTION READ|WRITE|MANAGE ON FEED name", func(p *parser) api.Command {
		c := api.ExplainAccess{Role: p.name(role)}
		p.expect("ACTION")
		c.Action = p.action(p.choose)
		p.expect("ON", "FEED")
		c.Feed = p.name(feed)
		return c
	}),
	rule("ISSUE API KEY", "name ROLE name DIGEST hex [EXPIRES AT time]", func(p *parser) api.Command {
		c := api.IssueKey{Name: p.newName(key)}
		p.expect("ROLE")
		c.Role = p.name(role)
		p.expect("DIGEST")
		c.Digest = p.word("the secret's BLAKE3-256 in hex")
		if p.accept("EXPIRES") {
			p.expect("AT")
			c.ExpiresAt = new(p.timestamp())
		}
		return c
	}),
	rule("REVOKE API KEY", "name", func(p *parser) api.Command { return api.RevokeKey{Name: p.name(key)} }),
	show("GRANTS", api.ListGrants),
	show("API KEYS", api.ListKeys),
	show("AUDIT EVENTS", api.ListAuditEvents),
)

func (p *parser) grant(effect api.Effect, preposition string) api.GrantAccess {
	c := api.GrantAccess{Effect: effect}
	for action := p.action(p.choose); action != ""; {
		// The commas between actions are optional.
		c.Actions = append(c.Actions, action)
		if p.accept(",") {
			action = p.action(p.choose)
		} else {
			action = p.action(p.option)
		}
	}
	p.expect("ON", "NAMESPACE")
	c.Namespace = p.word("a pattern such as shop.*")
	p.expect(preposition, "ROLE")
	c.Role = p.name(role)
	return c
}

func (p *parser) action(take func(...string) string) api.Action {
	return api.Action(strings.ToLower(take("READ", "WRITE", "MANAGE")))
}

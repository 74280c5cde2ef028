package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

var index = kind{"INDEX", "INDEXES", "an Index", api.KindIndex, api.ListIndexes}

const indexSyntax = "[IF NOT EXISTS] name ON feed FIELDS " + fieldSyntax + ", ..."

var indexStatements = index.with(append(index.inspections(),
	rule("CREATE INDEX", indexSyntax, func(p *parser) api.Command { return p.defineIndex(false) }),
	rule("CREATE UNIQUE INDEX", indexSyntax, func(p *parser) api.Command { return p.defineIndex(true) }),
	rule("REBUILD INDEX", "name [FORCE]", func(p *parser) api.Command {
		return api.RebuildIndex{Name: p.name(index), Force: p.accept("FORCE")}
	}),
	rule("REBUILD INDEXES IN", "DOMAIN name [FORCE]", func(p *parser) api.Command {
		p.choose("DOMAIN", "SPACE")
		return api.RebuildIndexesInDomain{Domain: p.name(domain), Force: p.accept("FORCE")}
	}))...)

func (p *parser) defineIndex(unique bool) api.Command {
	c := api.DefineIndex{IfNotExists: p.ifNotExists(), Name: p.newName(index), Unique: unique}
	p.expect("ON")
	c.Feed = p.name(feed)
	p.expect("FIELDS")
	c.Fields = list(p, p.field)
	return c
}

package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

var ownerStatements = []statement{
	setOwner(reader), setOwner(writer), setOwner(subscription), setOwner(pipe), setOwner(store), setOwner(index),
	declassify(pipe), declassify(feed),
}

func setOwner(k kind) statement {
	return rule("SET OWNER OF "+k.keyword, "name TO ROLE name|NONE", func(p *parser) api.Command {
		c := api.SetOwner{Kind: k.kind, Name: p.name(k)}
		p.expect("TO")
		if p.choose("ROLE", "NONE") == "ROLE" {
			c.Role = p.name(role)
		}
		return c
	})
}

func declassify(k kind) statement {
	return rule("DECLASSIFY "+k.keyword, "name", func(p *parser) api.Command {
		return api.Declassify{Kind: k.kind, Name: p.name(k)}
	})
}

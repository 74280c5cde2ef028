package wcl

import (
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const declarationSyntax = "JSON | JSONSCHEMA | AVRO | PROTOBUF | TEXT | BYTES | CUSTOM name " +
	"[SUBJECT text] [DEFINITION text] [ENFORCED]"

var schemaStatements = []statement{
	rule("SET SCHEMA ON", "DOMAIN | FEED name KEY | VALUE "+declarationSyntax+" ...", func(p *parser) api.Command {
		c := api.SetSchema{Scope: p.scope()}
		for {
			switch {
			case c.Schema.Key == nil && p.accept("KEY"):
				c.Schema.Key = p.declaration()
			case c.Schema.Value == nil && p.accept("VALUE"):
				c.Schema.Value = p.declaration()
			case c.Schema == api.Schema{}:
				p.fail()
				fallthrough
			default:
				return c
			}
		}
	}),
	rule("DROP SCHEMA ON", "DOMAIN | FEED name", func(p *parser) api.Command {
		return api.ClearSchema{Scope: p.scope()}
	}),
	show("SCHEMAS", api.ListSchemas),
}

func (p *parser) declaration() *api.Declaration {
	d := &api.Declaration{
		Format: strings.ToLower(p.choose("JSON", "JSONSCHEMA", "AVRO", "PROTOBUF", "TEXT", "BYTES", "CUSTOM")),
	}
	if d.Format == "custom" {
		d.Format += "." + strings.TrimPrefix(p.word("the name of a format"), "custom.")
	}
	for {
		switch p.option("SUBJECT", "DEFINITION", "ENFORCED") {
		case "SUBJECT":
			d.Subject = p.text("the subject")
		case "DEFINITION":
			d.Definition = p.text("the definition, in quotes")
		case "ENFORCED":
			d.Enforced = true
		default:
			return d
		}
	}
}

package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

// kind is a kind of resource, as WCL and the typed commands name it.
type kind struct {
	keyword, plural string
	// noun has its article.
	noun    string
	kind    api.Kind
	listing api.Listing
}

// with adds to a kind's own statements those that every kind has.
func (k kind) with(own ...statement) []statement {
	return append(own,
		rule("DESCRIBE "+k.keyword, "name", func(p *parser) api.Command {
			return api.Describe{Kind: k.kind, Name: p.name(k)}
		}),
		rule("RENAME "+k.keyword, "name TO name", func(p *parser) api.Command {
			current := p.name(k)
			p.expect("TO")
			return api.Rename{Kind: k.kind, Current: current, New: p.newName(k)}
		}),
		rule("DROP "+k.keyword, "[IF EXISTS] name", func(p *parser) api.Command {
			return api.Drop{Kind: k.kind, IfExists: p.acceptPhrase("IF", "EXISTS"), Name: p.name(k)}
		}),
		show(k.plural, k.listing))
}

func show(plural string, listing api.Listing) statement {
	return rule("SHOW "+plural, "[LIMIT n] [AFTER next]", func(p *parser) api.Command {
		c := api.Show{Kind: listing}
		for {
			switch {
			case c.Limit == 0 && p.accept("LIMIT"):
				c.Limit = p.positive()
			case c.After == "" && p.accept("AFTER"):
				c.After = p.word("where the last page ended")
			default:
				return c
			}
		}
	})
}

const notesSyntax = "[COMMENT text] [WITH property = text, ...]"

// notes takes what CREATE may say about a Domain or a Feed.
func (p *parser) notes() (comment string, properties api.Properties) {
	for commented := false; ; {
		switch {
		case !commented && p.accept("COMMENT"):
			comment = p.text("the comment")
			commented = true
		case properties == nil && p.accept("WITH"):
			properties = p.properties()
		default:
			return comment, properties
		}
	}
}

func (k kind) alter() statement {
	const syntax = "name [COMMENT text] [SET property = text, ...] [UNSET property, ...]"
	return rule("ALTER "+k.keyword, syntax, func(p *parser) api.Command {
		c := api.Alter{Kind: k.kind, Name: p.name(k)}
		for {
			switch {
			case c.Comment == nil && p.accept("COMMENT"):
				c.Comment = new(p.text("the comment"))
			case c.Set == nil && p.accept("SET"):
				c.Set = p.properties()
			case c.Unset == nil && p.accept("UNSET"):
				c.Unset = list(p, func() string { return p.word("the name of a property") })
			default:
				return c
			}
		}
	})
}

package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

var (
	domain = kind{"DOMAIN", "DOMAINS", "a Domain", api.KindDomain, api.ListDomains}
	space  = kind{"SPACE", "SPACES", "a Domain", api.KindSpace, api.ListSpaces}
	feed   = kind{"FEED", "FEEDS", "a Feed", api.KindFeed, api.ListFeeds}
)

func domainStatements(k kind, spell func(api.CreateDomain) api.Command) []statement {
	return k.with(
		rule("CREATE "+k.keyword, "[IF NOT EXISTS] name "+notesSyntax, func(p *parser) api.Command {
			c := api.CreateDomain{IfNotExists: p.ifNotExists(), Name: p.newName(k)}
			c.Comment, c.Properties = p.notes()
			return spell(c)
		}),
		k.alter())
}

var feedStatements = feed.with(
	rule("CREATE FEED", "[IF NOT EXISTS] name "+notesSyntax, func(p *parser) api.Command {
		c := api.CreateFeed{IfNotExists: p.ifNotExists(), Name: p.newName(feed), Encrypted: p.accept("ENCRYPTED")}
		c.Comment, c.Properties = p.notes()
		return c
	}),
	feed.alter(),
	rule("SEAL FEED", "name", func(p *parser) api.Command { return api.SealFeed{Feed: p.name(feed)} }),
)

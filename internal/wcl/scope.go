package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

func (p *parser) scope() api.Scope {
	if p.choose("DOMAIN", "SPACE", "FEED") == "FEED" {
		return api.Scope{Kind: api.KindFeed, Name: p.name(feed)}
	}
	return api.Scope{Kind: api.KindDomain, Name: p.name(domain)}
}

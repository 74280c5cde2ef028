package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

var clusterStatements = []statement{
	rule("INSPECT PLACEMENT FOR FEED", "name", func(p *parser) api.Command { return api.InspectPlacement{Feed: p.name(feed)} }),
	rule("RECOVER FEED", "name [CONFIRM]", func(p *parser) api.Command {
		return api.RecoverFeed{Feed: p.name(feed), Confirm: p.accept("CONFIRM")}
	}),
	rule("RECOVER RIVERBED", "[CONFIRM]", func(p *parser) api.Command { return api.RecoverRiverbed{Confirm: p.accept("CONFIRM")} }),
	rule("SHOW COMPATIBILITY", "", func(*parser) api.Command { return api.Show{Kind: api.ListCompatibility} }),
}

package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

var clusterStatements = []statement{
	rule("INSPECT PLACEMENT FOR FEED", "name", func(p *parser) api.Command {
		return api.InspectPlacement{Feed: p.name(feed)}
	}),
	rule("RECOVER FEED", "name [CONFIRM]", func(p *parser) api.Command {
		return api.RecoverFeed{Feed: p.name(feed), Confirm: p.accept("CONFIRM")}
	}),
	rule("RECOVER RIVERBED", "[CONFIRM]", func(p *parser) api.Command {
		return api.RecoverRiverbed{Confirm: p.accept("CONFIRM")}
	}),
	show("CONTROL VOTERS", api.ListControlVoters),
	rule("REMOVE CONTROL VOTER", "name", func(p *parser) api.Command {
		return api.RemoveControlVoter{Name: p.word("the name of a control voter")}
	}),
	rule("SHOW STATUS", "", func(*parser) api.Command { return api.Show{Kind: api.ListStatus} }),
	rule("SHOW COMPATIBILITY", "", func(*parser) api.Command { return api.Show{Kind: api.ListCompatibility} }),
}

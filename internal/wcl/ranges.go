package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

const historyPolicySyntax = "ON DOMAIN|FEED name [EXPIRE AFTER duration] [MAX RETAINED BYTES size]"

var rangeStatements = []statement{
	rule("SPLIT FEED", "name", func(p *parser) api.Command { return api.SplitFeed{Feed: p.name(feed)} }),
	rule("MERGE FEED", "name", func(p *parser) api.Command { return api.MergeFeed{Feed: p.name(feed)} }),
	rule("SET HISTORY POLICY", historyPolicySyntax, func(p *parser) api.Command {
		p.expect("ON")
		return api.SetHistoryPolicy{Scope: p.scope(), Policy: p.historyPolicy()}
	}),
	rule("DROP HISTORY POLICY", "ON DOMAIN|FEED name", func(p *parser) api.Command {
		p.expect("ON")
		return api.ClearHistoryPolicy{Scope: p.scope()}
	}),
	show("HISTORY POLICIES", api.ListHistoryPolicies),
}

func (p *parser) historyPolicy() (policy api.HistoryPolicy) {
	for {
		switch {
		case policy.ExpireAfter == 0 && p.accept("EXPIRE"):
			p.expect("AFTER")
			policy.ExpireAfter = p.duration()
		case policy.MaxRetainedBytes == 0 && p.accept("MAX"):
			p.expect("RETAINED", "BYTES")
			policy.MaxRetainedBytes = p.size()
		case policy.TierAfter == 0 && p.acceptUnlisted("TIER"):
			p.expect("AFTER")
			policy.TierAfter = p.duration()
		default:
			if policy == (api.HistoryPolicy{}) {
				p.fail()
			}
			return policy
		}
	}
}

// acceptUnlisted is accept for a keyword that will be refused, and so is never suggested.
func (p *parser) acceptUnlisted(keyword string) bool {
	wanted := p.wanted
	accepted := p.accept(keyword)
	if !accepted {
		p.wanted = wanted
	}
	return accepted
}

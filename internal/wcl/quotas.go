package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

const quotaSyntax = "ON DOMAIN name [WRITE BYTES size] [READ BYTES size] [STORED BYTES size] [FEEDS n]"

var quotaStatements = []statement{
	rule("SET QUOTA", quotaSyntax, func(p *parser) api.Command {
		p.expect("ON", "DOMAIN")
		return api.SetQuota{Domain: p.name(domain), Quota: p.quota()}
	}),
	rule("DROP QUOTA", "ON DOMAIN name", func(p *parser) api.Command {
		p.expect("ON", "DOMAIN")
		return api.DropQuota{Domain: p.name(domain)}
	}),
}

func (p *parser) quota() (q api.Quota) {
	for {
		switch {
		case q.WriteBytes == 0 && p.accept("WRITE"):
			q.WriteBytes = p.bytes()
		case q.ReadBytes == 0 && p.accept("READ"):
			q.ReadBytes = p.bytes()
		case q.StoredBytes == 0 && p.accept("STORED"):
			q.StoredBytes = p.bytes()
		case q.Feeds == 0 && p.accept("FEEDS"):
			q.Feeds = p.positive()
		default:
			if q == (api.Quota{}) {
				p.fail()
			}
			return q
		}
	}
}

func (p *parser) bytes() uint64 {
	p.expect("BYTES")
	return p.size()
}

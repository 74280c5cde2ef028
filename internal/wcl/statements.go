package wcl

import (
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// unsupported are the protocol's keywords that begin or select a statement which
// this server lacks. Meeting one is not the user's typing mistake.
var unsupported = strings.Fields(`
	API AUDIT COMPATIBILITY DEFINE DENY DISTRIBUTARIES DISTRIBUTARY DRAIN ERASE EXPLAIN GET GRANT GRANTS
	HISTORY INDEX INDEXES LEGAL LINK LINKS MOVE PAUSE PIPE PIPES READER READERS REBUILD REGISTER
	RENAME REPORT RESUME RETIRE RIVERBED ROLE ROLES SCHEMA SCHEMAS SEEK SET STATESTORE STATESTORES STORAGE
	SUBSCRIPTION SUBSCRIPTIONS TRANSFER UNDRAIN UNIQUE`)

func (p *parser) statement() api.Command {
	switch p.choose("CREATE", "DROP", "DESCRIBE", "SHOW", "OPEN", "REVOKE", "ALLOCATE", "INSPECT", "RECOVER") {
	case "CREATE":
		return p.create()
	case "DROP":
		return api.Drop{Kind: p.kind(), Name: p.name("resource")}
	case "DESCRIBE":
		return api.Describe{Kind: p.kind(), Name: p.name("resource")}
	case "SHOW":
		return api.Show{Kind: api.Listing(strings.ToLower(p.choose("DOMAINS", "SPACES", "FEEDS", "WRITERS")))}
	case "OPEN":
		p.expect("WRITER", "SESSION")
		return api.OpenWriterSession{Writer: p.name("Writer")}
	case "REVOKE":
		p.expect("WRITER", "SESSION")
		return api.RevokeWriterSession{Writer: p.name("Writer"), SessionEpoch: p.epoch()}
	case "ALLOCATE":
		p.expect("WRITER", "SEQUENCE")
		return api.AllocateWriterSequence{Writer: p.name("Writer"), SessionEpoch: p.epoch()}
	case "INSPECT":
		p.expect("PLACEMENT", "FOR", "FEED")
		return api.InspectPlacement{Feed: p.name("Feed")}
	case "RECOVER":
		p.expect("FEED")
		return api.RecoverFeed{Feed: p.name("Feed"), Confirm: p.accept("CONFIRM")}
	}
	return nil
}

func (p *parser) create() api.Command {
	switch p.kind() {
	case api.KindDomain:
		return api.CreateDomain{Name: p.name("Domain")}
	case api.KindSpace:
		return api.CreateSpace{Name: p.name("Domain")}
	case api.KindFeed:
		return api.CreateFeed{Name: p.name("Feed"), Encrypted: p.accept("ENCRYPTED")}
	case api.KindWriter:
		name := p.name("Writer")
		p.expect("TO")
		return api.CreateWriter{Name: name, Feed: p.name("Feed")}
	}
	return nil
}

func (p *parser) kind() api.Kind {
	return api.Kind(strings.ToLower(p.choose("DOMAIN", "SPACE", "FEED", "WRITER")))
}

func (p *parser) epoch() uint64 {
	p.expect("EPOCH")
	return p.number()
}

package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

var writer = kind{"WRITER", "WRITERS", "a Writer", api.KindWriter, api.ListWriters}

var writerStatements = writer.with(
	rule("CREATE WRITER", "[IF NOT EXISTS] name TO feed", func(p *parser) api.Command {
		c := api.CreateWriter{IfNotExists: p.ifNotExists(), Name: p.newName(writer)}
		p.expect("TO")
		c.Feed = p.name(feed)
		return c
	}),
	rule("OPEN WRITER SESSION", "name", func(p *parser) api.Command {
		return api.OpenWriterSession{Writer: p.name(writer)}
	}),
	rule("REVOKE WRITER SESSION", "name EPOCH n", func(p *parser) api.Command {
		return api.RevokeWriterSession{Writer: p.name(writer), SessionEpoch: p.epoch()}
	}),
	rule("ALLOCATE WRITER SEQUENCE", "name EPOCH n", func(p *parser) api.Command {
		return api.AllocateWriterSequence{Writer: p.name(writer), SessionEpoch: p.epoch()}
	}),
)

func (p *parser) epoch() uint64 {
	p.expect("EPOCH")
	return p.number()
}

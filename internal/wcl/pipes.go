package wcl

import (
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var pipe = kind{"PIPE", "PIPES", "a Pipe", api.KindPipe, api.ListPipes}

const pipeSyntax = "name FROM (SUBSCRIPTION name | FEED name [START AT start] | STATESTORE name) " +
	"[TIME field] [ZONE 'zone'] " + joinSyntax + " [ENRICH STATESTORE name [STRICT] [NAMED key] BY field] " +
	"[MISS FORWARD | DROP | QUARANTINE feed] [WHERE 'expression'] [EACH 'expression'] [SELECT 'expression'] " +
	"(TO FEED name [KEY 'expression'] [METADATA 'expression'] [DELETE WHEN 'expression'] | " + totalsSyntax + ") " +
	"[REJECTS TO FEED name]"

var pipeStatements = pipe.with(
	rule("CREATE PIPE", "[IF NOT EXISTS] "+pipeSyntax, func(p *parser) api.Command {
		return p.definePipe(api.DefinePipe{IfNotExists: p.ifNotExists()})
	}),
	rule("CREATE OR REPLACE PIPE", pipeSyntax, func(p *parser) api.Command {
		return p.definePipe(api.DefinePipe{OrReplace: true})
	}),
	rule("PAUSE PIPE", "name", func(p *parser) api.Command { return api.PausePipe{Name: p.name(pipe)} }),
	rule("RESUME PIPE", "name", func(p *parser) api.Command { return api.ResumePipe{Name: p.name(pipe)} }),
	rule("RETRY PIPE", "name [FORCE]", func(p *parser) api.Command {
		return api.RetryPipe{Name: p.name(pipe), Force: p.accept("FORCE")}
	}),
	rule("CREATE REJECTS FOR PIPE", "name", func(p *parser) api.Command {
		return api.CreateRejects{Pipe: p.name(pipe)}
	}),
	rule("MOVE PIPE COMPUTE", "name TO NODE id", func(p *parser) api.Command {
		c := api.MovePipe{Pipe: p.name(pipe)}
		p.expect("TO", "NODE")
		c.NewOwner = p.word("the id of a pipes worker")
		return c
	}),
)

// pipeDraft is a definition whose clauses are being read.
type pipeDraft struct {
	*parser
	api.DefinePipe
	windowing api.Windowing
	// lookup and group are the fields of ENRICH and of a BY without names.
	lookup, group *api.Field
}

// clause is a part of a definition. Clauses come in any order, and each at most once.
type clause struct {
	keyword string
	// parse reads what follows the keyword.
	parse func()
}

func (p *parser) definePipe(c api.DefinePipe) api.Command {
	d := &pipeDraft{parser: p, DefinePipe: c}
	d.Name = p.newName(pipe)
	d.source()
	left := slices.Concat(d.recordClauses(), d.joinClauses(), d.totalsClauses())
	for {
		if at := slices.IndexFunc(left, func(c clause) bool { return p.accept(c.keyword) }); at >= 0 {
			left[at].parse()
			left = slices.Delete(left, at, at+1)
		} else if !p.windowOption(&d.windowing) {
			return d.finish()
		}
	}
}

func (d *pipeDraft) source() {
	d.expect("FROM")
	switch d.choose("SUBSCRIPTION", "FEED", "STATESTORE") {
	case "SUBSCRIPTION":
		d.Subscription = d.name(subscription)
	case "STATESTORE":
		d.Store = d.name(store)
	default:
		d.Feed = d.name(feed)
		if d.accept("START") {
			d.expect("AT")
			d.Start = d.start()
		}
	}
}

func (d *pipeDraft) recordClauses() []clause {
	op := &d.Operation
	const condition = "a condition in quotes, such as 'payload.total > 100'"
	return []clause{
		{"TO", d.target},
		{"TIME", func() { op.TimeField = new(d.field()) }},
		{"ZONE", func() { op.Zone = d.word("a time zone, such as 'Europe/Oslo'") }},
		{"ENRICH", d.enrich},
		{"WHERE", func() { op.Where = d.word(condition) }},
		{"EACH", func() { op.Each = d.word("a list in quotes, such as 'payload.lines'") }},
		{"SELECT", func() { op.Select = d.word(`an expression in quotes, such as '{"city": payload.city}'`) }},
		{"KEY", func() { op.OutputKey = d.word("an expression in quotes, such as 'payload.id'") }},
		{"METADATA", func() { op.Metadata = d.word(`a map in quotes, such as '{"city": payload.city}'`) }},
		{"DELETE", func() {
			d.expect("WHEN")
			op.DeleteWhen = d.word(condition)
		}},
		{"REJECTS", func() {
			d.expect("TO", "FEED")
			d.RejectsFeed = d.name(feed)
		}},
	}
}

func (d *pipeDraft) target() {
	if d.choose("FEED", "STATESTORE") == "FEED" {
		d.OutputFeed = d.name(feed)
	} else {
		d.OutputStore = d.name(store)
	}
}

func (d *pipeDraft) enrich() {
	d.expect("STATESTORE")
	d.LookupStore = d.name(store)
	e := &api.Enrichment{}
	for more := true; more; {
		switch d.choose("STRICT", "NAMED", "BY") {
		case "STRICT":
			e.Freshness = api.LookupStrict
		case "NAMED":
			e.Named = new(d.word("the name of a key"))
		default:
			more = false
		}
	}
	d.lookup = new(d.field())
	e.OnMiss = d.missPolicy()
	d.Operation.Enrichment = e
}

// missPolicy is empty if none is given.
func (d *pipeDraft) missPolicy() api.MissPolicy {
	if !d.accept("MISS") {
		return ""
	}
	policy := api.MissPolicy(strings.ToLower(d.choose("FORWARD", "DROP", "QUARANTINE")))
	if policy == api.MissQuarantine {
		d.QuarantineFeed = d.name(feed)
	}
	return policy
}

// finish gives the operation its Kind, or fails if the clauses say neither where records go nor what is computed.
func (d *pipeDraft) finish() api.DefinePipe {
	op := &d.Operation
	switch {
	case d.totals():
		d.finishTotals()
	case d.OutputFeed == "":
		d.fail()
	case op.Enrichment != nil:
		op.Kind, op.Key = api.OperationEnrich, d.lookup
		d.OutputStore, d.LookupStore = d.LookupStore, ""
	default:
		op.Kind = api.OperationForward
	}
	return d.DefinePipe
}

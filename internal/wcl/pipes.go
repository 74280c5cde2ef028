package wcl

import (
	"math"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var pipe = kind{"PIPE", "PIPES", "a Pipe", api.KindPipe, api.ListPipes}

const pipeSyntax = "[IF NOT EXISTS] name FROM (SUBSCRIPTION name | FEED name [START AT start]) " +
	"(TO FEED name [ENRICH STATESTORE name [STRICT] [NAMED key] BY field [MISS FORWARD | DROP | QUARANTINE feed]] | " +
	"[TO STATESTORE name] WINDOW duration [SLIDE duration] [EVENT | INGEST] [MAX_LATE duration] " +
	"[WATERMARK duration [GRACE duration] [IDLE duration]] [EXPIRE duration] [LIMIT KEYS | BYTES n] " +
	"[BY field] (COUNT | SUM | AVG | MIN | MAX field) [EMIT TO FEED name]) " +
	"[WHERE 'expression'] [SELECT 'expression']"

var pipeStatements = pipe.with(
	rule("CREATE PIPE", pipeSyntax, (*parser).definePipe),
	rule("PAUSE PIPE", "name", func(p *parser) api.Command { return api.PausePipe{Name: p.name(pipe)} }),
	rule("RESUME PIPE", "name", func(p *parser) api.Command { return api.ResumePipe{Name: p.name(pipe)} }),
	rule("MOVE PIPE COMPUTE", "name TO NODE id", func(p *parser) api.Command {
		c := api.MovePipe{Pipe: p.name(pipe)}
		p.expect("TO", "NODE")
		c.NewOwner = p.word("the id of a pipes worker")
		return c
	}),
)

func (p *parser) definePipe() api.Command {
	c := api.DefinePipe{IfNotExists: p.ifNotExists(), Name: p.newName(pipe)}
	p.expect("FROM")
	if p.choose("SUBSCRIPTION", "FEED") == "SUBSCRIPTION" {
		c.Subscription = p.name(subscription)
	} else {
		c.Feed = p.name(feed)
		if p.accept("START") {
			p.expect("AT")
			c.Start = p.start()
		}
	}
	p.expressions(&c.Operation)
	switch {
	case !p.accept("TO"):
		p.window(&c)
	case p.choose("FEED", "STATESTORE") == "STATESTORE":
		c.OutputStore = p.name(store)
		p.window(&c)
	default:
		c.OutputFeed = p.name(feed)
		c.Operation.Kind = api.OperationForward
		if p.accept("ENRICH") {
			p.enrich(&c)
		}
	}
	p.expressions(&c.Operation)
	return c
}

// expressions may follow the source, or end the statement.
func (p *parser) expressions(op *api.Operation) {
	for {
		switch {
		case op.Where == "" && p.accept("WHERE"):
			op.Where = p.word("a condition in quotes, such as 'payload.total > 100'")
		case op.Select == "" && p.accept("SELECT"):
			op.Select = p.word(`an expression in quotes, such as '{"city": payload.city}'`)
		default:
			return
		}
	}
}

func (p *parser) enrich(c *api.DefinePipe) {
	p.expect("STATESTORE")
	e := &api.Enrichment{}
	c.OutputStore = p.name(store)
	c.Operation.Kind = api.OperationEnrich
	c.Operation.Enrichment = e
	for more := true; more; {
		switch p.choose("STRICT", "NAMED", "BY") {
		case "STRICT":
			e.Freshness = api.LookupStrict
		case "NAMED":
			e.Named = new(p.word("the name of a key"))
		default:
			more = false
		}
	}
	c.Operation.Key = new(p.field())
	if p.accept("MISS") {
		e.OnMiss = api.MissPolicy(strings.ToLower(p.choose("FORWARD", "DROP", "QUARANTINE")))
		if e.OnMiss == api.MissQuarantine {
			c.QuarantineFeed = p.name(feed)
		}
	}
}

var aggregations = map[string]api.AggregationKind{
	"COUNT": api.Count, "SUM": api.Sum, "AVG": api.Average, "MIN": api.Min, "MAX": api.Max,
}

func (p *parser) window(c *api.DefinePipe) {
	p.expect("WINDOW")
	w := &api.Windowing{Width: p.duration()}
	c.Operation.Kind = api.OperationWindow
	c.Operation.Windowing = w
	for p.windowOption(w) {
	}
	if p.accept("BY") {
		c.Operation.Key = new(p.field())
	}
	w.Aggregation.Kind = aggregations[p.choose("COUNT", "SUM", "AVG", "MIN", "MAX")]
	if w.Aggregation.Kind != api.Count {
		w.Aggregation.Value = new(p.field())
	}
	p.expressions(&c.Operation)
	if p.accept("EMIT") {
		p.expect("TO", "FEED")
		c.EmitFeed = p.name(feed)
	}
}

// windowOption takes one that has not been given yet, and reports whether there was one.
func (p *parser) windowOption(w *api.Windowing) bool {
	for _, option := range []struct {
		keyword string
		value   **time.Duration
	}{
		{"SLIDE", &w.Slide},
		{"MAX_LATE", &w.MaxLate},
		{"WATERMARK", &w.Watermark},
		{"GRACE", &w.Grace},
		{"IDLE", &w.Idle},
		{"EXPIRE", &w.Expire},
	} {
		if *option.value == nil && p.accept(option.keyword) {
			*option.value = new(p.duration())
			return true
		}
	}
	if w.Time == "" {
		w.Time = api.WindowTime(strings.ToLower(p.option("EVENT", "INGEST")))
		if w.Time != "" {
			return true
		}
	}
	if !p.accept("LIMIT") {
		return false
	}
	limit := &w.ByteLimit
	if p.choose("KEYS", "BYTES") == "KEYS" {
		limit = &w.KeyLimit
	}
	*limit = new(int64(min(p.positive(), math.MaxInt64)))
	return true
}

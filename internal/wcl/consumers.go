package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

var (
	reader       = kind{"READER", "READERS", "a Reader", api.KindReader, api.ListReaders}
	subscription = kind{"SUBSCRIPTION", "SUBSCRIPTIONS", "a Subscription", api.KindSubscription, api.ListSubscriptions}
)

const (
	startSyntax   = "(BEGINNING | NOW | CURSOR cursor | TIMESTAMP time)"
	releaseSyntax = "(ALL | CURSOR cursor, ...) FOR SUBSCRIPTION name"

	subscriptionSyntax = "[IF NOT EXISTS] name FROM (feed | DOMAIN name) [START AT " + startSyntax + "] " +
		"[DELIVERY DELAY duration] [MAX DELIVERY ATTEMPTS n [THEN (QUARANTINE | SKIP | HOLD)]]"
)

var readerStatements = reader.with(
	rule("CREATE READER", "[IF NOT EXISTS] name FROM feed [START AT "+startSyntax+"]", func(p *parser) api.Command {
		c := api.CreateReader{IfNotExists: p.ifNotExists(), Name: p.newName(reader)}
		p.expect("FROM")
		c.Feed = p.name(feed)
		if p.accept("START") {
			p.expect("AT")
			c.Start = p.start()
		}
		return c
	}),
	rule("SEEK READER", "name TO "+startSyntax, func(p *parser) api.Command {
		name := p.name(reader)
		p.expect("TO")
		return api.SeekReader{Reader: name, Start: p.start()}
	}),
)

var subscriptionStatements = subscription.with(
	rule("CREATE SUBSCRIPTION", subscriptionSyntax, (*parser).createSubscription),
	rule("SEEK SUBSCRIPTION", "name TO "+startSyntax+" [ON FEED feed]", func(p *parser) api.Command {
		c := api.SeekSubscription{Name: p.name(subscription)}
		p.expect("TO")
		c.Start = p.start()
		if p.accept("ON") {
			p.expect("FEED")
			c.Feed = p.name(feed)
		}
		return c
	}),
	rule("INSPECT QUARANTINE", "FOR SUBSCRIPTION name", func(p *parser) api.Command {
		return api.InspectQuarantine{Subscription: p.forSubscription()}
	}),
	rule("REDELIVER", releaseSyntax, func(p *parser) api.Command { return p.release(false) }),
	rule("DISCARD", releaseSyntax, func(p *parser) api.Command { return p.release(true) }),
)

func (p *parser) createSubscription() api.Command {
	c := api.CreateSubscription{IfNotExists: p.ifNotExists(), Name: p.newName(subscription)}
	p.expect("FROM")
	if p.accept("DOMAIN") {
		c.Domain = p.name(domain)
	} else {
		c.Feed = p.name(feed)
	}
	for {
		switch {
		case c.Start.Kind == "" && p.accept("START"):
			p.expect("AT")
			c.Start = p.start()
		case c.DeliveryDelay == nil && p.accept("DELIVERY"):
			p.expect("DELAY")
			c.DeliveryDelay = new(p.duration())
		case c.Budget == nil && p.accept("MAX"):
			c.Budget = p.budget()
		default:
			return c
		}
	}
}

func (p *parser) budget() *api.RetryBudget {
	p.expect("DELIVERY")
	p.expect("ATTEMPTS")
	budget := &api.RetryBudget{MaxAttempts: p.positive(), Then: api.Quarantine}
	switch {
	case !p.accept("THEN") || p.accept("QUARANTINE"):
	case p.accept("SKIP"):
		budget.Then = api.Skip
	default:
		p.expect("HOLD")
		budget.Then = api.Hold
	}
	return budget
}

func (p *parser) start() api.Start {
	switch {
	case p.accept("BEGINNING"):
		return api.AtBeginning()
	case p.accept("NOW"):
		return api.AtNow()
	case p.accept("CURSOR"):
		return api.AfterCursor(p.cursor())
	}
	p.expect("TIMESTAMP")
	return api.Start{Kind: api.StartTimestamp, Time: api.Nanos(p.timestamp())}
}

func (p *parser) cursor() api.Cursor { return api.Cursor(p.word("a Cursor")) }

func (p *parser) release(discard bool) api.Command {
	c := api.ReleaseQuarantine{Discard: discard, All: p.accept("ALL")}
	if !c.All {
		p.expect("CURSOR")
		c.Cursors = list(p, p.cursor)
	}
	c.Subscription = p.forSubscription()
	return c
}

func (p *parser) forSubscription() string {
	p.expect("FOR")
	p.expect("SUBSCRIPTION")
	return p.name(subscription)
}

package wcl

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var index = kind{"INDEX", "INDEXES", "an Index", api.KindIndex, api.ListIndexes}

const (
	indexSyntax    = "[IF NOT EXISTS] name ON feed FIELDS " + fieldSyntax + ", ..."
	getIndexSyntax = "name [EQ value, ... | PREFIX value, ...] [MATCH text | RANGE value TO value] " +
		"[LIMIT n] [STRICT] [WAIT ms] [AFTER next]"
)

var indexStatements = index.with(append(index.inspections(),
	rule("CREATE INDEX", indexSyntax, func(p *parser) api.Command { return p.defineIndex(false) }),
	rule("CREATE UNIQUE INDEX", indexSyntax, func(p *parser) api.Command { return p.defineIndex(true) }),
	rule("REBUILD INDEX", "name [FORCE]", func(p *parser) api.Command {
		return api.RebuildIndex{Name: p.name(index), Force: p.accept("FORCE")}
	}),
	rule("REBUILD INDEXES IN", "DOMAIN name [FORCE]", func(p *parser) api.Command {
		p.choose("DOMAIN", "SPACE")
		return api.RebuildIndexesInDomain{Domain: p.name(domain), Force: p.accept("FORCE")}
	}),
	rule("GET INDEX", getIndexSyntax, (*parser).getIndex))...)

func (p *parser) defineIndex(unique bool) api.Command {
	c := api.DefineIndex{IfNotExists: p.ifNotExists(), Name: p.newName(index), Unique: unique}
	p.expect("ON")
	c.Feed = p.name(feed)
	p.expect("FIELDS")
	c.Fields = list(p, p.field)
	return c
}

func (p *parser) getIndex() api.Command {
	c := api.GetIndex{Index: p.name(index), Predicate: p.predicate()}
	for {
		switch p.option("LIMIT", "STRICT", "WAIT", "AFTER") {
		case "LIMIT":
			c.Limit = new(p.count())
		case "STRICT":
			c.Strict = true
		case "WAIT":
			c.WaitMillis = new(p.count())
		case "AFTER":
			c.After = new(api.PageToken(p.text("where the last page ended")))
		default:
			return c
		}
	}
}

func (p *parser) predicate() api.Predicate {
	var match api.Match
	switch p.option("EQ", "PREFIX") {
	case "EQ":
		return api.Predicate{api.ModeExact: {Values: list(p, p.literal)}}
	case "PREFIX":
		match.Leading = list(p, p.literal)
	}
	switch p.option("MATCH", "RANGE") {
	case "MATCH":
		match.PartialText = new(p.text("the start of a text"))
	case "RANGE":
		match.Lower = p.bound()
		p.expect("TO")
		match.Upper = p.bound()
		return api.Predicate{api.ModeRange: match}
	}
	return api.Predicate{api.ModePrefix: match}
}

// bound refuses MIN and MAX, which would otherwise pass for text.
func (p *parser) bound() *api.Bound {
	if text := strings.ToUpper(p.token.text); p.err == nil && (text == "MIN" || text == "MAX") {
		p.err = syntaxError(p.token, "a RANGE cannot be open").
			WithRemedy("give a value, or write TEXT %s for the word itself", p.token.text)
	}
	return &api.Bound{Value: p.literal()}
}

// literal takes a typed value. Quoting does not change what a word means, so the text
// "7" or "true" needs TEXT before it.
func (p *parser) literal() api.Value {
	if p.token.afterEmpty {
		return api.TextValue(p.text("a value"))
	}
	// BYTES is no keyword of the original server's, so by itself it is a text.
	if ahead := p.lexer; strings.EqualFold(p.token.text, "BYTES") {
		if next := ahead.next(); next.kind != word && !next.afterEmpty {
			return api.TextValue(p.text("a value"))
		}
	}
	switch keyword := p.option("TRUE", "FALSE", "NULL", "B64", "TEXT", "BYTES"); keyword {
	case "TRUE", "FALSE":
		return api.BoolValue(keyword == "TRUE")
	case "NULL":
		return api.Value{}
	case "B64":
		if p.token.afterEmpty {
			return api.BytesValue([]byte(p.text("base64")))
		}
		wanted := expectation{text: "padded base64, in quotes if it has an ="}
		return api.BytesValue(value(p, wanted, base64.StdEncoding.DecodeString))
	case "TEXT":
		return api.TextValue(p.text("the text"))
	case "BYTES":
		return api.BytesValue([]byte(p.text("the bytes, as text")))
	}
	return value(p, expectation{text: "a 64-bit integer or a text"}, func(text string) (api.Value, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return api.TextValue(text), nil
		}
		return api.IntValue(n), err
	})
}

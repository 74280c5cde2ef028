package wcl

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	pagingSyntax   = "[WHERE 'cel'] [REVERSE] [COUNT] [LIMIT n] [STRICT] [WAIT duration] [AFTER next]"
	getIndexSyntax = "name [EQ value, ... | PREFIX value, ...] " +
		"[MATCH text | RANGE value TO value | [FROM value] [TO value]] " + pagingSyntax
	scanStoreSyntax = "name [PREFIX key, ...] [FROM key, ...] [TO key, ...] " + pagingSyntax
	scanFeedSyntax  = "name [KEY key] [WHERE 'cel'] [REVERSE] [LIMIT n] [AFTER cursor] [THROUGH cursor]"
)

var queryStatements = []statement{
	rule("GET INDEX", getIndexSyntax, func(p *parser) api.Command {
		return api.GetIndex{Index: p.name(index), Predicate: p.predicate(), IndexPaging: p.paging()}
	}),
	rule("SCAN STATESTORE", scanStoreSyntax, func(p *parser) api.Command {
		return api.ScanStateStore{
			Store: p.name(store), Prefix: p.keyAfter("PREFIX"), From: p.keyAfter("FROM"), To: p.keyAfter("TO"),
			IndexPaging: p.paging(),
		}
	}),
	rule("SCAN FEED", scanFeedSyntax, (*parser).scanFeed),
}

func (p *parser) scanFeed() api.Command {
	c := api.ScanFeed{QueryRecords: api.QueryRecords{Feed: p.name(feed)}}
	keywords := []string{"KEY", "WHERE", "REVERSE", "LIMIT", "AFTER", "THROUGH"}
	for {
		keyword := p.option(keywords...)
		switch keyword {
		case "KEY":
			c.Key = []byte(p.text("a key"))
		case "WHERE":
			c.Where = p.word("a condition in CEL, in quotes")
		case "REVERSE":
			c.Reverse = true
		case "LIMIT":
			c.Limit = p.count()
		case "AFTER":
			c.After = api.Cursor(p.text("a Cursor"))
		case "THROUGH":
			c.Through = api.Cursor(p.text("a Cursor"))
		default:
			return c
		}
		// A second would take the place of the first.
		keywords = slices.DeleteFunc(slices.Clone(keywords), func(other string) bool { return other == keyword })
	}
}

func (p *parser) keyAfter(keyword string) []string {
	if !p.accept(keyword) {
		return nil
	}
	return list(p, func() string { return p.text("a key, or the value of a column") })
}

func (p *parser) paging() (c api.IndexPaging) {
	for {
		keywords := []string{"REVERSE", "COUNT", "LIMIT", "STRICT", "WAIT", "AFTER"}
		if c.Where == "" { // a second would take the place of the first
			keywords = append([]string{"WHERE"}, keywords...)
		}
		switch p.option(keywords...) {
		case "WHERE":
			c.Where = p.word("a condition in CEL, in quotes")
		case "REVERSE":
			c.Reverse = true
		case "COUNT":
			c.Count = true
		case "LIMIT":
			c.Limit = new(p.count())
		case "STRICT":
			c.Strict = true
		case "WAIT":
			c.WaitMillis = new(p.millis())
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
	switch p.option("MATCH", "RANGE", "FROM", "TO") {
	case "MATCH":
		match.PartialText = new(p.text("the start of a text"))
	case "RANGE":
		match.Lower = p.bound()
		p.expect("TO")
		match.Upper = p.bound()
	case "FROM":
		match.Lower = p.bound()
		if p.accept("TO") {
			match.Upper = p.bound()
		}
	case "TO":
		match.Upper = p.bound()
	}
	return api.Predicate{match.Mode(): match}
}

// bound refuses MIN and MAX, which would otherwise pass for text.
func (p *parser) bound() *api.Bound {
	if text := strings.ToUpper(p.token.text); p.err == nil && (text == "MIN" || text == "MAX") {
		p.err = syntaxError(p.token, "a RANGE cannot be open").
			WithRemedy("write just FROM value or TO value, or write TEXT %s for the word itself", p.token.text)
	}
	return &api.Bound{Value: p.literal()}
}

// literal takes a value. Quoting does not change what a word means: one that spells a number is untyped, and so finds
// both that number and that text, unless NUMBER or TEXT comes before it.
func (p *parser) literal() api.Value {
	if p.token.afterEmpty || p.isTextThoughKeyword() {
		return api.TextValue(p.text("a value"))
	}
	switch keyword := p.option("TRUE", "FALSE", "NULL", "B64", "TEXT", "BYTES", "NUMBER"); keyword {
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
	case "NUMBER":
		return value(p, expectation{text: "a number"}, scalar.ParseNumber).Value()
	}
	word := p.word("a number, a time or a text")
	if _, err := scalar.ParseNumber(word); err == nil {
		return api.UntypedValue(word)
	}
	return api.TextValue(word)
}

// isTextThoughKeyword reports whether the token is BYTES or NUMBER with no value after it. They are no keywords of the
// original server's, so by themselves they are text.
func (p *parser) isTextThoughKeyword() bool {
	ahead := p.lexer
	switch next := ahead.next(); strings.ToUpper(p.token.text) {
	case "BYTES":
		return next.kind != word && !next.afterEmpty
	case "NUMBER":
		_, err := scalar.ParseNumber(next.text)
		return err != nil
	}
	return false
}

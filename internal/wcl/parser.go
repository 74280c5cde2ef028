// Package wcl lowers the Whitewater Control Language to typed commands, so that
// the catalog has one path for both. docs/wcl.md gives the grammar.
//
// The package touches no clock, disk or socket.
package wcl

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Parse returns the script's commands in order, or its first fault with line
// and column.
func Parse(script string) ([]api.Command, error) {
	tokens, err := lex(script)
	if err != nil {
		return nil, err
	}
	p := parser{rest: tokens}
	var commands []api.Command
	for ; len(p.rest) > 0; p.rest = p.rest[1:] {
		if p.rest[0].ends {
			continue
		}
		commands = append(commands, p.statement())
		if !p.rest[0].ends {
			p.expected("; or the end of the script")
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	return commands, nil
}

// parser keeps the first fault and then takes nothing more, so the rules in
// statements.go read as the grammar does, without error checks.
type parser struct {
	rest []token
	err  *api.Error
}

// accept takes the next token if it is the keyword.
func (p *parser) accept(keyword string) bool {
	if p.err != nil || p.rest[0].ends || !strings.EqualFold(p.rest[0].text, keyword) {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

// expect takes the keywords, in order.
func (p *parser) expect(keywords ...string) {
	for _, keyword := range keywords {
		p.choose(keyword)
	}
}

// choose takes one of the keywords and returns it.
func (p *parser) choose(keywords ...string) string {
	for _, keyword := range keywords {
		if p.accept(keyword) {
			return keyword
		}
	}
	p.expected(strings.Join(keywords, " or "))
	return ""
}

// name takes any word. The catalog judges whether it is a valid name.
func (p *parser) name(kind string) string {
	if p.err != nil || p.rest[0].ends {
		p.expected("the name of a " + kind)
		return ""
	}
	name := p.rest[0].text
	p.rest = p.rest[1:]
	return name
}

func (p *parser) number() uint64 {
	value, err := strconv.ParseUint(p.rest[0].text, 10, 64)
	if p.err != nil || err != nil {
		p.expected("a whole number")
		return 0
	}
	p.rest = p.rest[1:]
	return value
}

func (p *parser) expected(what string) {
	found := p.rest[0]
	switch {
	case p.err != nil:
	case found.ends:
		p.err = syntaxError(found, "expected "+what+", but the statement ends")
	case slices.Contains(unsupported, strings.ToUpper(found.text)):
		p.err = api.Errorf(api.NotSupported, "line %d, column %d: %s is not supported", found.line, found.column, strings.ToUpper(found.text)).
			WithRemedy("this server accepts %s here", what)
	default:
		p.err = syntaxError(found, fmt.Sprintf("expected %s, but found %.40q", what, found.text))
	}
}

func syntaxError(at token, fault string) *api.Error {
	return api.Errorf(api.SyntaxError, "WCL syntax error: line %d, column %d: %s", at.line, at.column, fault)
}

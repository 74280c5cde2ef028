// Package wcl lowers the Whitewater Control Language to typed commands, so that
// the catalog has one path for both. docs/wcl.md gives the grammar.
//
// The package touches no clock, disk or socket.
package wcl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Parse returns the script's commands in order, or its first fault with line
// and column. Whether names and values are valid is for the commands to say.
func Parse(script string) ([]api.Command, error) {
	p := newParser(script)
	commands := p.script()
	if p.err != nil {
		return nil, p.err
	}
	return commands, nil
}

// parser keeps the first fault and then takes nothing more, so statements read
// as the grammar does, without error checks.
type parser struct {
	lexer lexer
	token token
	// wanted is all that has been tried in vain at this token. It makes both the
	// text of a fault and the shell's completions.
	wanted []expectation
	// syntax is that of the statement being read.
	syntax string
	err    *api.Error
}

// expectation is a keyword, or else a description of a value.
type expectation struct {
	text    string
	keyword bool
	// names lists the values, if they are names that the catalog has.
	names api.Listing
}

func newParser(script string) *parser {
	p := &parser{lexer: newLexer(script)}
	p.advance()
	return p
}

func (p *parser) script() (commands []api.Command) {
	for p.err == nil && p.token.kind != endOfScript {
		if p.token.kind == semicolon {
			p.advance()
			continue
		}
		if len(commands) == api.MaxStatements {
			const cause = "line %d: the script has more than %d statements"
			p.err = api.Errorf(api.InvalidRequest, cause, p.token.line, api.MaxStatements).
				WithRemedy("send it in parts")
			break
		}
		commands = append(commands, p.statement())
		if !p.token.ends() {
			p.want(expectation{text: "the end of the statement"})
			p.fail()
		}
	}
	return commands
}

func (p *parser) advance() {
	p.token = p.lexer.next()
	p.wanted = nil
	p.err = p.lexer.err
}

func (p *parser) want(e expectation) {
	if p.err == nil && !slices.Contains(p.wanted, e) {
		p.wanted = append(p.wanted, e)
	}
}

// accept takes the next token if it is the keyword or the mark.
func (p *parser) accept(keyword string) bool {
	isWord := !isMark(rune(keyword[0]))
	if p.err != nil || isWord != (p.token.kind == word) || !strings.EqualFold(p.token.text, keyword) {
		p.want(expectation{text: keyword, keyword: true})
		return false
	}
	p.advance()
	return true
}

// acceptPhrase takes keywords of which the first could also be a name, such as
// IF NOT EXISTS. The second decides which it is.
func (p *parser) acceptPhrase(keywords ...string) bool {
	ahead := p.lexer
	second := ahead.next()
	if strings.EqualFold(p.token.text, keywords[0]) && !strings.EqualFold(second.text, keywords[1]) {
		return false
	}
	if !p.accept(keywords[0]) {
		return false
	}
	p.expect(keywords[1:]...)
	return true
}

// expect takes the keywords, in order.
func (p *parser) expect(keywords ...string) {
	for _, keyword := range keywords {
		p.choose(keyword)
	}
}

// option takes one of the keywords and returns it, or returns nothing.
func (p *parser) option(keywords ...string) string {
	if at := slices.IndexFunc(keywords, p.accept); at >= 0 {
		return keywords[at]
	}
	return ""
}

// choose takes one of the keywords and returns it.
func (p *parser) choose(keywords ...string) string {
	chosen := p.option(keywords...)
	if chosen == "" {
		p.fail()
	}
	return chosen
}

// fail reports that the token is nothing that was wanted.
func (p *parser) fail() {
	if p.err != nil {
		return
	}
	found := fmt.Sprintf("found %.40q", p.token.text)
	if p.token.ends() {
		found = "the statement ends"
	}
	p.err = syntaxError(p.token, fmt.Sprintf("expected %s, but %s", p.alternatives(), found))
	if p.syntax != "" {
		// SDKs swallow a refusal that says "exists".
		withoutExists := strings.NewReplacer("[IF NOT EXISTS] ", "", "[IF EXISTS] ", "")
		p.err = p.err.WithRemedy("write it as %s", withoutExists.Replace(p.syntax))
	} else if keyword := strings.ToUpper(p.token.text); slices.Contains(unsupported, keyword) {
		const cause = "line %d, column %d: %s is not supported"
		p.err = api.Errorf(api.NotSupported, cause, p.token.line, p.token.column, keyword).
			WithRemedy("this server accepts %s here", p.alternatives())
	}
}

func (p *parser) alternatives() string {
	var texts []string
	for _, e := range p.wanted {
		if isMark(rune(e.text[0])) {
			e.text = `"` + e.text + `"`
		}
		texts = append(texts, e.text)
	}
	last := len(texts) - 1
	if last < 1 {
		return strings.Join(texts, "")
	}
	return strings.Join(texts[:last], ", ") + " or " + texts[last]
}

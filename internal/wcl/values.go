package wcl

import (
	"strconv"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// value takes a word that parse accepts.
func value[Value any](p *parser, e expectation, parse func(string) (Value, error)) (v Value) {
	if p.err == nil && p.token.kind == word {
		if parsed, err := parse(p.token.text); err == nil {
			p.advance()
			return parsed
		}
	}
	p.want(e)
	p.fail()
	return v
}

func verbatim(text string) (string, error) { return text, nil }

// word takes any word, described as what.
func (p *parser) word(what string) string { return value(p, expectation{text: what}, verbatim) }

// name takes the name of something that the catalog should have.
func (p *parser) name(k kind) string {
	return value(p, expectation{text: "the name of " + k.noun, names: k.listing}, verbatim)
}

// newName takes a name for something that is being made.
func (p *parser) newName(k kind) string { return p.word("the name of " + k.noun) }

// text takes free text, which may be empty.
func (p *parser) text(what string) string {
	if p.token.afterEmpty {
		p.token.afterEmpty = false
		p.wanted = nil
		return ""
	}
	return p.word(what)
}

func (p *parser) number() uint64 {
	return value(p, expectation{text: "a whole number"}, func(text string) (uint64, error) {
		return strconv.ParseUint(text, 10, 64)
	})
}

func (p *parser) positive() uint64 {
	return value(p, expectation{text: "a whole number above zero"}, func(text string) (uint64, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		if n == 0 {
			return 0, strconv.ErrRange
		}
		return n, err
	})
}

// list takes one item or more, with commas between them.
func list[Item any](p *parser, item func() Item) []Item {
	items := []Item{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func (p *parser) ifNotExists() bool { return p.acceptPhrase("IF", "NOT", "EXISTS") }

func (p *parser) properties() api.Properties {
	properties := api.Properties{}
	for more := true; more; more = p.accept(",") {
		name := p.word("the name of a property")
		p.expect("=")
		properties[name] = p.text("its value")
	}
	return properties
}

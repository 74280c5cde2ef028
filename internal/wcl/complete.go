package wcl

import (
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Completion is what may come next in a script that is being typed.
type Completion struct {
	// Partial is the unfinished word at the end, which a choice replaces.
	Partial string
	// Keywords are those that fit and begin with Partial, in capitals and in order.
	Keywords []string
	// Names, if set, says that a name from this listing fits.
	Names api.Listing
}

// Complete looks at the text before the caret. It offers nothing inside a quote
// or a comment, or after a fault in the same statement.
func Complete(prefix string) (c Completion) {
	// A stand-in letter joins the unfinished word, or else is that word.
	l := newLexer(prefix + "x")
	statementStart := 0
	last := token{kind: endOfScript}
	for t := l.next(); t.kind != endOfScript; t = l.next() {
		last = t
		if t.kind == semicolon {
			statementStart = l.offset
		}
		if l.rest() == "" {
			break
		}
		last.kind = endOfScript
	}
	if l.err != nil || last.kind != word {
		return c
	}
	c.Partial = prefix[last.offset:]
	p := newParser(prefix[statementStart:last.offset])
	p.statement()
	if p.token.kind != endOfScript {
		return c
	}
	for _, e := range p.wanted {
		if e.names != "" {
			c.Names = e.names
		}
		if e.keyword && !isMark(rune(e.text[0])) && strings.HasPrefix(e.text, strings.ToUpper(c.Partial)) {
			c.Keywords = append(c.Keywords, e.text)
		}
	}
	slices.Sort(c.Keywords)
	return c
}

// Unfinished reports whether text stops inside a statement, a quote or a comment,
// so that a shell should ask for another line.
func Unfinished(text string) bool {
	l := newLexer(text)
	open := false
	for t := l.next(); t.kind != endOfScript; t = l.next() {
		open = t.kind != semicolon
	}
	return open || l.err != nil
}

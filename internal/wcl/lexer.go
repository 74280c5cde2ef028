package wcl

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whitewater-go/whitewater/pkg/api"
)

type tokenKind int

const (
	word tokenKind = iota
	// mark is an unquoted comma or equals sign.
	mark
	semicolon
	endOfScript
)

type token struct {
	kind tokenKind
	text string
	// afterEmpty says that a lone '' came before. The protocol makes no token of
	// that, so it counts only where free text is expected.
	afterEmpty bool
	// offset is in bytes, and column in characters.
	offset, line, column int
}

func (t token) ends() bool { return t.kind >= semicolon }

// lexer cuts a script into tokens, one at a time.
type lexer struct {
	script               string
	offset, line, column int
	// pathFollows says that the last token was JSON.
	pathFollows bool
	// err is set by a quote or a comment that is never closed.
	err *api.Error
}

func newLexer(script string) lexer { return lexer{script: script, line: 1, column: 1} }

func (l *lexer) rest() string { return l.script[l.offset:] }

func (l *lexer) here() token { return token{offset: l.offset, line: l.line, column: l.column} }

func (l *lexer) peek() rune {
	r, _ := utf8.DecodeRuneInString(l.rest())
	return r
}

func (l *lexer) take() rune {
	r, size := utf8.DecodeRuneInString(l.rest())
	l.offset += size
	switch {
	case r == '\n' || r == '\r' && l.peek() != '\n':
		l.line++
		l.column = 1
	case r != byteOrderMark:
		l.column++
	}
	return r
}

// byteOrderMark counts as space anywhere, since scripts get concatenated.
const byteOrderMark = '\uFEFF'

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark }

func isMark(r rune) bool { return r == ';' || r == ',' || r == '=' }

func (l *lexer) next() token {
	for afterEmpty := false; ; afterEmpty = true {
		l.skipBlanks()
		t := l.here()
		switch {
		case l.rest() == "":
			t.kind = endOfScript
		case l.peek() == ';':
			t.kind = semicolon
			t.text = string(l.take())
		case isMark(l.peek()):
			t.kind = mark
			t.text = string(l.take())
		default:
			t.text = l.word()
		}
		t.afterEmpty = afterEmpty
		l.pathFollows = strings.EqualFold(t.text, "JSON")
		if t.kind != word || t.text != "" {
			return t
		}
	}
}

// skipBlanks passes space and comments. A comment begins only where a token could.
func (l *lexer) skipBlanks() {
	for start := l.here(); l.rest() != ""; start = l.here() {
		switch {
		case isSpace(l.peek()):
			l.take()
		case strings.HasPrefix(l.rest(), "--"):
			for l.rest() != "" && l.line == start.line {
				l.take()
			}
		case strings.HasPrefix(l.rest(), "/*"):
			_, after, closed := strings.Cut(l.rest()[len("/*"):], "*/")
			for len(l.rest()) > len(after) {
				l.take()
			}
			if !closed {
				l.err = syntaxError(start, "a comment is never closed").WithRemedy("end it with */")
			}
		default:
			return
		}
	}
}

// word reads bare and quoted text up to the next unquoted space or mark.
func (l *lexer) word() string {
	var text strings.Builder
	start := l.here()
	quoted := false
	for l.rest() != "" && (quoted || !isSpace(l.peek()) && !isMark(l.peek())) {
		if l.pathFollows && !quoted && l.quotedName(&text) {
			continue
		}
		switch r := l.take(); {
		case r == '\r' && l.peek() == '\n':
			// Text of several lines is the same whichever system saved it.
		case r != '\'':
			text.WriteRune(r)
		case quoted && l.peek() == '\'':
			text.WriteRune(l.take())
		default:
			quoted = !quoted
		}
	}
	if quoted {
		l.err = syntaxError(start, "a quote is never closed").
			WithRemedy("end the text with ', and write a quote inside it as ''")
	}
	return text.String()
}

// quotedNamePattern matches "unit price", or JSONPath's ['unit price'].
var quotedNamePattern = regexp.MustCompile(`^(?:"(?:[^"\\\r\n]|\\.)*"|\['([^'\r\n]*)'\])`)

// quotedName adds a member's name in quotes to a path, if one begins here. It may hold spaces and marks.
func (l *lexer) quotedName(path *strings.Builder) bool {
	const longest = 1024 // no path has room for more
	found := quotedNamePattern.FindStringSubmatch(l.rest()[:min(len(l.rest()), longest)])
	sofar := path.String()
	switch {
	case found == nil:
		return false
	case found[0][0] == '[':
		path.WriteString("[" + strconv.Quote(found[1]) + "]")
	case sofar == "" || strings.HasSuffix(sofar, ".") || strings.HasSuffix(sofar, "["):
		path.WriteString(found[0])
	default:
		return false
	}
	for end := l.offset + len(found[0]); l.offset < end; {
		l.take()
	}
	return true
}

func syntaxError(at token, fault string) *api.Error {
	return api.Errorf(api.SyntaxError, "WCL syntax error: line %d, column %d: %s", at.line, at.column, fault)
}

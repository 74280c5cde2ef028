package wcl

import (
	"strings"
	"unicode"
)

// token is a word, or the end of a statement.
type token struct {
	text string
	// ends marks an unquoted semicolon, or the end of the script.
	ends         bool
	line, column int
}

// lex cuts a script into tokens, of which the last always ends a statement.
func lex(script string) ([]token, error) {
	l := lexer{rest: []rune(strings.TrimPrefix(script, "\uFEFF")), line: 1, column: 1}
	var tokens []token
	for {
		for len(l.rest) > 0 && unicode.IsSpace(l.rest[0]) {
			l.take()
		}
		t := token{line: l.line, column: l.column}
		if len(l.rest) == 0 {
			t.ends = true
			return append(tokens, t), nil
		}
		if isMark(l.rest[0]) {
			t.text = string(l.take())
			t.ends = t.text == ";"
		} else if err := l.word(&t); err != nil {
			return nil, err
		}
		if t.text != "" {
			tokens = append(tokens, t)
		}
	}
}

type lexer struct {
	rest         []rune
	line, column int
}

func isMark(r rune) bool { return r == ';' || r == ',' || r == '=' }

func (l *lexer) take() rune {
	r := l.rest[0]
	l.rest = l.rest[1:]
	if l.column++; r == '\n' {
		l.line, l.column = l.line+1, 1
	}
	return r
}

// word reads bare and quoted text up to the next unquoted space or mark.
func (l *lexer) word(t *token) error {
	var text strings.Builder
	quoted := false
	for len(l.rest) > 0 && (quoted || !unicode.IsSpace(l.rest[0]) && !isMark(l.rest[0])) {
		switch r := l.take(); {
		case r != '\'':
			text.WriteRune(r)
		case quoted && len(l.rest) > 0 && l.rest[0] == '\'':
			text.WriteRune(l.take())
		default:
			quoted = !quoted
		}
	}
	if quoted {
		return syntaxError(*t, "a quote is never closed").WithRemedy("end the text with ', and write a quote inside it as ''")
	}
	t.text = text.String()
	return nil
}

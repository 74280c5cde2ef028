package wcl

import (
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/value/units"
)

// duration takes one above zero, as one word.
func (p *parser) duration() time.Duration {
	return quantity(p, "a duration such as 500ms, 30s, 1h30m or 7d", units.ParsePositiveDuration)
}

// millis takes a duration, which it rounds up, or a plain number of milliseconds.
func (p *parser) millis() int64 {
	if p.token.kind == word && strings.Trim(p.token.text, "0123456789") == "" {
		return p.count()
	}
	return (p.duration() - 1).Milliseconds() + 1
}

// size takes a number of bytes above zero.
func (p *parser) size() uint64 {
	return quantity(p, "a size such as 4096, 500MB or 10GiB", units.ParseSize)
}

func (p *parser) timestamp() int64 {
	return int64(quantity(p, "a time such as 2026-01-31T08:00:00Z, or in nanoseconds since 1970", units.ParseNanos))
}

// quantity is value for a word that is plainly meant as one, so that parse can best say what is wrong with it.
func quantity[Value any](p *parser, what string, parse func(string) (Value, error)) Value {
	if p.err == nil && p.token.kind == word && p.token.text[0] >= '0' && p.token.text[0] <= '9' {
		if _, err := parse(p.token.text); err != nil {
			p.err = syntaxError(p.token, err.Error())
		}
	}
	return value(p, expectation{text: what}, parse)
}

package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf16"
)

// errUnsupported is in the error for a pattern that may well be valid.
var errUnsupported = errors.New("is not supported")

// parsedPattern is a pattern in the dialect of Go's regexp.
type parsedPattern struct {
	text string
	tree *syntax.Regexp
	// lookarounds, if there are any, are all of the tree's capturing groups.
	lookarounds int
}

// parsePattern reads ECMA-262 with the flag u, as JSON Schema asks. A pattern that only Go's dialect can mean,
// such as one with (?i), is read in that.
func parsePattern(text string) (parsedPattern, error) {
	t := translator{rest: text}
	for t.rest != "" {
		t.term()
	}
	if t.goOnly || t.maybeGo {
		if tree, err := syntax.Parse(text, syntax.Perl); err == nil || t.goOnly {
			return parsedPattern{text: text, tree: tree}, err
		}
	}
	if t.unsupported != "" {
		return parsedPattern{}, fmt.Errorf("%s %w", t.unsupported, errUnsupported)
	}
	tree, err := syntax.Parse(t.out.String(), syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		switch {
		case fault.Code == syntax.ErrInvalidRepeatSize && !countsDown(fault.Expr):
			err = fmt.Errorf("a repeat of more than 1000 %w", errUnsupported)
		case fault.Code == syntax.ErrInvalidCharRange && strings.HasPrefix(strings.ToLower(fault.Expr), `\p`):
			err = fmt.Errorf("the property %.40s %w", fault.Expr, errUnsupported)
		default:
			err = errors.New(fault.Code.String()) // its text would be the translation's
		}
	}
	return parsedPattern{t.out.String(), tree, t.lookarounds}, err
}

func countsDown(repeat string) bool {
	var least, most int
	_, err := fmt.Sscanf(repeat, "{%d,%d}", &least, &most)
	return err == nil && least > most
}

// The insides of classes.
const (
	lineEnds = `\n\r\x{2028}\x{2029}`
	anything = `\x00-\x{10ffff}`
	space    = `\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`
	notSpace = `\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

// translator rewrites what the two dialects spell or mean differently, and passes the rest on, faults included.
type translator struct {
	rest    string
	out     strings.Builder
	inClass bool

	lookarounds int
	unsupported string
	// goOnly says that the pattern is not ECMA-262. maybeGo says that it is more likely Go's, if it can be.
	goOnly, maybeGo bool
	// afterAnything says that a [^] has come, which in Go opens a class that a later ] closes.
	afterAnything bool
}

func (t *translator) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

// match takes what an anchored expression matches, and gives its groups.
func (t *translator) match(re *regexp.Regexp) []string {
	groups := re.FindStringSubmatch(t.rest)
	if groups != nil {
		t.rest = t.rest[len(groups[0]):]
	}
	return groups
}

func (t *translator) term() {
	switch {
	case t.take(`\`):
		t.escape()
	case t.inClass:
		t.goOnly = t.goOnly || t.rest[0] == '[' && posixClass.MatchString(t.rest)
		t.inClass = t.rest[0] != ']'
		t.pass()
	case t.take("."):
		t.out.WriteString("[^" + lineEnds + "]")
	case t.take("[]"):
		t.maybeGo = true
		t.out.WriteString("[^" + anything + "]")
	case t.take("[^]"):
		t.afterAnything = true
		t.out.WriteString("[" + anything + "]")
	case t.take("("):
		t.group()
	default:
		t.maybeGo = t.maybeGo || t.afterAnything && t.rest[0] == ']'
		t.inClass = t.rest[0] == '['
		t.pass()
	}
}

func (t *translator) pass() {
	t.out.WriteByte(t.rest[0])
	t.rest = t.rest[1:]
}

var (
	posixClass = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
	groupName  = regexp.MustCompile(`^\?P?<[\pL\pN_$]+>`)
	codePoint  = regexp.MustCompile(`^u(?:([[:xdigit:]]{4})|\{([[:xdigit:]]+)\})`)
	surrogates = regexp.MustCompile(`^u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})`)
	control    = regexp.MustCompile(`^c([a-zA-Z])`)
	property   = regexp.MustCompile(`^([pP])\{(?:General_Category|gc|Script|sc)=`)
)

func (t *translator) group() {
	for opening, name := range lookaroundNames {
		if t.take(opening) {
			t.lookarounds++
			t.out.WriteString("(?P<" + name + ">")
			return
		}
	}
	if !t.take("?:") && t.match(groupName) == nil && strings.HasPrefix(t.rest, "?") {
		t.goOnly = true
	}
	t.out.WriteString("(?:")
}

// escape translates what follows a backslash.
func (t *translator) escape() {
	if pair := t.match(surrogates); pair != nil {
		high, _ := strconv.ParseUint(pair[1], 16, 16) // each is four hex digits
		low, _ := strconv.ParseUint(pair[2], 16, 16)
		fmt.Fprintf(&t.out, `\x{%x}`, utf16.DecodeRune(rune(high), rune(low)))
		return
	}
	if digits := t.match(codePoint); digits != nil {
		t.out.WriteString(`\x{` + digits[1] + digits[2] + `}`)
		return
	}
	if letter := t.match(control); letter != nil {
		fmt.Fprintf(&t.out, `\x%02x`, letter[1][0]%32)
		return
	}
	if letter := t.match(property); letter != nil {
		t.out.WriteString(`\` + letter[1] + `{`)
		return
	}
	switch {
	case t.take("s"):
		t.class(space)
	case t.take("S"):
		t.class(notSpace)
	case t.inClass && t.take("b"):
		t.out.WriteString(`\x08`)
	case t.rest == "" || t.rest[0] == 'Q':
		t.goOnly = true
	case t.rest[0] >= '1' && t.rest[0] <= '9' || strings.HasPrefix(t.rest, "k<"):
		// No way is known to match one in time that grows only with the text. In Go, \12 is octal.
		t.unsupported, t.maybeGo = "a backreference", true
	default:
		t.out.WriteByte('\\')
		t.pass()
	}
}

func (t *translator) class(inside string) {
	if !t.inClass {
		inside = "[" + inside + "]"
	} else if t.take("-") {
		inside += `\-`
	}
	t.out.WriteString(inside)
}

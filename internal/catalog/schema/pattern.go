package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// pattern is a regular expression. Matching takes up to width steps for each byte of a text.
type pattern struct {
	matcher
	// text is as the schema has it.
	text  string
	width int
}

type matcher interface{ MatchString(text string) bool }

func (p *pattern) String() string { return p.text }

// patternSet compiles those of one definition, until they come to more than maxSize.
type patternSet struct {
	size, maxSize int
	byText        map[string]*pattern
	// unsupported is kept here, since the library would report it as a fault of the schema.
	unsupported error
}

func (s *patternSet) compile(text string) (jsonschema.Regexp, error) {
	if known := s.byText[text]; known != nil {
		return known, nil
	}
	if s.size += parsingSize(text); s.size > s.maxSize {
		return nil, errTooComplex
	}
	parsed, err := parsePattern(text)
	if err == nil && parsed.lookarounds > maxLookarounds {
		err = fmt.Errorf("having more than %d lookarounds %w", maxLookarounds, errUnsupported)
	}
	if errors.Is(err, errUnsupported) {
		s.unsupported = fmt.Errorf("in the pattern %.80q, %w", text, err)
	}
	if err != nil {
		return nil, err
	}
	size := programSize(parsed.tree)
	if s.size += size; s.size > s.maxSize {
		return nil, errTooComplex
	}
	p := &pattern{text: text, width: programWidth(parsed.tree)}
	if parsed.lookarounds > 0 {
		const passWidth = 16
		p.matcher, p.width = newLookingPattern(parsed.tree), size+passWidth*(1+parsed.lookarounds)
	} else if p.matcher, err = regexp.Compile(parsed.text); err != nil {
		return nil, err
	}
	if s.byText == nil {
		s.byText = map[string]*pattern{}
	}
	s.byText[text] = p
	return p, nil
}

// caseFlag finds where a pattern may turn to ignoring case, and wideRange a range that may end beyond ASCII.
var (
	caseFlag  = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	wideRange = regexp.MustCompile(`-(\\x\{|[^\x00-\x7f])`)
)

// parsingSize is the text's length, and more for what the parser writes out: Unicode's classes, and the
// other case of each letter of a range.
func parsingSize(text string) int {
	size := len(text) + 100*(strings.Count(text, `\p`)+strings.Count(text, `\P`))
	if caseFlag.MatchString(text) {
		size += 2000 * len(wideRange.FindAllStringIndex(text, -1))
	}
	return size
}

// programSize is about the number of instructions, with every repeat written out.
func programSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// programWidth is about the most instructions that can be in play at once. After a leading ^, the text is at one
// place in the pattern until the first part of varying length has ended.
func programWidth(re *syntax.Regexp) int {
	if re.Op != syntax.OpConcat || re.Sub[0].Op != syntax.OpBeginText {
		return programSize(re)
	}
	width, atOnePlace := 4, true
	for _, part := range re.Sub[1:] {
		switch {
		case atOnePlace && hasOneLength(part):
		case atOnePlace && part.Op == syntax.OpRepeat && hasOneLength(part.Sub[0]):
			atOnePlace = part.Min == part.Max
		default:
			atOnePlace = false
			width += programSize(part)
		}
	}
	return width
}

func hasOneLength(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral || re.Op == syntax.OpCharClass || re.Op == syntax.OpAnyCharNotNL
}

package schema

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// pattern is a regular expression. Matching takes up to size steps for each byte of a text.
type pattern struct {
	*regexp.Regexp
	size int
}

// patternSet compiles those of one definition, until they come to more than maxSize.
type patternSet struct {
	size, maxSize int
	byText        map[string]*pattern
}

func (s *patternSet) compile(text string) (jsonschema.Regexp, error) {
	if known := s.byText[text]; known != nil {
		return known, nil
	}
	if s.size += parsingSize(text); s.size > s.maxSize {
		return nil, errTooComplex
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &pattern{size: programSize(parsed)}
	if s.size += p.size; s.size > s.maxSize {
		return nil, errTooComplex
	}
	if p.Regexp, err = regexp.Compile(text); err != nil {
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

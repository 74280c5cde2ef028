package schema

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// limits bound a definition, since the library's time grows with the square or the cube of each.
type limits struct {
	depth int
	// schemas counts all that could be one: objects, arrays, true and false.
	schemas int
	// enumerated counts the objects and arrays within enums.
	enumerated int
	// pathBytes is the sum, over all values, of the length of the path to each.
	pathBytes int
	// patternSize is the sum of the patterns' sizes.
	patternSize int
}

var (
	// newDefinitions are what SET SCHEMA takes.
	newDefinitions = limits{depth: 64, schemas: 5000, enumerated: 500, pathBytes: 4 << 20, patternSize: 100_000}
	// storedDefinitions may be older than any limit.
	storedDefinitions = limits{math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt}
)

var errTooComplex = errors.New("the definition is too complex")

// compiled is a JSON Schema that is ready to check records.
type compiled struct {
	root        *jsonschema.Schema
	patternSize int
	// breadth is the steps that its size adds for each byte of a record.
	breadth int
	indexes *indexes
}

func compile(definition string, within limits) (compiled, error) {
	const location = "whitewater:///schema"
	patterns := patternSet{maxSize: within.patternSize}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads local files
	compiler.UseRegexpEngine(patterns.compile)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(definition))
	var used limits
	if err == nil {
		used.measure(document, 0, 0, false)
		err = cmp.Or(checkNumbers([]byte(definition)), within.check(used), compiler.AddResource(location, document))
	}
	var root *jsonschema.Schema
	if err == nil {
		root, err = compiler.Compile(location)
	}
	if patterns.size > patterns.maxSize {
		err = fmt.Errorf("%w: its patterns are too long, with their repeats written out", errTooComplex)
	}
	switch {
	case errors.Is(err, errTooComplex):
		return compiled{}, api.Disallow("%v", err).
			WithRemedy("move what is nested or repeated to $defs, and bound lengths with maxLength")
	case err != nil && patterns.unsupported != nil:
		return compiled{}, api.Errorf(api.NotSupported, "%v", patterns.unsupported).
			WithRemedy("write the pattern without that, and bound lengths with maxLength")
	case err != nil:
		return compiled{}, api.Disallow("the definition is not a JSON Schema: %.300s", oneLine(err)).
			WithRemedy("correct it, and keep what it refers to inside it, under $defs")
	}
	return compiled{root, patterns.size, used.schemas + patternSteps*len(patterns.byText), &indexes{}}, nil
}

func (l limits) check(used limits) error {
	switch {
	case used.depth > l.depth:
		return fmt.Errorf("%w: it is nested more than %d deep", errTooComplex, l.depth)
	case used.schemas > l.schemas:
		return fmt.Errorf("%w: it has more than %d objects, arrays and booleans", errTooComplex, l.schemas)
	case used.enumerated > l.enumerated:
		return fmt.Errorf("%w: its enums hold more than %d objects and arrays", errTooComplex, l.enumerated)
	case used.pathBytes > l.pathBytes:
		return fmt.Errorf("%w: too much of it lies under long names", errTooComplex)
	}
	return nil
}

// measure adds a value, and all within it.
func (l *limits) measure(value any, depth, pathBytes int, inEnum bool) {
	l.pathBytes += pathBytes
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			_, isList := child.([]any)
			l.measure(child, depth+1, pathBytes+1+len(name), inEnum || name == "enum" && isList)
		}
	case []any:
		for _, child := range v {
			l.measure(child, depth+1, pathBytes+2, inEnum)
			if inEnum && isContainer(child) {
				l.enumerated++
			}
		}
	case bool:
	default:
		return
	}
	l.depth = max(l.depth, depth+1)
	l.schemas++
}

func isContainer(value any) bool {
	kind := typeOf(value)
	return kind == "object" || kind == "array"
}

// checkNumbers bounds those of valid JSON. Each is worked out in full to be compared, which for
// the nine bytes of 1e999999 takes tens of milliseconds.
func checkNumbers(text []byte) error {
	const maxDigits, maxExponentDigits = 1000, 3
	for tokens := fastjson.NewTokenizer(text); tokens.Next(); {
		if tokens.Kind().Class() != fastjson.Num {
			continue
		}
		e := bytes.IndexAny(tokens.Value, "eE")
		hugeExponent := e >= 0 && len(bytes.TrimLeft(tokens.Value[e+1:], "+-0")) > maxExponentDigits
		if len(tokens.Value) > maxDigits || hugeExponent {
			return fmt.Errorf("the number %.20s is too large or too fine to compare", tokens.Value)
		}
	}
	return nil
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

package schema

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// The library compiles a definition, but does not judge records. Its own Validate builds every violation and has no
// bound on its work, which references can make exponential. This one gives the same verdicts, as a test holds it to.

// Work is counted in steps, of very roughly ten nanoseconds.
const (
	// A document has recordSteps, and byteSteps for each byte, up to maxSteps. It shares none with the rest of its
	// batch, so its verdict is the same in any.
	recordSteps = 1 << 17
	byteSteps   = 512
	maxSteps    = 1 << 30
	// A large schema adds to byteSteps: one for each subschema and patternSteps for each pattern, up to maxBreadth.
	patternSteps = 8
	maxBreadth   = 4096

	schemaSteps = 8
	entrySteps  = 4

	// maxScopes bounds the schemas that are being applied one within another, and so the stack.
	maxScopes = 10_000
)

var errTooCostly = errors.New("checking it takes too much work; simplify the schema, or make the record smaller")

// evaluator applies a schema to one document. It stops at the first violation, or when its steps run out.
type evaluator struct {
	// steps are those left. Once they are negative, verdicts mean nothing.
	steps   int
	scopes  []scope
	indexes *indexes
}

// scope is a schema that is being applied, to a value at some depth of the document.
type scope struct {
	schema *jsonschema.Schema
	depth  int
}

// newEvaluator makes one for a document of so many bytes.
func newEvaluator(schema compiled, bytes int) *evaluator {
	perByte := byteSteps + min(schema.breadth, maxBreadth)
	return &evaluator{steps: recordSteps + perByte*min(bytes, maxSteps/perByte), indexes: schema.indexes}
}

func (e *evaluator) document(s *jsonschema.Schema, value any) error {
	failure := e.apply(s, value, 0, nil)
	switch {
	case e.steps < 0:
		return errTooCostly
	case failure != nil:
		return errors.New(failure.String())
	}
	return nil
}

// spend reports whether there were so many steps left.
func (e *evaluator) spend(steps int) bool {
	e.steps = max(e.steps-steps, -1)
	return e.steps >= 0
}

// outOfSteps only unwinds the evaluation.
func outOfSteps() *violation { return violated(&kind.FalseSchema{}) }

// apply judges a value. If it conforms, what the schema has evaluated of it is added to seen, if that is set.
func (e *evaluator) apply(s *jsonschema.Schema, value any, depth int, seen *evaluated) *violation {
	if len(e.scopes) == maxScopes {
		e.steps = -1
	}
	switch {
	case !e.spend(schemaSteps):
		return outOfSteps()
	case s.Bool != nil && *s.Bool:
		return nil
	case s.Bool != nil:
		return violated(&kind.FalseSchema{})
	case e.isBeingApplied(s, depth):
		return violated(&kind.RefCycle{URL: s.Location, KeywordLocation1: "$ref", KeywordLocation2: "$ref"})
	}
	var own *evaluated
	if seen != nil || s.UnevaluatedProperties != nil || s.UnevaluatedItems != nil {
		own = &evaluated{}
	}
	e.scopes = append(e.scopes, scope{s, depth})
	failure := e.keywords(s, value, depth, own)
	e.scopes = e.scopes[:len(e.scopes)-1]
	if failure == nil && seen != nil {
		e.spend(entrySteps * seen.merge(own))
	}
	return failure
}

func (e *evaluator) isBeingApplied(s *jsonschema.Schema, depth int) bool {
	for _, outer := range slices.Backward(e.scopes) {
		if outer.depth != depth || !e.spend(1) {
			break
		}
		if outer.schema == s {
			return true
		}
	}
	return false
}

func (e *evaluator) keywords(s *jsonschema.Schema, value any, depth int, seen *evaluated) *violation {
	failure := e.anyValue(s, value)
	if failure != nil {
		return failure
	}
	if isOnlyRef(s) {
		return e.apply(s.Ref, value, depth, seen)
	}
	switch v := value.(type) {
	case map[string]any:
		failure = e.object(s, v, depth, seen)
	case []any:
		failure = e.array(s, v, depth, seen)
	case string:
		failure = e.text(s, v)
	case json.Number:
		failure = e.number(s, v)
	}
	if failure == nil {
		failure = e.all(s, value, depth, seen)
	}
	if failure == nil {
		failure = e.alternatives(s, value, depth, seen)
	}
	if failure == nil && seen != nil {
		failure = e.unevaluated(s, value, depth, seen)
	}
	return failure
}

// isOnlyRef reports whether the schema has a $ref, in a draft that ignores what stands beside one.
func isOnlyRef(s *jsonschema.Schema) bool { return s.Ref != nil && s.DraftVersion < 2019 }

// all applies the other schemas that the value itself must meet.
func (e *evaluator) all(s *jsonschema.Schema, value any, depth int, seen *evaluated) *violation {
	branch := s.Else
	if s.If != nil && e.apply(s.If, value, depth, seen) == nil {
		branch = s.Then
	}
	for _, group := range [][]*jsonschema.Schema{{s.Ref, e.recursiveTarget(s), e.dynamicTarget(s), branch}, s.AllOf} {
		for _, other := range group {
			if other == nil {
				continue
			}
			if failure := e.apply(other, value, depth, seen); failure != nil {
				return failure
			}
		}
	}
	return nil
}

func (e *evaluator) alternatives(s *jsonschema.Schema, value any, depth int, seen *evaluated) *violation {
	if s.Not != nil && e.apply(s.Not, value, depth, nil) == nil {
		return violated(&kind.Not{})
	}
	if len(s.AnyOf) > 0 {
		enough := 1
		if seen != nil {
			enough = len(s.AnyOf) // each that matches has evaluated something
		}
		if matched, nearest := e.matches(s.AnyOf, enough, value, depth, seen); len(matched) == 0 {
			return &violation{kind: &kind.AnyOf{}, nearest: nearest}
		}
	}
	if len(s.OneOf) > 0 {
		switch matched, nearest := e.matches(s.OneOf, 2, value, depth, seen); len(matched) {
		case 0:
			return &violation{kind: &kind.OneOf{}, nearest: nearest}
		case 2:
			return violated(&kind.OneOf{Subschemas: matched})
		}
	}
	return nil
}

// matches finds up to enough of the schemas that the value meets, and the violation that lies deepest in it.
func (e *evaluator) matches(
	schemas []*jsonschema.Schema, enough int, value any, depth int, seen *evaluated,
) (matched []int, nearest *violation) {
	for _, positions := range e.candidates(schemas, value) {
		for _, i := range positions {
			if len(matched) == enough || e.steps < 0 {
				return matched, nearest
			}
			switch failure := e.apply(schemas[i], value, depth, seen); {
			case failure == nil:
				matched = append(matched, i)
			case nearest == nil || len(failure.path) > len(nearest.path):
				nearest = failure
			}
		}
	}
	if matched == nil && nearest == nil { // none has the value's tag, and the first can say where that is
		nearest = e.apply(schemas[0], value, depth, nil)
	}
	return matched, nearest
}

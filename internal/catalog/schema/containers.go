package schema

import (
	"maps"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// evaluated is the parts of an object or an array that are not left to unevaluatedProperties or unevaluatedItems.
// A nil one keeps nothing.
type evaluated struct {
	all bool
	// leading items are evaluated, and so are the parts, by name or by index in decimal.
	leading int
	parts   map[string]bool
}

func (v *evaluated) add(part string) {
	if v == nil || v.all {
		return
	}
	if v.parts == nil {
		v.parts = map[string]bool{}
	}
	v.parts[part] = true
}

// merge returns how many parts it has copied.
func (v *evaluated) merge(other *evaluated) int {
	v.all = v.all || other.all
	v.leading = max(v.leading, other.leading)
	if v.parts == nil {
		v.parts = other.parts
		return 0
	}
	maps.Copy(v.parts, other.parts)
	return len(other.parts)
}

// subschema reads a keyword that the library keeps as a schema or a boolean. It is nil if there is none.
func subschema(keyword any) *jsonschema.Schema {
	if allowed, ok := keyword.(bool); ok {
		return booleanSchemas[allowed]
	}
	s, _ := keyword.(*jsonschema.Schema)
	return s
}

var booleanSchemas = map[bool]*jsonschema.Schema{true: {Bool: new(true)}, false: {Bool: new(false)}}

// lookUpSteps is the cost of finding a name in a map.
func lookUpSteps(name string) int { return entrySteps + len(name)/64 }

func (e *evaluator) object(s *jsonschema.Schema, object map[string]any, depth int, seen *evaluated) *violation {
	switch missing := e.missing(object, s.Required); {
	case s.MinProperties != nil && len(object) < *s.MinProperties:
		return violated(&kind.MinProperties{Got: len(object), Want: *s.MinProperties})
	case s.MaxProperties != nil && len(object) > *s.MaxProperties:
		return violated(&kind.MaxProperties{Got: len(object), Want: *s.MaxProperties})
	case missing != nil:
		return violated(&kind.Required{Missing: missing})
	}
	failure := dependents(e, s.Dependencies, object, depth, seen)
	if failure == nil {
		failure = dependents(e, s.DependentRequired, object, depth, seen)
	}
	if failure == nil {
		failure = dependents(e, s.DependentSchemas, object, depth, seen)
	}
	judgesEach := s.Properties != nil || s.PatternProperties != nil || s.AdditionalProperties != nil
	if failure != nil || !judgesEach && s.PropertyNames == nil {
		return failure
	}
	if seen != nil && s.AdditionalProperties != nil {
		seen.all = true
	}
	for name, value := range object {
		if failure := e.property(s, name, value, depth+1, seen); failure != nil {
			return failure
		}
	}
	return nil
}

// missing gives the first of the names that the object lacks, or nil.
func (e *evaluator) missing(object map[string]any, names []string) []string {
	for i, name := range names {
		if _, there := object[name]; !e.spend(lookUpSteps(name)) || !there {
			return names[i : i+1]
		}
	}
	return nil
}

// dependents applies what the presence of each property asks for: other properties, or a schema.
func dependents[Demand any](
	e *evaluator, demands map[string]Demand, object map[string]any, depth int, seen *evaluated,
) *violation {
	for name, demand := range demands {
		if !e.spend(lookUpSteps(name)) {
			return outOfSteps()
		}
		if _, there := object[name]; !there {
			continue
		}
		switch demand := any(demand).(type) {
		case []string:
			if missing := e.missing(object, demand); missing != nil {
				return violated(&kind.DependentRequired{Prop: name, Missing: missing})
			}
		case *jsonschema.Schema:
			if failure := e.apply(demand, object, depth, seen); failure != nil {
				return failure
			}
		}
	}
	return nil
}

func (e *evaluator) property(s *jsonschema.Schema, name string, value any, depth int, seen *evaluated) *violation {
	if !e.spend(lookUpSteps(name)) {
		return outOfSteps()
	}
	if s.PropertyNames != nil && !e.allowsName(s.PropertyNames, name) {
		return violated(&kind.PropertyNames{Property: name})
	}
	schemas := make([]*jsonschema.Schema, 0, 2)
	if named := s.Properties[name]; named != nil {
		schemas = append(schemas, named)
	}
	for re, patterned := range s.PatternProperties {
		if e.match(re, name) {
			schemas = append(schemas, patterned)
		}
	}
	if len(schemas) == 0 && s.AdditionalProperties != nil {
		if s.AdditionalProperties == false {
			return violated(&kind.AdditionalProperties{Properties: []string{name}})
		}
		schemas = append(schemas, subschema(s.AdditionalProperties))
	}
	for _, schema := range schemas {
		if failure := e.apply(schema, value, depth, nil); failure != nil {
			return failure.within(name)
		}
		seen.add(name)
	}
	return nil
}

// allowsName judges a name as a document of its own.
func (e *evaluator) allowsName(s *jsonschema.Schema, name string) bool {
	outer := e.scopes
	e.scopes = outer[len(outer):]
	failure := e.apply(s, name, 0, nil)
	e.scopes = outer
	return failure == nil
}

func (e *evaluator) array(s *jsonschema.Schema, array []any, depth int, seen *evaluated) *violation {
	switch {
	case s.MinItems != nil && len(array) < *s.MinItems:
		return violated(&kind.MinItems{Got: len(array), Want: *s.MinItems})
	case s.MaxItems != nil && len(array) > *s.MaxItems:
		return violated(&kind.MaxItems{Got: len(array), Want: *s.MaxItems})
	}
	leading, rest := itemSchemas(s)
	for i, item := range array {
		schema := rest
		if i < len(leading) {
			schema = leading[i]
		}
		if schema == nil {
			break
		}
		if failure := e.apply(schema, item, depth+1, nil); failure != nil {
			return failure.within(strconv.Itoa(i))
		}
	}
	if seen != nil {
		seen.merge(&evaluated{all: rest != nil, leading: len(leading)})
	}
	if s.UniqueItems {
		if failure := e.unique(array); failure != nil {
			return failure
		}
	}
	if s.Contains != nil {
		return e.contains(s, array, depth, seen)
	}
	return nil
}

// itemSchemas gives those of an array's first items and that of the rest, whatever the draft calls them.
func itemSchemas(s *jsonschema.Schema) (leading []*jsonschema.Schema, rest *jsonschema.Schema) {
	switch items := s.Items.(type) {
	case *jsonschema.Schema:
		return nil, items
	case []*jsonschema.Schema:
		return items, subschema(s.AdditionalItems)
	}
	return s.PrefixItems, s.Items2020
}

func (e *evaluator) contains(s *jsonschema.Schema, array []any, depth int, seen *evaluated) *violation {
	var matches []int
	for i := 0; i < len(array) && e.steps >= 0; i++ {
		if s.MaxContains != nil && len(matches) > *s.MaxContains {
			break
		}
		if e.apply(s.Contains, array[i], depth+1, nil) != nil {
			continue
		}
		matches = append(matches, i)
		if seen != nil && s.DraftVersion >= 2020 {
			seen.add(strconv.Itoa(i))
		}
	}
	switch {
	case s.MinContains == nil && len(matches) == 0:
		return violated(&kind.Contains{})
	case s.MinContains != nil && len(matches) < *s.MinContains:
		return violated(&kind.MinContains{Got: matches, Want: *s.MinContains})
	case s.MaxContains != nil && len(matches) > *s.MaxContains:
		return violated(&kind.MaxContains{Got: matches, Want: *s.MaxContains})
	}
	return nil
}

func (e *evaluator) unevaluated(s *jsonschema.Schema, value any, depth int, seen *evaluated) *violation {
	judge := func(schema *jsonschema.Schema, part string, value any) *violation {
		if e.spend(lookUpSteps(part)) && seen.parts[part] {
			return nil
		}
		return e.apply(schema, value, depth+1, nil).within(part)
	}
	if object, ok := value.(map[string]any); ok && !seen.all && s.UnevaluatedProperties != nil {
		for name, property := range object {
			if failure := judge(s.UnevaluatedProperties, name, property); failure != nil {
				return failure
			}
		}
		seen.all = true
	}
	if array, ok := value.([]any); ok && !seen.all && s.UnevaluatedItems != nil {
		for i := seen.leading; i < len(array); i++ {
			if failure := judge(s.UnevaluatedItems, strconv.Itoa(i), array[i]); failure != nil {
				return failure
			}
		}
		seen.all = true
	}
	return nil
}

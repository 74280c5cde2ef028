package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// A list of up to shortList options or alternatives needs no index.
	shortList = 2
	// These bound the work of indexing alternatives, which may all refer to one large schema.
	maxConjuncts = 8
	maxTagNames  = 8
	maxTags      = 16
	maxTagBytes  = 256
	// The names of tags are looked for in the first sampledAlternatives.
	sampledAlternatives = 3
)

// indexes find the few entries of a long enum, anyOf or oneOf that a value could match. Each is made when it is first
// needed, and kept with the compiled schema. They are safe for concurrent use.
type indexes struct{ enums, alternatives sync.Map }

// indexOf finds the index of a list, by the address of its first entry.
func indexOf[Entry, Index any](kept *sync.Map, list []Entry, build func([]Entry) Index) Index {
	index, known := kept.Load(&list[0])
	if !known {
		index, _ = kept.LoadOrStore(&list[0], sync.OnceValue(func() Index { return build(list) }))
	}
	return index.(func() Index)()
}

// valueKey is the same for equal values. Numbers that round alike share one, as do all objects and all arrays.
type valueKey struct {
	kind, text string
	number     float64
}

func keyOf(value any) valueKey {
	key := valueKey{kind: typeOf(value)}
	switch v := value.(type) {
	case string:
		key.text = v
	case json.Number:
		key.number, _ = v.Float64() // infinite if it is out of range
	}
	return key
}

func keySteps(value any) int {
	if n, isNumber := value.(json.Number); isNumber {
		return entrySteps + len(n)
	}
	text, _ := value.(string)
	return lookUpSteps(text)
}

func (e *evaluator) isAmong(options []any, value any) bool {
	if len(options) > shortList && e.spend(keySteps(value)) {
		options = indexOf(&e.indexes.enums, options, groupByKey)[keyOf(value)]
	}
	return slices.ContainsFunc(options, func(option any) bool { return e.equal(value, option) || e.steps < 0 })
}

func groupByKey(options []any) map[valueKey][]any {
	groups := map[valueKey][]any{}
	for _, option := range options {
		key := keyOf(option)
		groups[key] = append(groups[key], option)
	}
	return groups
}

// tagIndex sorts alternatives by their tags: the few values that each allows for one property, or for the value itself.
type tagIndex struct {
	// property is nil for the value itself.
	property *string
	// These hold positions in the list.
	byTag         map[valueKey][]int
	untagged, all []int
	// most is how many alternatives one tag can leave to try.
	most int
}

// candidates gives, in two parts, the positions of all the alternatives that the value could meet.
func (e *evaluator) candidates(alternatives []*jsonschema.Schema, value any) [2][]int {
	if len(alternatives) <= shortList {
		return [2][]int{shortPositions[:len(alternatives)]}
	}
	index := indexOf(&e.indexes.alternatives, alternatives, bestTagIndex)
	if index.property != nil {
		object, _ := value.(map[string]any)
		tag, there := object[*index.property]
		if !e.spend(lookUpSteps(*index.property)) || !there {
			return [2][]int{index.all}
		}
		value = tag
	}
	e.spend(keySteps(value))
	return [2][]int{index.byTag[keyOf(value)], index.untagged}
}

var shortPositions = [shortList]int{0, 1}

func bestTagIndex(alternatives []*jsonschema.Schema) tagIndex {
	best := newTagIndex(alternatives, nil)
	for _, name := range tagNames(alternatives[:min(len(alternatives), sampledAlternatives)]) {
		if index := newTagIndex(alternatives, &name); index.most < best.most {
			best = index
		}
	}
	return best
}

func newTagIndex(alternatives []*jsonschema.Schema, property *string) tagIndex {
	index := tagIndex{property: property, byTag: map[valueKey][]int{}}
	for i, alternative := range alternatives {
		index.all = append(index.all, i)
		tags := tagsOf(alternative, property)
		if tags == nil {
			index.untagged = append(index.untagged, i)
		}
		for _, tag := range tags {
			key := keyOf(tag)
			if listed := index.byTag[key]; len(listed) == 0 || listed[len(listed)-1] != i {
				index.byTag[key] = append(listed, i)
				index.most = max(index.most, len(listed)+1)
			}
		}
	}
	index.most += len(index.untagged)
	return index
}

// tagNames gives the properties that allow the fewest values.
func tagNames(alternatives []*jsonschema.Schema) []string {
	allowed := map[string]int{}
	for _, alternative := range alternatives {
		for _, s := range conjuncts(alternative) {
			for name, property := range s.Properties {
				if tags := tagsOf(property, nil); tags != nil && len(name) <= maxTagBytes {
					allowed[name] = len(tags)
				}
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(allowed), func(a, b string) int {
		return cmp.Or(cmp.Compare(allowed[a], allowed[b]), cmp.Compare(a, b))
	})
	return names[:min(len(names), maxTagNames)]
}

// tagsOf gives a few values outside which the schema allows none, or nil.
func tagsOf(schema *jsonschema.Schema, property *string) (fewest []any) {
	for _, s := range conjuncts(schema) {
		var tags []any
		switch {
		case property != nil:
			tags = tagsOf(s.Properties[*property], nil)
		case s.Const != nil:
			tags = []any{*s.Const}
		case s.Enum != nil:
			tags = s.Enum.Values
		}
		few := len(tags) > 0 && len(tags) <= maxTags && (fewest == nil || len(tags) < len(fewest))
		if few && !slices.ContainsFunc(tags, isTooLongForTag) {
			fewest = tags
		}
	}
	return fewest
}

func isTooLongForTag(value any) bool {
	text, _ := value.(string)
	number, _ := value.(json.Number)
	return len(text)+len(number) > maxTagBytes
}

// conjuncts gives some of the schemas whose keywords all hold for a value that meets this one, which may be nil.
func conjuncts(schema *jsonschema.Schema) (found []*jsonschema.Schema) {
	queue := []*jsonschema.Schema{schema}
	for i := 0; i < min(len(queue), maxConjuncts) && schema != nil; i++ {
		s := queue[i]
		if s.Ref != nil {
			queue = append(queue, s.Ref)
		}
		if !isOnlyRef(s) {
			found = append(found, s)
			queue = append(queue, s.AllOf[:min(len(s.AllOf), maxConjuncts)]...)
		}
	}
	return found
}

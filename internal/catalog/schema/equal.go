package schema

import (
	"encoding/json"
	"hash/maphash"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// equal compares as JSON Schema does, for which 1 and 1.0 are the same.
func (e *evaluator) equal(a, b any) bool {
	if !e.spend(1) {
		return false
	}
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for name, value := range a {
			if other, there := b[name]; !e.spend(lookUpSteps(name)) || !there || !e.equal(value, other) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, e.equal)
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || e.isPlainInteger(a) && e.isPlainInteger(b) {
			return ok && a == b
		}
		return e.exact(a).Cmp(e.exact(b)) == 0
	case string:
		b, ok := b.(string)
		return ok && len(a) == len(b) && e.spend(len(a)/64) && a == b
	}
	return a == b
}

func (e *evaluator) unique(array []any) *violation {
	seed := maphash.MakeSeed()
	firstWith := map[uint64]int{}
	for i := 0; i < len(array) && e.steps >= 0; i++ {
		hash := e.hash(seed, array[i])
		// Unequal items with one hash take the next free one.
		for first, taken := firstWith[hash]; taken; first, taken = firstWith[hash] {
			if e.equal(array[first], array[i]) {
				return violated(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			}
			hash++
		}
		firstWith[hash] = i
	}
	return nil
}

// hash is the same for equal values.
func (e *evaluator) hash(seed maphash.Seed, value any) uint64 {
	if !e.spend(schemaSteps) {
		return 0
	}
	var content uint64
	switch v := value.(type) {
	case map[string]any:
		for name, property := range v {
			content += maphash.Comparable(seed, [2]uint64{e.hash(seed, name), e.hash(seed, property)})
		}
	case []any:
		for _, item := range v {
			content = maphash.Comparable(seed, [2]uint64{content, e.hash(seed, item)})
		}
	case json.Number:
		if !e.isPlainInteger(v) {
			v = json.Number(e.exact(v).RatString())
		}
		content = maphash.String(seed, string(v))
	case string:
		e.spend(len(v) / 64)
		content = maphash.String(seed, v)
	case bool:
		content = maphash.Comparable(seed, v)
	}
	return maphash.Comparable(seed, [2]uint64{maphash.String(seed, typeOf(value)), content})
}

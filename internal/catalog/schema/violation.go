package schema

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// violation is a keyword that a value breaks. It is put into words only if it decides the verdict.
type violation struct {
	kind jsonschema.ErrorKind
	// path leads to the value, last step first.
	path []string
	// nearest is, of alternatives that all failed, the one that came furthest. Its path goes on from this one.
	nearest *violation
}

func violated(kind jsonschema.ErrorKind) *violation { return &violation{kind: kind} }

// within moves a violation, if there is one, from a part to the object or array that has it.
func (v *violation) within(part string) *violation {
	if v != nil {
		v.path = append(v.path, part)
	}
	return v
}

func (v *violation) String() string {
	const maxAlternatives = 3
	var path, texts []string
	for ; v != nil && len(texts) <= maxAlternatives; v = v.nearest {
		for _, part := range slices.Backward(v.path) {
			path = append(path, part)
		}
		texts = append(texts, oneLine(&jsonschema.ValidationError{InstanceLocation: path, ErrorKind: v.kind}))
	}
	return strings.Join(texts, "; the nearest fails ")
}

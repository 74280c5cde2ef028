package schema

import (
	"reflect"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// recursiveTarget is where the schema's $recursiveRef leads from here, or nil.
func (e *evaluator) recursiveTarget(s *jsonschema.Schema) *jsonschema.Schema {
	if s.RecursiveRef == nil || !s.RecursiveRef.RecursiveAnchor {
		return s.RecursiveRef
	}
	for _, outer := range e.scopes {
		if !e.spend(schemaSteps) || resourceOf(outer.schema).RecursiveAnchor {
			return outer.schema
		}
	}
	return s.RecursiveRef
}

// dynamicTarget is where the schema's $dynamicRef leads from here, or nil.
func (e *evaluator) dynamicTarget(s *jsonschema.Schema) *jsonschema.Schema {
	ref := s.DynamicRef
	if ref == nil {
		return nil
	}
	if ref.Anchor == "" || ref.Ref.DynamicAnchor != ref.Anchor {
		return ref.Ref
	}
	for _, outer := range e.scopes {
		if target := dynamicAnchor(resourceOf(outer.schema), ref.Anchor); !e.spend(2*schemaSteps) || target != nil {
			return target
		}
	}
	return ref.Ref
}

// The library does not export these two fields, so run this package's tests with any new release of it.

func resourceOf(s *jsonschema.Schema) *jsonschema.Schema {
	return (*jsonschema.Schema)(reflect.ValueOf(s).Elem().FieldByName("resource").UnsafePointer())
}

func dynamicAnchor(resource *jsonschema.Schema, name string) *jsonschema.Schema {
	found := reflect.ValueOf(resource).Elem().FieldByName("dynamicAnchors").MapIndex(reflect.ValueOf(name))
	if !found.IsValid() {
		return nil
	}
	return (*jsonschema.Schema)(found.UnsafePointer())
}

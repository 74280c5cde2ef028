package storedtest

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

const messagePackages = "github.com/whitewater-go/whitewater/internal/rpc/"

// storedFields returns the fields of a struct that an encoding can see.
func storedFields(structType reflect.Type) []reflect.StructField {
	var fields []reflect.StructField
	for field := range structType.Fields() {
		visible := field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct
		if visible && field.Tag.Get("json") != "-" {
			fields = append(fields, field)
		}
	}
	return fields
}

// shape is what a walk over a value has found.
type shape struct {
	types map[reflect.Type]bool
	// isSet says, by "Type.Field", whether the field is set in any instance of the type.
	isSet map[string]bool
}

func shapeOf(value any) shape {
	s := shape{types: map[reflect.Type]bool{}, isSet: map[string]bool{}}
	s.addValue(reflect.ValueOf(value))
	return s
}

// messageTypes names the types from internal/rpc that value holds or could hold.
func messageTypes(value any) []string {
	var names []string
	for found := range shapeOf(value).types {
		if strings.HasPrefix(found.PkgPath()+"/", messagePackages) {
			names = append(names, found.String())
		}
	}
	slices.Sort(names)
	return names
}

// unsetFields names the fields that are zero or empty wherever they occur in value.
func unsetFields(value any) []string {
	isSet := shapeOf(value).isSet
	maps.DeleteFunc(isSet, func(_ string, set bool) bool { return set })
	return slices.Sorted(maps.Keys(isSet))
}

func (s shape) addType(t reflect.Type) {
	if s.types[t] {
		return
	}
	s.types[t] = true
	switch t.Kind() {
	case reflect.Map:
		s.addType(t.Key())
		s.addType(t.Elem())
	case reflect.Pointer, reflect.Slice, reflect.Array:
		s.addType(t.Elem())
	case reflect.Struct:
		for _, field := range storedFields(t) {
			s.addType(field.Type)
		}
	default:
	}
}

func (s shape) addValue(v reflect.Value) {
	if !v.IsValid() {
		return
	}
	s.addType(v.Type())
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		s.addValue(v.Elem())
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, element := range v.Seq2() {
			s.addValue(element)
		}
	case reflect.Struct:
		for _, field := range storedFields(v.Type()) {
			name := v.Type().Name() + "." + field.Name
			member := v.FieldByIndex(field.Index)
			s.isSet[name] = s.isSet[name] || !isEmpty(member)
			s.addValue(member)
		}
	default:
	}
}

func isEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

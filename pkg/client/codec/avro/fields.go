package avro

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	hamba "github.com/hamba/avro/v2"
)

// knownFields holds the results of fieldsOf, by type.
var knownFields sync.Map

// fieldsOf finds a struct's fields by their Avro names, as the library does: the least deeply embedded wins.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	if known, ok := knownFields.Load(t); ok {
		return known.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	visited := map[reflect.Type]bool{}
	for queue := []reflect.StructField{{Type: t}}; len(queue) > 0; queue = queue[1:] {
		outer := pointedTo(queue[0].Type)
		if outer.Kind() != reflect.Struct || visited[outer] {
			continue
		}
		visited[outer] = true
		for field := range outer.Fields() {
			field.Index = slices.Concat(queue[0].Index, field.Index)
			name := field.Name
			if tag, tagged := field.Tag.Lookup("avro"); tagged {
				name, _, _ = strings.Cut(tag, ",")
			}
			if _, taken := fields[name]; field.Anonymous {
				queue = append(queue, field)
			} else if field.IsExported() && !taken {
				fields[name] = field
			}
		}
	}
	knownFields.Store(t, fields)
	return fields
}

func pointedTo(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// anyType stands for where the library picks the type, or skips the value.
var anyType = reflect.TypeFor[any]()

// fieldType is what a record's field is read into.
func fieldType(record reflect.Type, field *hamba.Field) reflect.Type {
	if record = pointedTo(record); record.Kind() != reflect.Struct {
		return anyType
	}
	fields := fieldsOf(record)
	if found, ok := fields[field.Name()]; ok {
		return found.Type
	}
	for _, alias := range field.Aliases() {
		if found, ok := fields[alias]; ok {
			return found.Type
		}
	}
	return anyType
}

// itemType is what the items of an array or a map are read into.
func itemType(items reflect.Type) reflect.Type {
	if items = pointedTo(items); items.Kind() == reflect.Slice || items.Kind() == reflect.Map {
		return items.Elem()
	}
	return anyType
}

package openapi

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// schemas collects the named types that a document refers to.
type schemas map[string]object

func (s schemas) of(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[uuid.UUID]():
		return object{"type": "string", "format": "uuid"}
	case reflect.TypeFor[api.Nanos]():
		return object{"type": "string", "pattern": "^-?[0-9]+$", "description": "Nanoseconds since 1970"}
	case reflect.TypeFor[[]byte]():
		return object{"type": "string", "contentEncoding": "base64"}
	case reflect.TypeFor[api.Tagged]():
		return s.named("Command", s.commands)
	}
	if t.Kind() != reflect.Pointer && t.Implements(reflect.TypeFor[json.Marshaler]()) {
		return object{} // its fields do not say what it writes
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return object{"anyOf": []object{s.of(t.Elem()), {"type": "null"}}}
	case t.Kind() == reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case t.Kind() == reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case t.Kind() == reflect.Struct:
		return s.named(t.Name(), func() object { return record(s.fields(t)) })
	case t.Kind() == reflect.String:
		return object{"type": "string"}
	case t.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case zero.CanInt():
		return object{"type": "integer", "format": "int64"}
	case zero.CanUint():
		return object{"type": "integer", "format": "int64", "minimum": 0}
	case zero.CanFloat():
		return object{"type": "number"}
	}
	return object{}
}

func (s schemas) named(name string, build func() object) object {
	if name == "" {
		return build()
	}
	if _, begun := s[name]; !begun {
		s[name] = nil // a type may refer to itself
		s[name] = build()
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func record(properties object, required []string) object {
	return object{"type": "object", "properties": properties, "required": required}
}

// fields reads a struct as encoding/json does. What is never left out is required.
func (s schemas) fields(t reflect.Type) (properties object, required []string) {
	properties, required = object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		properties[name] = s.of(field.Type)
		if !strings.Contains(options, "omit") {
			required = append(required, name)
		}
	}
	return properties, required
}

func (s schemas) commands() object {
	var choices []object
	for _, command := range api.AllCommands() {
		t := reflect.TypeOf(command)
		choices = append(choices, s.named(t.Name()+"Command", func() object {
			properties, required := s.fields(t)
			properties["command"] = object{"const": command.Tag()}
			return record(properties, append(required, "command"))
		}))
	}
	return object{"oneOf": choices}
}

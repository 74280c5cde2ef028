// Package openapi describes routes in OpenAPI 3.1. Schemas are read from the Go
// types that the routes really use, so the two cannot drift apart.
//
// The package touches no clock, disk or socket.
package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Operation is one route. Query, Body and Response are values of wire types.
type Operation struct {
	Method, Path string
	Summary      string
	// Needs says which rights a key must have.
	Needs   string
	Keyless bool
	// Query and Body are examples of what the route takes.
	Query, Body any
	Response    any
	// Status is that of success, if it is not 200.
	Status int
	// Takes and Gives name a binary media type of the request and of the response.
	Takes, Gives string
}

// object is a part of the document.
type object = map[string]any

// Document returns the description as JSON.
func Document(operations []Operation) []byte {
	components := schemas{}
	paths := map[string]object{}
	for _, o := range operations {
		if paths[o.Path] == nil {
			paths[o.Path] = object{}
		}
		paths[o.Path][strings.ToLower(o.Method)] = components.operation(o)
	}
	protocol := api.CurrentProtocol()
	bearer := object{"type": "http", "scheme": "bearer"}
	document, _ := json.MarshalIndent(object{ // plain data always encodes
		"openapi":    "3.1.0",
		"info":       object{"title": "Whitewater", "version": fmt.Sprintf("%d.%d", protocol.Major, protocol.Minor)},
		"paths":      paths,
		"security":   []object{{"key": []string{}}},
		"components": object{"schemas": components, "securitySchemes": object{"key": bearer}},
	}, "", "  ")
	return document
}

func (s schemas) operation(o Operation) object {
	success := strconv.Itoa(cmp.Or(o.Status, http.StatusOK))
	described := object{
		"operationId": strings.ToLower(o.Method) + strings.NewReplacer("/", "_", "-", "_", ".", "_").Replace(o.Path),
		"summary":     o.Summary,
		"description": "Needs " + o.Needs + ".",
		"responses": object{
			success:   object{"description": "Success", "content": s.content(o.Response, o.Gives)},
			"default": object{"description": "A refusal", "content": s.content(api.ErrorBody{}, "")},
		},
	}
	if o.Keyless {
		described["security"] = []object{}
	}
	if o.Query != nil {
		described["parameters"] = s.parameters(o.Query)
	}
	if content := s.content(o.Body, o.Takes); len(content) > 0 {
		if o.Body != nil {
			content[api.MediaJSON]["example"] = o.Body
		}
		described["requestBody"] = object{"required": true, "content": content}
	}
	return described
}

func (s schemas) content(value any, binary string) map[string]object {
	content := map[string]object{}
	if value != nil {
		content[api.MediaJSON] = object{"schema": s.of(reflect.TypeOf(value))}
	}
	if binary != "" {
		content[binary] = object{}
	}
	return content
}

func (s schemas) parameters(example any) (parameters []object) {
	var values map[string]json.RawMessage
	encoded, _ := json.Marshal(example) // plain data always encodes, and decodes again
	_ = json.Unmarshal(encoded, &values)
	properties, required := s.fields(reflect.TypeOf(example))
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		isRequired := slices.Contains(required, name)
		parameter := object{"name": name, "in": "query", "required": isRequired, "schema": properties[name]}
		if value, ok := values[name]; ok {
			parameter["example"] = value
		}
		parameters = append(parameters, parameter)
	}
	return parameters
}

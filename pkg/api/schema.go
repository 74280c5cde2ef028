package api

import (
	"cmp"
	"regexp"

	"github.com/google/uuid"
)

// ListSchemas is SHOW SCHEMAS, whose rows are SchemaBindings.
const ListSchemas Listing = "schemas"

// Schema says what the keys and payloads of a Feed are. A side that a Feed leaves out
// is its Domain's.
type Schema struct {
	Key   *Declaration `json:"key,omitempty"`
	Value *Declaration `json:"value,omitempty"`
}

// The formats that can be enforced. The others are avro, protobuf, bytes and custom.<name>.
const (
	FormatJSON       = "json"
	FormatJSONSchema = "jsonschema"
	FormatText       = "text"
)

// Declaration is one side of a Schema.
type Declaration struct {
	Format     string `json:"format"`
	Subject    string `json:"subject,omitempty"`
	Definition string `json:"definition,omitempty"`
	// Enforced refuses appends that do not conform. Otherwise the Declaration only informs.
	Enforced bool `json:"enforced,omitempty"`
}

var formatPattern = regexp.MustCompile(`^(json|jsonschema|avro|protobuf|text|bytes|custom\.[a-z0-9._-]{1,128})$`)

func (d *Declaration) check() error {
	switch {
	case d == nil:
	case !formatPattern.MatchString(d.Format):
		return Disallow("there is no schema format %.160q", d.Format).
			WithRemedy("use json, jsonschema, avro, protobuf, text, bytes, or custom. and a lowercase name")
	case d.Enforced && d.Format == FormatJSONSchema && d.Definition == "":
		return Disallow("a JSON Schema with no definition cannot be enforced").WithRemedy("add its DEFINITION")
	case d.Enforced && d.Format != FormatJSONSchema && d.Format != FormatJSON && d.Format != FormatText:
		return Disallow("the format %s cannot be enforced", d.Format).
			WithRemedy("leave ENFORCED out, or use JSONSCHEMA, JSON or TEXT")
	}
	return nil
}

// SetSchema is SET SCHEMA. It replaces the scope's whole Schema, and answers with a SchemaBinding.
type SetSchema struct {
	Scope  Scope  `json:"scope"`
	Schema Schema `json:"schema"`
}

// Tag implements Command.
func (SetSchema) Tag() string { return "set_schema" }

// Validate implements Command.
func (c SetSchema) Validate() error {
	if c.Schema == (Schema{}) {
		return Disallow("the schema declares nothing").WithRemedy("declare the key, the value or both")
	}
	return cmp.Or(c.Scope.Validate(), c.Schema.Key.check(), c.Schema.Value.check())
}

// ClearSchema is DROP SCHEMA. It answers with the SchemaBinding that it ends.
type ClearSchema struct {
	Scope Scope `json:"scope"`
}

// Tag implements Command.
func (ClearSchema) Tag() string { return "clear_schema" }

// Validate implements Command.
func (c ClearSchema) Validate() error { return c.Scope.Validate() }

// SchemaBinding is a Schema that is set on a Domain or a Feed.
type SchemaBinding struct {
	// ScopeKind is "Domain" or "Feed".
	ScopeKind string    `json:"scope_kind"`
	TargetID  uuid.UUID `json:"target_id"`
	Name      string    `json:"name"`
	UpdatedAt int64     `json:"updated_at_ns"`
	Schema    Schema    `json:"schema"`
}

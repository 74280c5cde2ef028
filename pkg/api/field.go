package api

// FieldKind says which part of a record a Field reads.
type FieldKind string

// The kinds of Field.
const (
	FieldKey        FieldKind = "key"
	FieldMetadata   FieldKind = "metadata"
	FieldProjection FieldKind = "projection"
)

// FieldType is what a Field's value is read as. Without one, it is what the record has.
type FieldType string

// The types.
const (
	AsNumber    FieldType = "number"
	AsText      FieldType = "text"
	AsTimestamp FieldType = "timestamp"
)

// Field extracts one Value from a record. Make one with KeyField, MetadataField or JSONField.
type Field struct {
	Kind FieldKind `json:"kind"`
	// Name is that of a metadata entry.
	Name string `json:"name,omitempty"`
	// Extractor and Version are "json" and 1 in a projection.
	Extractor string `json:"extractor,omitempty"`
	Version   int    `json:"version,omitempty"`
	Path      string `json:"field,omitempty"`
	// Type is set by As.
	Type FieldType `json:"as,omitempty"`
}

// As reads the Field's value as a type: "4.5" as a number, 7 as text, or "2026-01-31T08:00:00Z" as a timestamp.
func (f Field) As(t FieldType) Field {
	f.Type = t
	return f
}

// String is the Field as a message shows it.
func (f Field) String() string {
	switch f.Kind {
	case FieldMetadata:
		return "METADATA " + f.Name
	case FieldProjection:
		return "JSON " + f.Path
	default:
		return "KEY"
	}
}

// KeyField gives the record's key, as bytes.
func KeyField() Field { return Field{Kind: FieldKey} }

// MetadataField gives a metadata entry as bytes, or null if the record lacks it.
func MetadataField(name string) Field { return Field{Kind: FieldMetadata, Name: name} }

// JSONField gives the string, boolean or number at a path of a JSON payload, such as customer.city, lines[0].sku or
// "unit price". What is missing is null.
func JSONField(path string) Field {
	return Field{Kind: FieldProjection, Extractor: "json", Version: 1, Path: path}
}

// MaxFieldBytes bounds a metadata name, and the JSON path of a StateStore or an Index.
const MaxFieldBytes = 256

// Check refuses a Field that cannot be extracted, or whose JSON path is too long.
func (f Field) Check(maxPathBytes int) error {
	switch {
	case f.Type != "" && f.Type != AsNumber && f.Type != AsText && f.Type != AsTimestamp:
		return Disallow("a field cannot be read as %.40q", f.Type).WithRemedy("use number, text or timestamp")
	case f.Kind == FieldKey:
	case f.Kind == FieldMetadata:
		if f.Name == "" || len(f.Name) > MaxFieldBytes {
			return Disallow("a metadata field's name is %d bytes long", len(f.Name)).
				WithRemedy("use from 1 to %d", MaxFieldBytes)
		}
	case f.Kind != FieldProjection:
		return Disallow("a field cannot be of kind %.40q", f.Kind).WithRemedy("use key, metadata or projection")
	case f.Extractor != "json" || f.Version != 1:
		return Disallow("there is no extractor %.40q of version %d", f.Extractor, f.Version).
			WithRemedy(`use "json", version 1`)
	case f.Path == "" || len(f.Path) > maxPathBytes:
		return Disallow("a JSON field's path is %d bytes long", len(f.Path)).
			WithRemedy("use from 1 to %d, as in customer.city", maxPathBytes)
	}
	return nil
}

package catalog

import (
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Targets says what the values of a named key's tuples are, or those of an Index's.
func (r Rowset) Targets(named uint8) (targets []scalar.Target) {
	for _, field := range r.Fields {
		targets = append(targets, scalar.Target{Name: field.String(), Type: typeOfField(field), Extracted: true})
	}
	if r.IsIndex() {
		return targets
	}
	key := r.Keys[named]
	target := scalar.Target{Name: "the named key " + key.Name, Extracted: key.Extractor != nil}
	if at := r.ColumnOf(key); at >= 0 {
		target.Type = r.Schema.Columns[at].Type
	} else if target.Extracted {
		target.Type = typeOfField(*key.Extractor)
	}
	if target.Type == api.ColumnAny {
		target.Type, target.Extracted = "", true
	}
	return []scalar.Target{target}
}

func typeOfField(f api.Field) api.ColumnType {
	switch {
	case f.Type == api.AsNumber:
		return api.ColumnDecimal
	case f.Type == api.AsText:
		return api.ColumnString
	case f.Type == api.AsTimestamp:
		return api.ColumnTimestamp
	case f.Kind != api.FieldProjection:
		return api.ColumnBytes
	}
	return ""
}

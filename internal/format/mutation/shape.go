package mutation

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// MaxKeyPlaces bounds a Shape's Keys, dropped ones too. The places after them are the index service's own.
const MaxKeyPlaces = 240

// Dropped is what stands in the place of a named key that has been dropped, so that those after it keep theirs.
func Dropped(key api.NamedKey) api.NamedKey { return api.NamedKey{Unique: key.Unique} }

// LiveKeys lists a store's named keys, without the places of dropped ones.
func (s Shape) LiveKeys() []api.NamedKey {
	return slices.DeleteFunc(append([]api.NamedKey{}, s.Keys...), func(key api.NamedKey) bool { return key.Name == "" })
}

// ColumnOf gives the place of the column whose type and values a named key has, or -1. That is the one which its field
// reads without a type of its own or, if it has no field, the one of its name.
func (s Shape) ColumnOf(key api.NamedKey) int {
	switch {
	case s.Schema == nil:
		return -1
	case key.Extractor == nil:
		return s.Schema.Index(key.Name)
	case key.Extractor.Kind == api.FieldProjection && key.Extractor.Type == "":
		return s.Schema.Index(strings.TrimPrefix(key.Extractor.Path, "$."))
	}
	return -1
}

// Fit checks the payload of a put. It respells its columns, and takes from them the key, if there is a primary key, and
// the entries of the named keys that have their names. A named key with a field is left to the index service.
func (s Shape) Fit(op Op) (Op, error) {
	if err := checkPayload(op.Payload); err != nil || s.Schema == nil {
		return op, err
	}
	row, err := s.Schema.Row(op.Payload)
	if err != nil {
		return op, err
	}
	op.Payload = row.Payload
	if s.HasPrimaryKey() {
		key := s.Schema.KeyOf(row)
		if len(op.Key) > 0 && !bytes.Equal(key, op.Key) {
			return op, api.Errorf(api.SchemaViolation,
				"the key is not the one that the columns %s make", strings.Join(s.Schema.PrimaryKey, ", ")).
				WithRemedy("make the row agree with its key; to move a row, delete it and put it again")
		}
		op.Key = key
	}
	for i, key := range s.Keys {
		if column := s.ColumnOf(key); column >= 0 && key.Extractor == nil {
			value, err := s.Schema.Entry(row, column)
			if err != nil {
				return op, Unfit(err)
			}
			op.Entries = op.Entries.With(Entry{Named: uint8(i), Tuple: scalar.NewTuple(value)})
		}
	}
	return op, nil
}

// Unfit is the refusal of a row from which a named key can take no value.
func Unfit(why error) *api.Error {
	return api.Errorf(api.SchemaViolation, "a named key cannot take the row: %s", api.AsError(why).Cause).
		WithRemedy("give it a value of the key's type, or null")
}

func checkPayload(payload []byte) error {
	if len(payload) > api.MaxRowBytes {
		return api.Errorf(api.StoreTooLarge,
			"the payload is %d bytes long, over the limit of %d", len(payload), api.MaxRowBytes).
			WithRemedy("split it, or store the content elsewhere and put a reference")
	}
	return nil
}

// Under gives the tuple under a named key, or nil.
func (entries Entries) Under(named uint8) scalar.Tuple {
	for _, e := range entries {
		if e.Named == named {
			return e.Tuple
		}
	}
	return nil
}

// With gives the Entries with one in the place of any under its named key.
func (entries Entries) With(entry Entry) Entries {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Named == entry.Named })
	entries = append(entries, entry)
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Named, b.Named) })
	return entries
}

package mutation

import (
	"cmp"
	"slices"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Ops checks a caller's operations, and refuses all if one is wrong.
func (s Shape) Ops(sent []api.RowOp) ([]Op, error) {
	ops := make([]Op, len(sent))
	size := 0
	for i := range sent {
		op, err := s.op(sent[i])
		if err != nil {
			return nil, InOp(err, i, len(sent))
		}
		ops[i] = op
		size += op.size()
		if size > api.MaxRowsBytes {
			return nil, api.Errorf(api.StoreTooLarge, "the mutation holds more than %d bytes", api.MaxRowsBytes).
				WithRemedy("send fewer rows in each")
		}
	}
	return ops, nil
}

// InOp says which operation of a mutation a refusal is about.
func InOp(err error, index, count int) *api.Error {
	if count == 1 {
		return api.AsError(err)
	}
	return api.AsError(err).WithContext("ops[%d]", index)
}

func (s Shape) op(sent api.RowOp) (op Op, err error) {
	switch {
	case sent.IfAbsent && sent.IfUnchangedSince != nil:
		return op, api.Errorf(api.InvalidRequest, "no row can be both absent and unchanged").
			WithRemedy("set only one of if_absent and if_unchanged_since")
	case sent.IfAbsent:
		op.If = IfAbsent
	case sent.IfUnchangedSince != nil:
		op.If = IfUnchanged
		op.Since = *sent.IfUnchangedSince
	}
	op.Key, err = s.Key(sent.RowKey)
	if err != nil {
		return op, err
	}
	if sent.Kind != api.DeleteRow {
		if op.Entries, err = s.entries(sent.Named); err != nil {
			return op, err
		}
	}
	op, err = s.withContent(op, sent)
	err = cmp.Or(err, CheckSize(op.Key, op.Entries))
	if err == nil && op.Kind == Put && sent.Payload == nil {
		// A misspelt field must not empty a row.
		err = api.Errorf(api.InvalidRequest, "the field payload_base64 is missing").
			WithRemedy(`send "" for a row with no payload`)
	}
	return op, err
}

// withContent gives an Op its Kind and its Payload.
func (s Shape) withContent(op Op, sent api.RowOp) (_ Op, err error) {
	if sent.Kind != api.AddToRow && (sent.Field != "" || sent.Amount != "") {
		return op, api.Errorf(api.InvalidRequest, "an operation of kind %.40q has a field or an amount", sent.Kind).
			WithRemedy("leave them out, or use the kind add")
	}
	switch sent.Kind {
	case api.PutRow:
		op.Kind, op.Payload = Put, sent.Payload
		return s.Fit(op)
	case api.DeleteRow:
		op.Kind = Delete
	case api.PatchRow:
		op.Kind, op.Payload = Patch, sent.Payload
		if err = checkPayload(op.Payload); err == nil {
			err = extract.CheckPatch(op.Payload)
		}
	case api.AddToRow:
		op.Kind = Add
		op.Payload, err = s.addition(sent)
	default:
		err = api.Errorf(api.InvalidRequest, "an operation cannot be of kind %.40q", sent.Kind).
			WithRemedy("use put_row, delete_row, patch_row or add")
	}
	return op, err
}

// Key gives the bytes of a whole key, however it was spelled.
func (s Shape) Key(key api.RowKey) ([]byte, error) {
	if s.HasPrimaryKey() && len(key.Primary) > 0 && len(key.Primary) != len(s.Schema.PrimaryKey) {
		return nil, s.Schema.WrongKey(len(key.Primary))
	}
	return s.KeyPrefix(key)
}

// KeyPrefix is Key, but takes just the leading columns of a primary key too.
func (s Shape) KeyPrefix(key api.RowKey) ([]byte, error) {
	switch {
	case len(key.Primary) == 0:
		return key.Key, nil
	case !s.HasPrimaryKey():
		return nil, api.Errorf(api.InvalidRequest, "the StateStore has no primary key columns").
			WithRemedy("name rows by key_base64")
	case len(key.Key) > 0:
		return nil, api.Errorf(api.InvalidRequest, "the row is named twice").
			WithRemedy("give only one of key_base64 and primary_key")
	}
	return s.Schema.Key(key.Primary)
}

// HasPrimaryKey reports whether a row's key is made from its columns.
func (s Shape) HasPrimaryKey() bool { return s.Schema != nil && len(s.Schema.PrimaryKey) > 0 }

// KeyFor is the key of the row that a record's field refers to. A primary key must have one column.
func (s Shape) KeyFor(field api.Value) []byte {
	if !s.HasPrimaryKey() {
		return []byte(field.Data)
	}
	return s.Schema.KeyFor(field)
}

func (s Shape) entries(named []api.NamedEntry) (entries Entries, err error) {
	for _, sent := range named {
		at, err := s.NamedKey(sent.Name)
		if err == nil {
			err = CheckTuple(sent.Values)
		}
		if err != nil {
			return nil, err
		}
		if entries.Under(at) != nil {
			return nil, api.Errorf(api.InvalidRequest, "the named key %s is given twice", sent.Name).
				WithRemedy("give it one tuple")
		}
		entries = entries.With(Entry{Named: at, Tuple: scalar.NewTuple(sent.Values...)})
	}
	return entries, nil
}

// NamedKey finds a named key's place in the definition.
func (s Shape) NamedKey(name string) (uint8, error) {
	at := slices.IndexFunc(s.Keys, func(key api.NamedKey) bool { return key.Name == name })
	if at < 0 || name == "" {
		return 0, api.Errorf(api.InvalidRequest, "the StateStore declares no named key %.80q", name).
			WithRemedy("see those it has with DESCRIBE STATESTORE")
	}
	return uint8(at), nil
}

// CheckTuple refuses too few or too many values.
func CheckTuple(values []api.Value) error {
	if len(values) == 0 || len(values) > api.MaxTupleValues {
		return api.Errorf(api.InvalidRequest, "the tuple has %d values", len(values)).
			WithRemedy("give it from 1 to %d", api.MaxTupleValues)
	}
	for _, v := range values {
		if err := scalar.Check(v); err != nil {
			return err
		}
	}
	return nil
}

// CheckSize refuses a row whose key is empty or too long, alone or with a tuple.
func CheckSize(key []byte, entries Entries) error {
	if len(key) == 0 || len(key) > api.MaxRowKeyBytes {
		return api.Errorf(api.StoreTooLarge, "the row's key is %d bytes long", len(key)).
			WithRemedy("use from 1 to %d", api.MaxRowKeyBytes)
	}
	for _, entry := range entries {
		if size := len(entry.Tuple) + len(key); size > api.MaxRowKeyBytes {
			return api.Errorf(api.StoreTooLarge, "a tuple and the row's key are %d bytes long together", size).
				WithRemedy("keep to %d", api.MaxRowKeyBytes)
		}
	}
	return nil
}

package engine

import (
	"fmt"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Apply takes the Feed's next record. No content makes it fail but a journal's of a
// later format. After a failure the State must not be used.
func (s *State) Apply(at order.Position, record api.Content) error {
	if err := s.trimLog(); err != nil {
		return err
	}
	s.Position = at
	if s.def.Manual {
		return s.mutate(record.Payload)
	}
	s.Sequence++
	return s.follow(&extract.Record{Content: record})
}

// follow makes a record its key's row. If it cannot be, a store keeps the older row,
// as after a refused put. An Index does not, since it shows only latest records.
func (s *State) follow(r *extract.Record) error {
	key, err := s.keyOf(r)
	if err != nil {
		s.skip(err)
		return nil
	}
	old, err := s.row(key)
	if err != nil {
		return err
	}
	if err := s.forgetCollision(key); err != nil {
		return err
	}
	if r.IsTombstone() {
		s.replace(key, old, row{})
		return nil
	}
	stored, err := s.putRecord(key, old, r)
	if err == nil && !stored && s.def.isIndex() {
		s.replace(key, old, row{})
	}
	return err
}

// putRecord stores a record as a row, unless it is too large or loses a unique claim.
func (s *State) putRecord(key []byte, old row, r *extract.Record) (stored bool, err error) {
	entries := s.entriesOf(r)
	if err := mutation.CheckSize(key, entries); err != nil {
		s.skip(err)
		return false, nil
	}
	lost, err := s.collides(old, entries)
	if err != nil {
		return false, err
	}
	if lost != nil {
		s.noteCollision(key, lost)
		return false, nil
	}
	s.put(key, old, entries, r.Payload)
	return true, nil
}

// keyOf gives the key of a record's row, or says why the record cannot be one.
func (s *State) keyOf(r *extract.Record) ([]byte, error) {
	key := r.Key
	schema := s.def.Schema
	if schema != nil && (s.def.HasPrimaryKey() || !r.IsTombstone()) {
		columns, err := schema.Row(r.Payload)
		if err != nil && (!r.IsTombstone() || schema.KeyOf(columns) == nil) {
			return nil, err
		}
		if s.def.HasPrimaryKey() {
			key = schema.KeyOf(columns)
		}
	}
	return key, mutation.CheckSize(key, nil)
}

func (s *State) entriesOf(r *extract.Record) mutation.Entries {
	if s.def.isIndex() {
		values := make([]api.Value, 0, api.MaxTupleValues)
		for _, field := range s.def.Fields {
			value, _ := r.Value(field)
			values = append(values, value)
		}
		return mutation.Entries{{Tuple: scalar.NewTuple(values...)}}
	}
	entries := make(mutation.Entries, len(s.def.Keys))
	for i, key := range s.def.Keys {
		value, _ := r.Value(*key.Extractor)
		entries[i] = mutation.Entry{Named: uint8(i), Tuple: scalar.NewTuple(value)}
	}
	return entries
}

func (s *State) skip(reason error) {
	s.Skipped++
	s.LastSkipped = fmt.Sprintf("the record at %s: %s", s.Position.Cursor(s.def.Feed), api.AsError(reason).Cause)
}

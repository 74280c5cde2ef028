package engine

import (
	"fmt"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Apply takes the Feed's next record. No content makes it fail but a journal's of a
// later format. After a failure the State must not be used.
func (s *State) Apply(at order.Position, record api.Content) error {
	if err := s.trimLog(); err != nil {
		return err
	}
	if s.Position = at; s.def.Manual {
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
	if err == nil {
		err = s.forgetCollision(key)
	}
	if err != nil {
		return err
	}
	if r.IsTombstone() {
		s.replace(key, old, row{})
		return nil
	}
	entries := s.entriesOf(r)
	if err := mutation.CheckSize(key, entries); err != nil {
		s.skip(err)
	} else if lost, err := s.collides(old, entries); err != nil {
		return err
	} else if lost != nil {
		s.noteCollision(key, lost)
	} else {
		s.put(key, old, entries, r.Payload)
		return nil
	}
	if s.def.isIndex() {
		s.replace(key, old, row{})
	}
	return nil
}

func (s *State) keyOf(r *extract.Record) ([]byte, error) {
	key, schema := r.Key, s.def.Schema
	if schema != nil && (s.def.HasPrimaryKey() || !r.IsTombstone()) {
		read := schema.Row
		if r.IsTombstone() {
			read = schema.Partial
		}
		columns, err := read(r.Payload)
		if err != nil {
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
			values = append(values, r.Value(field))
		}
		return mutation.Entries{{Tuple: extract.NewTuple(values...)}}
	}
	entries := make(mutation.Entries, len(s.def.Keys))
	for i, key := range s.def.Keys {
		entries[i] = mutation.Entry{Named: uint8(i), Tuple: extract.NewTuple(r.Value(*key.Extractor))}
	}
	return entries
}

func (s *State) skip(reason error) {
	s.Skipped++
	s.LastSkipped = fmt.Sprintf("the record at %s: %s", s.Position.Cursor(s.def.Feed), api.AsError(reason).Cause)
}

func (s *State) collisionKey(key []byte) []byte {
	return append(prefix(spaceCollisions, s.Era), key...)
}

// noteCollision stores: i64 stamp | u8 window | u8 named key | blob tuple | holder.
func (s *State) noteCollision(key []byte, lost *collision) {
	s.Collisions++
	s.Colliding++
	s.set(s.collisionKey(key), wire.Encoder{}.U64(uint64(s.Position.Stamp)).U8(uint8(s.Position.Window)).U8(lost.Named).Blob(lost.Tuple).Bytes(lost.holder))
}

func (s *State) forgetCollision(key []byte) error {
	if s.Colliding == 0 {
		return nil
	}
	noted, err := s.get(s.collisionKey(key))
	if noted != nil {
		s.Colliding--
		s.set(s.collisionKey(key), nil)
	}
	return err
}

// ListCollisions lists up to limit of the keys in the span whose latest record lost
// a unique claim, and says whether more follow.
func (s *State) ListCollisions(span extract.Span, limit int) (listed []api.Collision, more bool, err error) {
	bytes := 0
	err = s.scan(span.Under(s.collisionKey(nil)), func(key, value []byte) (bool, error) {
		if more = len(listed) == limit || bytes > api.MaxRowsBytes; more {
			return false, nil
		}
		d := wire.Decode(value)
		at := order.Position{Stamp: order.Stamp(d.U64()), Window: order.Window(d.U8())}
		bytes += len(key) + len(value)
		listed = append(listed, api.Collision{
			Key: append([]byte(nil), key[PrefixBytes:]...), Cursor: at.Cursor(s.def.Feed),
			NamedKey: s.def.Keys[d.U8()].Name, Values: extract.Tuple(d.Blob()).Values(), Holder: d.Rest(),
		})
		return true, nil
	})
	return listed, more, err
}

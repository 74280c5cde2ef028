package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// draft is what would be a key's row: a record, a put, or what is stored and is to be judged again.
type draft struct {
	key []byte
	at  order.Position
	// record has the payload. It has a key and metadata only if the draft is fresh from the Feed.
	record extract.Record
	fresh  bool
	// columns are nil until they have been read.
	columns *extract.Row
	// entries are those under named keys. Before fill, they stand in for what the payload cannot give.
	entries mutation.Entries
	// author is the row's tuple under namedAuthor, if it needs one.
	author scalar.Tuple
	// wrong is why it can be no row, whatever other rows there are. If it is hopeless, no ALTER changes that.
	wrong    error
	hopeless bool
	// unread says that an entry has null for a field that had no value to give.
	unread bool
}

func newDraft(key []byte, at order.Position, payload []byte, entries mutation.Entries) *draft {
	d := &draft{key: key, at: at, entries: entries, author: entries.Under(namedAuthor)}
	d.record.Payload = payload
	d.record.Zone = time.UTC
	return d
}

// redraft judges a row again, by the Shape as it is now.
func (s *State) redraft(key []byte, r row) *draft {
	d := newDraft(key, order.EndOf(r.stamp), r.payload, r.entries)
	if !s.def.Manual {
		s.readColumns(d)
	}
	if s.NeedsUpgrade() {
		s.upgradeAuthor(d, r)
	}
	s.fill(d)
	return d
}

// readColumns holds a record's payload to the schema, if there is one.
func (s *State) readColumns(d *draft) {
	if schema := s.shape().Schema; schema != nil {
		columns, err := schema.RecordRow(d.record.Payload)
		d.columns, d.wrong = &columns, err
		if err == nil {
			d.record.Payload = columns.Payload
		}
	}
}

// fill gives a draft those of its entries that it can have.
func (s *State) fill(d *draft) {
	if !s.shape().HasPrimaryKey() && !d.fresh {
		d.record.Key = d.key
	}
	earlier := d.entries
	d.entries = make(mutation.Entries, 0, len(s.shape().Keys))
	for i, key := range s.shape().Keys {
		tuple, err := s.tuple(d, key, earlier.Under(uint8(i)))
		if err == nil && tuple != nil {
			d.entries = append(d.entries, mutation.Entry{Named: uint8(i), Tuple: tuple})
		}
		d.wrong = cmp.Or(d.wrong, err)
	}
	d.wrong = cmp.Or(d.wrong, mutation.CheckSize(d.key, d.entries))
}

// tuple is nil if the row has no entry under the key.
func (s *State) tuple(d *draft, key api.NamedKey, earlier scalar.Tuple) (scalar.Tuple, error) {
	switch {
	case s.def.isIndex():
		return d.tuple(s.def.Fields, earlier)
	case key.Name == "":
		return nil, nil
	case key.Extractor == nil && earlier != nil:
		return earlier, nil
	}
	column := s.shape().ColumnOf(key)
	switch {
	case column < 0 && key.Extractor == nil:
		return nil, nil
	case column < 0:
		return d.tuple([]api.Field{*key.Extractor}, earlier)
	}
	if d.columns == nil {
		columns, _ := s.shape().Schema.RecordRow(d.record.Payload) // Entry fails if its column is wrong
		d.columns = &columns
	}
	value, err := s.shape().Schema.Entry(*d.columns, column)
	return scalar.NewTuple(value), err
}

func (d *draft) tuple(fields []api.Field, earlier scalar.Tuple) (scalar.Tuple, error) {
	values := make([]api.Value, 0, api.MaxTupleValues)
	for i, field := range fields {
		var value api.Value
		var err error
		switch {
		case d.fresh || field.Kind == api.FieldProjection || field.Kind == api.FieldKey && d.record.Key != nil:
			value, err = d.record.Value(field)
		case earlier != nil:
			value = earlier.Values()[i]
		default:
			err = fmt.Errorf("%v: the record's value was not of the field's type", field)
		}
		if err != nil && !isNull(field, err) {
			return nil, err
		}
		d.unread = d.unread || err != nil
		values = append(values, value)
	}
	return scalar.NewTuple(values...), nil
}

// isNull reports whether a failure to read a field is a null, as the protocol has it for a field without a type.
// Such rows are counted, and Warnings tells of them.
func isNull(field api.Field, err error) bool {
	noValue := errors.Is(err, extract.ErrNotJSON) || errors.Is(err, scalar.ErrComposite)
	return field.Type == "" && (noValue || errors.Is(err, scalar.ErrNotText))
}

// withOwn adds to some entries of a draft those that the engine keeps for itself.
func (s *State) withOwn(entries mutation.Entries, d *draft) mutation.Entries {
	entries = entries[:len(entries):len(entries)]
	if s.shape().Expire > 0 {
		entries = append(entries, mutation.Entry{Named: namedAge, Tuple: ageTuple(d.at.Stamp)})
	}
	if d.unread && d.wrong == nil {
		entries = append(entries, mutation.Entry{Named: namedUnread, Tuple: scalar.NewTuple(api.Value{})})
	}
	if d.author != nil {
		entries = append(entries, mutation.Entry{Named: namedAuthor, Tuple: d.author})
	}
	return entries
}

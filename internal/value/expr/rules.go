package expr

import (
	"errors"
	"fmt"
	"maps"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Clauses are the texts of a Pipe's expressions. Any may be empty.
type Clauses struct {
	Where, Each, Select, Key, Metadata, DeleteWhen string
	// HasRow says that a lookup or a join gives them row, row_raw and matched.
	HasRow bool
}

// Rules are compiled Clauses. The zero Rules keep every record as it is. They are safe for concurrent use.
type Rules struct {
	where, each, reshape, key, metadata, deleteWhen *program
	// WhereUsesRow says that WHERE cannot be judged before the lookup.
	WhereUsesRow bool
}

// Compile compiles the expressions of an Operation.
func Compile(op api.Operation) (Rules, error) {
	return Clauses{
		Where: op.Where, Each: op.Each, Select: op.Select, Key: op.OutputKey, Metadata: op.Metadata,
		DeleteWhen: op.DeleteWhen, HasRow: op.Enriches() || op.Join != nil,
	}.Compile()
}

// Compile refuses Clauses that are wrong whatever the record.
func (c Clauses) Compile() (rules Rules, err error) {
	if c == (Clauses{HasRow: c.HasRow}) {
		return rules, nil
	}
	lang, err := theLanguage()
	if err != nil {
		return rules, err
	}
	env := lang.record
	if c.HasRow {
		env, err = env.Extend(
			cel.Variable("row", cel.DynType),
			cel.Variable("row_raw", cel.BytesType),
			cel.Variable("matched", cel.BoolType),
		)
	}
	add := func(clause, text string, gives result) (p *program) {
		if err == nil {
			p, err = compile(env, clause, text, gives)
		}
		return p
	}
	rules.where = add("WHERE", c.Where, conditionResult)
	rules.WhereUsesRow = rules.where.readsAny("row", "row_raw", "matched")
	rules.each = add("EACH", c.Each, listResult)
	if rules.each != nil {
		env, err = env.Extend(cel.Variable("item", cel.DynType))
	}
	rules.reshape = add("SELECT", c.Select, anyResult)
	rules.key = add("KEY", c.Key, anyResult)
	rules.metadata = add("METADATA", c.Metadata, mapResult)
	rules.deleteWhen = add("DELETE WHEN", c.DeleteWhen, conditionResult)
	return rules, err
}

// Keeps reports whether a record passes WHERE. As in SQL, one for which it is null does not.
func (r Rules) Keeps(s *Scope) (bool, error) {
	if r.where == nil {
		return true, nil
	}
	return run(r.where, s, holds)
}

// Deletes reports whether DELETE WHEN makes the output a tombstone.
func (r Rules) Deletes(s *Scope) (bool, error) {
	if r.deleteWhen == nil {
		return false, nil
	}
	return run(r.deleteWhen, s, holds)
}

// Item is an element of what EACH gave. It belongs to the Scope that it came from.
type Item struct{ value ref.Val }

// Each gives the elements that outputs are made for: set Scope.Item to each in turn. Null has none.
// Without EACH there is one, the zero Item.
func (r Rules) Each(s *Scope) ([]Item, error) {
	if r.each == nil {
		return []Item{{}}, nil
	}
	return run(r.each, s, asItems)
}

func asItems(s *Scope, value ref.Val) ([]Item, error) {
	if isNull(value) {
		return nil, nil
	}
	l, ok := value.(*list)
	if !ok {
		return nil, fmt.Errorf("it gives a %s, not a list", typeName(value))
	}
	items := make([]Item, len(s.items(l)))
	for i, item := range l.items {
		items[i].value = item
	}
	return items, nil
}

// onlyItem is the SELECT of a Pipe that has EACH and none of its own.
var onlyItem = &program{clause: "EACH", root: variables["item"]}

// Payload is what SELECT makes of a record: bytes as they are, and anything else as JSON.
// Without SELECT it is the Item, if there is one, and otherwise the record's own.
func (r Rules) Payload(s *Scope) ([]byte, error) {
	switch {
	case r.reshape != nil:
		return run(r.reshape, s, asPayload)
	case s.Item.value != nil:
		return run(onlyItem, s, asPayload)
	default:
		return s.Payload, nil
	}
}

func asPayload(s *Scope, value ref.Val) ([]byte, error) {
	if raw, ok := value.(types.Bytes); ok {
		return raw, nil
	}
	const usualBytes = 64
	return encoder{Scope: s, maxBytes: api.MaxRecordBytes}.append(make([]byte, 0, usualBytes), value)
}

// Key is the output's key: what KEY gives, or else the record's own. Equal values give the same key.
func (r Rules) Key(s *Scope) ([]byte, error) {
	if r.key == nil {
		return s.Key, nil
	}
	return run(r.key, s, asKey)
}

func asKey(s *Scope, value ref.Val) ([]byte, error) {
	if isNull(value) {
		return nil, errors.New(`it is null; give it a default, as in payload.?id.orValue("none"), or add a WHERE`)
	}
	return encoder{Scope: s, maxBytes: s.affordable(perByteMade), canonical: true}.spell(value)
}

// Metadata is the output's metadata: the record's own, with what METADATA gives laid over it. Null removes an entry.
// The caller must not change it.
func (r Rules) Metadata(s *Scope) (map[string][]byte, error) {
	if r.metadata == nil {
		return s.Metadata, nil
	}
	return run(r.metadata, s, asMetadata)
}

func asMetadata(s *Scope, value ref.Val) (map[string][]byte, error) {
	if isNull(value) {
		return s.Metadata, nil
	}
	given, ok := value.(*object)
	if !ok {
		return nil, fmt.Errorf("it gives a %s, not a map", typeName(value))
	}
	s.spend(len(s.Metadata)+len(s.read(given).members), perSlot)
	metadata := map[string][]byte{}
	maps.Copy(metadata, s.Metadata)
	for _, m := range given.members {
		if !utf8.ValidString(m.name) {
			return nil, errNotText
		}
		if isNull(unwrap(m.value)) {
			delete(metadata, m.name)
			continue
		}
		spelled, err := encoder{Scope: s, maxBytes: s.affordable(perByteMade)}.spell(unwrap(m.value))
		if err != nil {
			return nil, err
		}
		s.spend(len(spelled), perByteMade)
		metadata[m.name] = spelled
	}
	return metadata, nil
}

// Filter is the condition of a query over records or rows. The zero Filter keeps all. It is safe for concurrent use.
type Filter struct{ rules Rules }

// NewFilter refuses a condition that is wrong whatever the record. An empty one keeps all.
func NewFilter(where string) (Filter, error) {
	rules, err := Clauses{Where: where}.Compile()
	return Filter{rules}, err
}

// NewRowFilter is NewFilter for the rows of a store or an Index, which keep less than a record has.
func NewRowFilter(where string) (Filter, error) {
	filter, err := NewFilter(where)
	if err == nil && filter.rules.where.readsAny("metadata", "event_time") {
		return Filter{}, api.Disallow("WHERE is wrong: a row has no metadata or event_time").
			WithRemedy("use key, payload, raw and ingest_time, or filter the Feed with wwctl read --where")
	}
	return filter, err
}

// Keeps reports whether a record or a row meets the condition.
func (f Filter) Keeps(s *Scope) (bool, error) { return f.rules.Keeps(s) }

package expr

import (
	"errors"
	"fmt"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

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
	where, each, reshape, key, metadata, deleteWhen cel.Program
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
	env, err := recordEnv()
	if err != nil {
		return rules, err
	}
	if c.HasRow {
		_, issues := env.Compile(c.Where)
		rules.WhereUsesRow = c.Where != "" && issues.Err() != nil
		env, err = env.Extend(
			cel.Variable("row", cel.DynType),
			cel.Variable("row_raw", cel.BytesType),
			cel.Variable("matched", cel.BoolType),
		)
		if err != nil {
			return rules, err
		}
	}
	itemEnv := env
	if c.Each != "" {
		if itemEnv, err = env.Extend(cel.Variable("item", cel.DynType)); err != nil {
			return rules, err
		}
	}
	add := func(env *cel.Env, clause, text string, want *cel.Type) (program cel.Program) {
		if err == nil {
			program, err = compile(env, clause, text, want)
		}
		return program
	}
	rules.where = add(env, "WHERE", c.Where, cel.BoolType)
	rules.each = add(env, "EACH", c.Each, cel.DynType)
	rules.reshape = add(itemEnv, "SELECT", c.Select, cel.DynType)
	rules.key = add(itemEnv, "KEY", c.Key, cel.DynType)
	rules.metadata = add(itemEnv, "METADATA", c.Metadata, cel.DynType)
	rules.deleteWhen = add(itemEnv, "DELETE WHEN", c.DeleteWhen, cel.BoolType)
	return rules, err
}

// Keeps reports whether a record passes WHERE.
func (r Rules) Keeps(s *Scope) (bool, error) {
	if r.where == nil {
		return true, nil
	}
	return holds("WHERE", r.where, s)
}

// Deletes reports whether DELETE WHEN makes the output a tombstone.
func (r Rules) Deletes(s *Scope) (bool, error) {
	if r.deleteWhen == nil {
		return false, nil
	}
	return holds("DELETE WHEN", r.deleteWhen, s)
}

func holds(clause string, program cel.Program, s *Scope) (bool, error) {
	value, err := eval(program, s)
	if err != nil {
		return false, fmt.Errorf("%s failed: %w", clause, err)
	}
	keep, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("%s failed: it is neither true nor false", clause)
	}
	return bool(keep), nil
}

// Item is an element of what EACH gave. It belongs to the Scope that it came from.
type Item struct{ value ref.Val }

// Each gives the elements that outputs are made for: set Scope.Item to each in turn. Null has none.
// Without EACH there is one, the zero Item.
func (r Rules) Each(s *Scope) ([]Item, error) {
	if r.each == nil {
		return []Item{{}}, nil
	}
	value, err := eval(r.each, s)
	if err != nil {
		return nil, fmt.Errorf("EACH failed: %w", err)
	}
	list, ok := value.(traits.Lister)
	if !ok {
		return nil, errors.New("EACH failed: it gives no list")
	}
	var items []Item
	for elements := list.Iterator(); elements.HasNext() == types.True; {
		items = append(items, Item{elements.Next()})
	}
	return items, nil
}

// Payload is what SELECT makes of a record: bytes as they are, and anything else as JSON.
// Without SELECT it is the Item, if there is one, and otherwise the record's own.
func (r Rules) Payload(s *Scope) (payload []byte, err error) {
	value := s.Item.value
	switch {
	case r.reshape != nil:
		if value, err = eval(r.reshape, s); err != nil {
			return nil, fmt.Errorf("SELECT failed: %w", err)
		}
	case value == nil:
		return s.Payload, nil
	}
	if raw, ok := value.(types.Bytes); ok {
		return raw, nil
	}
	s.decoder.encoding = true
	payload, err = appendJSON(nil, value)
	s.decoder.encoding = false
	if err != nil {
		return nil, fmt.Errorf("SELECT failed: %w", err)
	}
	return payload, nil
}

// Key is the output's key: what KEY gives, or else the record's own.
func (r Rules) Key(s *Scope) ([]byte, error) {
	if r.key == nil {
		return s.Key, nil
	}
	value, err := eval(r.key, s)
	if err != nil {
		return nil, fmt.Errorf("KEY failed: %w", err)
	}
	return spell(value)
}

// Metadata is the output's metadata: the record's own, with what METADATA gives laid over it.
func (r Rules) Metadata(s *Scope) (map[string][]byte, error) {
	if r.metadata == nil {
		return s.Metadata, nil
	}
	value, err := eval(r.metadata, s)
	if err != nil {
		return nil, fmt.Errorf("METADATA failed: %w", err)
	}
	given, ok := value.(traits.Mapper)
	if !ok {
		return nil, errors.New("METADATA failed: it gives no map")
	}
	metadata := map[string][]byte{}
	for name, value := range s.Metadata {
		metadata[name] = value
	}
	for names := given.Iterator(); err == nil && names.HasNext() == types.True; {
		name := names.Next()
		metadata[fmt.Sprint(name.Value())], err = spell(given.Get(name))
	}
	return metadata, err
}

func spell(value ref.Val) ([]byte, error) {
	switch v := value.(type) {
	case types.Bytes:
		return v, nil
	case types.String:
		return []byte(v), nil
	}
	return appendJSON(nil, value)
}

// Filter is the condition of a query over records or rows. The zero Filter keeps all. It is safe for concurrent use.
type Filter struct{ rules Rules }

// NewFilter refuses a condition that is wrong whatever the record. An empty one keeps all.
func NewFilter(where string) (Filter, error) {
	rules, err := Clauses{Where: where}.Compile()
	return Filter{rules}, err
}

// Keeps reports whether a record or a row meets the condition.
func (f Filter) Keeps(s *Scope) (bool, error) { return f.rules.Keeps(s) }

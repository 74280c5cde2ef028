package operate

import (
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// noTombstones comes first where records are totalled. Everywhere else, each stage lets a tombstone through.
type noTombstones struct{ next Stage }

func (n noTombstones) Take(s *Step, r *Record) error {
	if r.Tombstone {
		return errFiltered
	}
	return n.next.Take(s, r)
}

// eventTime is TIME.
type eventTime struct {
	field api.Field
	next  Stage
}

func (e eventTime) Take(s *Step, r *Record) error {
	switch at, err := e.of(r); {
	case err == nil:
		r.Event = at
	case !r.Tombstone:
		r.Untimed = true
		return fmt.Errorf("TIME failed: %w", err)
	}
	return e.next.Take(s, r)
}

func (e eventTime) of(r *Record) (api.Nanos, error) {
	value, err := r.Fields.Value(e.field)
	if err != nil {
		return 0, err
	}
	if value.Kind == api.ValueNull {
		return 0, fmt.Errorf("%v is null or missing", e.field)
	}
	at, err := scalar.TimeOf(value, nil)
	if err == nil && !time.Unix(0, at.UnixNano()).Equal(at) {
		err = fmt.Errorf("%v: %s is not in the years 1678 to 2261", e.field, value.Data)
	}
	return api.Nanos(at.UnixNano()), err
}

// where is WHERE.
type where struct {
	rules expr.Rules
	next  Stage
}

func (w where) Take(s *Step, r *Record) error {
	if err := passes(w.rules, r); err != nil {
		return err
	}
	return w.next.Take(s, r)
}

// passes gives the verdict of WHERE.
func passes(rules expr.Rules, r *Record) error {
	if r.Tombstone {
		return nil
	}
	keep, err := rules.Keeps(&r.Scope)
	if err == nil && !keep {
		return errFiltered
	}
	return err
}

// each is EACH. It passes a record on once for each element.
type each struct {
	rules expr.Rules
	next  Stage
}

func (e each) Take(s *Step, r *Record) error {
	items, err := e.rules.Each(&r.Scope)
	switch {
	case len(items) == 0 && r.Tombstone:
		return e.next.Take(s, r)
	case err != nil:
		return err
	case len(items) == 0:
		return errFiltered
	}
	for _, r.Item = range items {
		if err := e.next.Take(s, r); err != nil {
			return err
		}
	}
	return nil
}

// reshape is SELECT before totals, whose fields then read what it gives.
type reshape struct {
	rules expr.Rules
	next  Stage
}

func (p reshape) Take(s *Step, r *Record) (err error) {
	whole := r.Fields
	r.Fields = extract.Record{Content: r.Content, Zone: whole.Zone}
	if r.Fields.Payload, err = p.rules.Payload(&r.Scope); err == nil {
		err = p.next.Take(s, r)
	}
	r.Fields = whole
	return err
}

package catalog

import (
	"cmp"
	"iter"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// resource tells DESCRIBE, SHOW, RENAME and DROP what they need of one kind.
type resource[R Row, View any] struct {
	label
	table func(*State) *Table[R]
	view  func(State, R) View
	// see says whose name a caller may learn and describe. manage says whose it
	// may drop, and with the new name, rename.
	see    func(a Access, name string) error
	manage func(a Access, name, newName string) error

	// The rest may be left out.

	// uses yields the rows that keep the resource with the id from being dropped.
	uses func(s State, id uuid.UUID) iter.Seq[R]
	// renaming may refuse or adjust a row that has been given its new name.
	renaming func(s *State, row *R, oldName string) error
	// dropping clears up after a row that has been marked dropped.
	dropping func(s *State, row *R) *Fence
}

// kind is a resource of any row type.
type kind interface {
	names() label
	maySee(a Access, name string) error
	mayManage(a Access, name, newName string) error
	// visible yields the names that the caller may see, in order.
	visible(a Access, after string) iter.Seq[string]
	lookUp(s State, name string) (Meta, error)
	user(s State, id uuid.UUID) (Meta, bool)

	describe(s State, name string) (api.Result, error)
	show(a Access, c api.Show) api.Result
	rename(s *State, c api.Rename) (Effect, error)
	drop(s *State, name string) (Effect, error)
}

func (r resource[R, View]) names() label { return r.label }

func (r resource[R, View]) maySee(a Access, name string) error { return r.see(a, name) }

func (r resource[R, View]) mayManage(a Access, name, newName string) error {
	return r.manage(a, name, cmp.Or(newName, name))
}

func (r resource[R, View]) visible(a Access, after string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for row := range r.table(&a.State).After(after) {
			if name := row.meta().Name; r.see(a, name) == nil && !yield(name) {
				return
			}
		}
	}
}

func (r resource[R, View]) find(s State, name string) (R, error) {
	return find(*r.table(&s), r.label, name)
}

func (r resource[R, View]) lookUp(s State, name string) (Meta, error) {
	row, err := r.find(s, name)
	return row.meta(), err
}

func (r resource[R, View]) user(s State, id uuid.UUID) (Meta, bool) {
	if r.uses == nil {
		return Meta{}, false
	}
	row, ok := first(r.uses(s, id))
	return row.meta(), ok
}

func (r resource[R, View]) describe(s State, name string) (api.Result, error) {
	row, err := r.find(s, name)
	if err != nil {
		return api.Result{}, err
	}
	return NewResult("DESCRIBE", r.view(s, row), "%s %s", r.noun, name), nil
}

func (r resource[R, View]) show(a Access, c api.Show) api.Result {
	return page(c, r.plural, r.visible(a, c.After), func(name string) (string, View) {
		row, _ := r.table(&a.State).Named(name)
		return name, r.view(a.State, row)
	})
}

func (r resource[R, View]) rename(s *State, c api.Rename) (Effect, error) {
	row, err := r.find(*s, c.Current)
	err = cmp.Or(err, checkFree(*r.table(s), c.New))
	if err != nil {
		return Effect{}, err
	}
	metaOf(&row).Name = c.New
	if r.renaming != nil {
		if err := r.renaming(s, &row, c.Current); err != nil {
			return Effect{}, err
		}
	}
	put(s, r.table(s), row)
	return done("RENAME", r.view(*s, row), "renamed %s %s to %s", r.noun, c.Current, c.New)
}

func (r resource[R, View]) drop(s *State, name string) (Effect, error) {
	row, err := r.find(*s, name)
	if err != nil {
		return Effect{}, err
	}
	var fence *Fence
	metaOf(&row).Dropped = true
	if r.dropping != nil {
		fence = r.dropping(s, &row)
	}
	put(s, r.table(s), row)
	return Effect{Result: NewResult("DROP", r.view(*s, row), "dropped %s %s", r.noun, name), Fence: fence}, nil
}

// taken answers a CREATE whose name is in use.
func (r resource[R, View]) taken(s State, statement string, holder R, ifNotExists bool) (Effect, error) {
	name := holder.meta().Name
	if !ifNotExists {
		return Effect{}, errTaken(name)
	}
	return done(statement, r.view(s, holder), "%s %s was there already", r.noun, name)
}

// page answers SHOW with rows that lie past its After, up to its Limit. entry
// gives a row's view, and the After that would follow it.
func page[R, View any](c api.Show, what string, rows iter.Seq[R], entry func(R) (string, View)) api.Result {
	views := []View{}
	last := ""
	next := ""
	for row := range rows {
		if c.Limit > 0 && uint64(len(views)) == c.Limit {
			next = last
			break
		}
		key, view := entry(row)
		views = append(views, view)
		last = key
	}
	return NewPage(views, what, next)
}

// NewPage is the answer to a SHOW, which goes on after next unless that is empty.
func NewPage[View any](views []View, what, next string) api.Result {
	result := NewResult("SHOW", views, "showing %s", what)
	result.Next = next
	if next != "" {
		result.Message += "; more follow AFTER " + next
	}
	return result
}

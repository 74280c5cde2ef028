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

	// permitDrop takes the place of manage for a drop.
	permitDrop func(a Access, name string) error
	// standing adds to a view what DESCRIBE and SHOW say of the present moment.
	standing func(a Access, row R, view *View)
	// uses yields the rows that keep the resource with the id from being dropped.
	uses func(s State, id uuid.UUID) iter.Seq[R]
	// renaming may refuse or adjust a row that has been given its new name.
	renaming func(s *State, row *R, oldName string) error
	// following has what was tied to the old name outlast a rename.
	following func(s *State, row *R, oldName string) *Fence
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
	users(s State, id uuid.UUID) iter.Seq[Meta]

	describe(a Access, name string) (api.Result, error)
	show(a Access, c api.Show) api.Result
	rename(s *State, p Proposal, c api.Rename) (Effect, error)
	drop(s *State, name string) (Effect, error)
}

func (r resource[R, View]) names() label { return r.label }

func (r resource[R, View]) maySee(a Access, name string) error { return r.see(a, name) }

func (r resource[R, View]) mayManage(a Access, name, newName string) error {
	if newName == "" && r.permitDrop != nil {
		return r.permitDrop(a, name)
	}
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

func (r resource[R, View]) users(s State, id uuid.UUID) iter.Seq[Meta] {
	return func(yield func(Meta) bool) {
		if r.uses == nil {
			return
		}
		for row := range r.uses(s, id) {
			if !yield(row.meta()) {
				return
			}
		}
	}
}

// present is the view that DESCRIBE and SHOW give.
func (r resource[R, View]) present(a Access, row R) View {
	view := r.view(a.State, row)
	if r.standing != nil {
		r.standing(a, row, &view)
	}
	return view
}

// mention is how a refusal speaks of a resource that the request did not name.
func (r resource[R, View]) mention(a Access, name string) string {
	if r.see(a, name) != nil {
		return "a " + r.noun + " that this key may not see"
	}
	return r.noun + " " + name
}

func (r resource[R, View]) describe(a Access, name string) (api.Result, error) {
	row, err := r.find(a.State, name)
	if err != nil {
		return api.Result{}, err
	}
	return NewResult("DESCRIBE", r.present(a, row), "%s %s", r.noun, name), nil
}

func (r resource[R, View]) show(a Access, c api.Show) api.Result {
	return page(c, r.plural, r.visible(a, c.After), func(name string) (string, View) {
		row, _ := r.table(&a.State).Named(name)
		return name, r.present(a, row)
	})
}

func (r resource[R, View]) rename(s *State, p Proposal, c api.Rename) (Effect, error) {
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
	var fence *Fence
	if r.following != nil && p.Rules >= RightsFollowData {
		fence = r.following(s, &row, c.Current)
	}
	put(s, r.table(s), row)
	result := NewResult("RENAME", r.view(*s, row), "renamed %s %s to %s", r.noun, c.Current, c.New)
	return Effect{Result: result, Fence: fence}, nil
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

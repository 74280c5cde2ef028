package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Alteration is a store's latest ALTER. It is Pending until a copy has brought its rows to the new Shape, or has found
// one that does not fit it.
type Alteration struct {
	Number  uint64 `json:"number"`
	Pending bool   `json:"pending,omitempty"`
	// To is the Shape that is wanted, while it is Pending.
	To *mutation.Shape `json:"to,omitempty"`
	// At is the time in a source Feed at which every copy makes it. It is zero until an index node has chosen one.
	At order.Stamp `json:"at,omitempty"`
	// Refused says that a row stood in its way.
	Refused bool `json:"refused,omitempty"`
	// Earlier has those before it, oldest first, so that a copy which lags makes each at its own time.
	Earlier []PastAlteration `json:"earlier,omitempty"`
}

// keptAlterations bounds Earlier. A copy that has missed more may come to other rows, and is then outvoted.
const keptAlterations = 16

// PastAlteration is one that another has followed.
type PastAlteration struct {
	Number  uint64      `json:"number"`
	At      order.Stamp `json:"at,omitempty"`
	Refused bool        `json:"refused,omitempty"`
	// Shape is the one that it left.
	Shape mutation.Shape `json:"shape"`
}

// AlterationReport gives a pending Alteration its time or, without one, its outcome. The first of each counts.
type AlterationReport struct {
	Rowset  uuid.UUID   `json:"rowset"`
	Number  uint64      `json:"number"`
	At      order.Stamp `json:"at,omitempty"`
	Refused bool        `json:"refused,omitempty"`
}

// Settled is the Number of the last alteration whose outcome is known.
func (a Alteration) Settled() uint64 {
	if a.Pending {
		return a.Number - 1
	}
	return a.Number
}

// WasRefused reports whether a row stood in the way of this alteration, or of an Earlier one, by its Number.
func (a Alteration) WasRefused(number uint64) bool {
	refused := func(past PastAlteration) bool { return past.Number == number && past.Refused }
	return a.Number == number && a.Refused || slices.ContainsFunc(a.Earlier, refused)
}

// next begins the alteration after a settled one, which left the Shape from.
func (a Alteration) next(from, to mutation.Shape) Alteration {
	next := Alteration{Number: a.Number + 1, Pending: true, To: &to}
	if a.Number > 0 {
		kept := a.Earlier[max(len(a.Earlier)+1-keptAlterations, 0):]
		past := PastAlteration{Number: a.Number, At: a.At, Refused: a.Refused, Shape: from}
		next.Earlier = append(slices.Clip(kept), past)
	}
	return next
}

func (a Alteration) view() api.Alteration {
	return api.Alteration{Number: a.Number, Pending: a.Pending, Refused: a.Refused}
}

// WantedShape is the one that the rows are to have.
func (r Rowset) WantedShape() mutation.Shape {
	if r.Alteration.Pending {
		return *r.Alteration.To
	}
	return r.Shape
}

// FirstShape is the one that a generation began with.
func (r Rowset) FirstShape(g Build) mutation.Shape {
	if g.Shape != nil {
		return *g.Shape
	}
	return r.Shape
}

func (s *State) alterStore(p Proposal, c api.AlterStateStore) (Effect, error) {
	store, err := stateStores.find(*s, c.Name)
	if err != nil {
		return Effect{}, err
	}
	if store.Alteration.Pending {
		return Effect{}, api.Disallow("StateStore %s is still being altered", c.Name).
			WithRemedy("try again once DESCRIBE STATESTORE no longer shows that as pending")
	}
	if !store.Manual && !s.Feeds.Has(store.Feed) {
		return Effect{}, api.Errorf(api.SourceLost, "%s cannot be altered, because its Feed has been dropped", c.Name).
			WithRemedy("leave it as it is, or drop it")
	}
	to := store.Shape
	switch {
	case c.AddKey != nil:
		to, err = store.WithKey(*c.AddKey, store.Manual)
	case c.DropKey != "":
		to, err = store.WithoutKey(c.DropKey)
	case c.Expire != nil:
		to.Expire = *c.Expire
	default:
		to, err = store.WithColumns(c.AddColumns)
	}
	if err == nil {
		err = p.access(*s).checkPipesOf(store, c)
	}
	if err != nil {
		return Effect{}, err
	}
	for _, g := range []*Build{&store.Active, &store.Building} {
		if g.Number > 0 {
			g.Shape = new(store.FirstShape(*g))
		}
	}
	store.Alteration = store.Alteration.next(store.Shape, to)
	s.putRowset(store)
	return done("ALTER STATE STORE", store.StoreView(), "altering StateStore %s", c.Name)
}

// checkPipesOf refuses an alteration that would stop a Pipe.
func (a Access) checkPipesOf(store Rowset, c api.AlterStateStore) error {
	for pipe := range a.pipesUsing(store.ID) {
		writes := pipe.WritesStore() && pipe.Store == store.ID
		enrich := pipe.Operation.Enrichment
		looksUp := pipe.LookupStore() == store.ID && enrich != nil && enrich.Named != nil && *enrich.Named == c.DropKey
		fills := writes && pipe.Operation.Compute == nil && slices.Contains(paneKeys, api.NamedKey{Name: c.DropKey})
		switch {
		case looksUp || fills:
			return api.Disallow("the named key %s is used by %s", c.DropKey, pipes.mention(a, pipe.Name)).
				WithRemedy("drop or replace that Pipe first")
		case writes && c.AddKey != nil && mayRefuseRows(*c.AddKey):
			return api.Disallow("the named key %s could refuse the rows that %s writes", c.AddKey.Name,
				pipes.mention(a, pipe.Name)).WithRemedy("leave out UNIQUE and AS")
		}
	}
	return nil
}

func mayRefuseRows(key api.NamedKey) bool {
	return key.Unique || key.Extractor != nil && key.Extractor.Type != ""
}

func (s *State) advanceAlteration(report AlterationReport) {
	store, ok := s.StateStores.Get(report.Rowset)
	a := &store.Alteration
	switch {
	case !ok || store.Dropped || !a.Pending || a.Number != report.Number, report.At != 0 && a.At != 0:
		return
	case report.At != 0:
		a.At = report.At
	case report.Refused:
		a.Pending, a.To, a.Refused = false, nil, true
	default:
		store.Shape = *a.To
		a.Pending, a.To = false, nil
	}
	s.putRowset(store)
}

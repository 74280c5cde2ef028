package catalog

import (
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// paneKeys are the named keys that the store of a window without COMPUTE must have.
var paneKeys = []api.NamedKey{{Name: "key"}, {Name: "pane"}}

// createTotalsStore makes the store of a window that names none, and a COMPUTE's table that is not there yet.
// Only the first is the Pipe's own, and goes with it. It returns a command that names the store.
func (s *State) createTotalsStore(p Proposal, pipe Pipe, c api.DefinePipe) (api.DefinePipe, error) {
	op := pipe.Operation
	_, there := s.StateStores.Named(c.OutputStore)
	switch {
	case op.Kind != api.OperationWindow || there || c.OutputStore != "" && op.Compute == nil:
		return c, nil
	case c.OutputStore != "":
		p.Seed = tablePart.of(pipe.ID)
	default:
		p.Seed = storePart.of(pipe.ID)
		c.OutputStore = c.Name
		if _, taken := s.StateStores.Named(c.Name); taken {
			return c, api.Disallow("the Pipe needs its name for its store, but StateStore %s has it", c.Name).
				WithRemedy("choose another name, or write TO STATESTORE %s", c.Name)
		}
	}
	define := api.DefineStateStore{Name: c.OutputStore, Source: api.StoreSource{Kind: api.SourceManual}}
	if op.Compute == nil {
		define.NamedKeys = paneKeys
	} else {
		define.Schema = new(op.Table())
	}
	_, err := s.defineStore(p, define)
	return c, err
}

// permitTable asks of a Pipe that makes a table what DEFINE STATESTORE would.
func (a Access) permitTable(c api.DefinePipe) error {
	if _, there := a.StateStores.Named(c.OutputStore); there || c.OutputStore == "" || c.Operation.Compute == nil {
		return nil
	}
	return a.InDomain(api.Manage, api.KindStateStore, c.OutputStore)
}

// checkTotalsStore refuses a store that cannot hold an Operation's totals, or holds those of another Pipe.
func (a Access) checkTotalsStore(store Rowset, op api.Operation) error {
	hasPaneKeys := slices.Contains(store.Keys, paneKeys[0]) && slices.Contains(store.Keys, paneKeys[1])
	refuses := func(key api.NamedKey) bool {
		return mayRefuseRows(key) && (key.Extractor != nil || store.ColumnOf(key) >= 0)
	}
	switch {
	case op.Compute == nil && (!store.Manual || store.Schema != nil || !hasPaneKeys):
		return api.Disallow("StateStore %s cannot hold windows", store.Name).
			WithRemedy("define one with no Feed, no columns and these keys, not unique: " +
				"DEFINE STATESTORE name KEYS key, pane")
	case op.Compute != nil && (!store.Manual || store.Schema != nil && !fits(api.RowSchema(*store.Schema), op.Table())):
		return api.Disallow("StateStore %s has a Feed or columns that these totals do not fit", store.Name).
			WithRemedy("name a store that is not there yet, and the Pipe makes it with the right columns")
	case op.Compute != nil && slices.ContainsFunc(store.Keys, func(key api.NamedKey) bool { return key.Unique }):
		return api.Disallow("StateStore %s has a unique key, which could refuse a row of totals", store.Name).
			WithRemedy("drop that key, or name another store")
	case slices.ContainsFunc(store.WantedShape().Keys, refuses):
		return api.Disallow("StateStore %s has a named key that could refuse the Pipe's rows", store.Name).
			WithRemedy("drop the key, and add it again without UNIQUE and AS")
	}
	for other := range a.pipesUsing(store.ID) {
		if other.WritesStore() && other.Store == store.ID {
			return api.Disallow("StateStore %s holds the windows of %s", store.Name, pipes.mention(a, other.Name)).
				WithRemedy("give each window a store of its own")
		}
	}
	return nil
}

// fits reports whether a store has a table's key and columns. It may have gained others since.
func fits(store, table api.RowSchema) bool {
	return store.NullableKey == table.NullableKey && slices.Equal(store.PrimaryKey, table.PrimaryKey) &&
		len(store.Columns) >= len(table.Columns) && slices.Equal(store.Columns[:len(table.Columns)], table.Columns)
}

// Package catalogtest builds catalogs from WCL, for the tests of whatever reads one.
package catalogtest

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Stores are those of the three storage nodes that every Catalog has.
var Stores = []catalog.StoreID{{1}, {2}, {3}}

// Catalog stands in for control, and for a mirror that is never behind it. It is safe for concurrent use.
type Catalog struct {
	t      testing.TB
	issuer uuid.UUID

	mu      sync.Mutex
	state   catalog.State
	changed chan struct{}
}

// New makes a Riverbed's catalog, and runs a script on it.
func New(t testing.TB, script string) *Catalog {
	state := catalog.State{Version: catalog.Version{Riverbed: uuid.New()}}
	for i, store := range Stores {
		state = catalog.Register(state, catalog.Registration{Store: store, Name: fmt.Sprint("node-", i+1)}, 0)
	}
	c := From(t, state)
	c.Run(script)
	return c
}

// From goes on from a State, as a new leader of control would.
func From(t testing.TB, state catalog.State) *Catalog {
	return &Catalog{t: t, issuer: uuid.New(), state: state, changed: make(chan struct{})}
}

// State is the catalog as it is now.
func (c *Catalog) State() catalog.State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// Fresh is State, and never fails.
func (c *Catalog) Fresh(context.Context) (catalog.State, error) { return c.State(), nil }

// Feed resolves a Feed's name.
func (c *Catalog) Feed(_ context.Context, name string) (catalog.Feed, error) {
	return c.State().Feed(name)
}

// Loaded is always true.
func (c *Catalog) Loaded() bool { return true }

// Changed is closed by the next command.
func (c *Catalog) Changed() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changed
}

// Apply runs one command. A Feed gets one range.
func (c *Catalog) Apply(caller catalog.Caller, command api.Command) (effect catalog.Effect, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state, effect, err = catalog.Apply(c.state, catalog.Proposal{
		Command: api.Tagged{Command: command}, Caller: caller, Now: time.Now().UnixNano(), Issuer: c.issuer,
		Placement: [][]catalog.StoreID{Stores}, Workers: []string{"worker"}, Rules: catalog.CurrentRules,
	})
	close(c.changed)
	c.changed = make(chan struct{})
	return effect, err
}

// Run applies statements that must succeed.
func (c *Catalog) Run(script string) {
	c.t.Helper()
	commands, err := wcl.Parse(script)
	require.NoError(c.t, err)
	for _, command := range commands {
		_, err := c.Apply(catalog.Caller{}, command)
		require.NoError(c.t, err, "%+v", command)
	}
}

// Key issues a key that has just the given rights, such as "GRANT READ ON NAMESPACE shop.*".
func (c *Catalog) Key(name string, rights ...string) catalog.Caller {
	c.t.Helper()
	c.Run(fmt.Sprintf("CREATE ROLE %[1]s; ISSUE API KEY %[1]s ROLE %[1]s DIGEST %s", name, api.KeyDigest(name)))
	for _, right := range rights {
		c.Run(right + " TO ROLE " + name)
	}
	key, _ := c.State().Keys.Named(name)
	return catalog.Caller{Key: key.ID}
}

// Forget makes changes until the tombstones that there are now have been forgotten.
func (c *Catalog) Forget() {
	c.t.Helper()
	for now := c.State().Change; c.State().Forgotten < now; {
		c.Run("CREATE ROLE passing; DROP ROLE passing")
	}
}

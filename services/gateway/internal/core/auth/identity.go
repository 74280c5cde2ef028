// Package auth decides who a request is from, and holds it to its rights for as
// long as it lasts. The rights themselves are the catalog's.
package auth

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Identity is whose rights apply. The zero Identity has none.
//
// The gateway passes this around, never a catalog.Caller, whose zero value stands
// for the Riverbed itself in stored proposals.
type Identity struct {
	bootstrap, system bool
	key               uuid.UUID
}

// ForKey is the Identity of an issued key.
func ForKey(id uuid.UUID) Identity { return Identity{key: id} }

// System is the Riverbed acting on its own behalf. It has every right.
func System() Identity { return Identity{system: true} }

// Limited reports whether there is anything that the Identity may be refused.
func (who Identity) Limited() bool { return !who.bootstrap && !who.system }

// Caller is the Identity as the catalog and control know it.
func (who Identity) Caller() catalog.Caller {
	if who == (Identity{}) {
		return catalog.Caller{Key: uuid.Max} // no key has this id
	}
	return catalog.Caller{Bootstrap: who.bootstrap, Key: who.key}
}

// Access is what the Identity may do now. It fails if its key no longer works.
func (who Identity) Access(state catalog.State) (catalog.Access, error) {
	return state.Access(who.Caller(), time.Now().UnixNano())
}

// Check refuses an Identity that does not meet the rule in the given State.
func (who Identity) Check(state catalog.State, rule catalog.Rule) error {
	access, err := who.Access(state)
	if err != nil {
		return err
	}
	return rule(access)
}

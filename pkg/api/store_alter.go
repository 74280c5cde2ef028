package api

import (
	"cmp"
	"time"
)

// MaxExpire bounds how long a StateStore that expires rows keeps them.
const MaxExpire = 100 * 365 * 24 * time.Hour

// AlterStateStore is ALTER STATESTORE. It makes one of its changes to a store that may be in use, and answers with the
// StateStore once the rows have followed.
type AlterStateStore struct {
	Name string `json:"name"`
	// AddColumns are null in the rows that lack them, so none can be NotNull.
	AddColumns []Column `json:"add_columns,omitempty"`
	// AddKey is filled from the rows: by its Extractor, or else by the column of its name.
	AddKey  *NamedKey `json:"add_key,omitempty"`
	DropKey string    `json:"drop_key,omitempty"`
	// Expire is as in DefineStateStore, and covers the rows that are there. Zero keeps rows for ever.
	Expire *time.Duration `json:"expire_ns,omitempty"`
}

// Tag implements Command.
func (AlterStateStore) Tag() string { return "alter_state_store" }

// Validate implements Command. The columns are checked by the catalog.
func (c AlterStateStore) Validate() error {
	changes := 0
	for _, given := range []bool{len(c.AddColumns) > 0, c.AddKey != nil, c.DropKey != "", c.Expire != nil} {
		if given {
			changes++
		}
	}
	err := CheckName(c.Name)
	switch {
	case changes != 1:
		return Disallow("ALTER STATESTORE names %d changes", changes).
			WithRemedy("give one of add_columns, add_key, drop_key and expire_ns")
	case c.AddKey != nil:
		return cmp.Or(err, c.AddKey.check(c.AddKey.Extractor != nil))
	case c.Expire != nil:
		return cmp.Or(err, checkExpire(*c.Expire))
	}
	return err
}

func checkExpire(expire time.Duration) error {
	if expire < 0 || expire > MaxExpire {
		return Disallow("rows cannot expire after %v", expire).WithRemedy("give up to 100 years, or none")
	}
	return nil
}

// Alteration is how the latest ALTER of a StateStore stands.
type Alteration struct {
	// Number counts the store's alterations, from 1.
	Number uint64 `json:"number"`
	// Pending says that the rows have yet to follow. Until then the store is described as it was.
	Pending bool `json:"pending,omitempty"`
	// Refused says that a row stood in its way, so the store is as it was. A CopyStatus says which.
	Refused bool `json:"refused,omitempty"`
}

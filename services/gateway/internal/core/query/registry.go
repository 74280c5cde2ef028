package query

import (
	"context"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The published SDKs look a resource's schemas up in the registry before they first write to it. They
// take "not found" or "does not exist" in a refusal to mean that it has none, and remember that for
// good. So only an absent registry may be refused in those words.

// registryTimeout is how long control may take to confirm that there is no registry.
const registryTimeout = 500 * time.Millisecond

// registry goes by the mirror if control is silent. Most Riverbeds have no registry, and their SDKs
// must be able to begin writing while control is down.
func (s Service) registry(ctx context.Context) (catalog.Rowset, error) {
	if store, err := s.Catalog.State().StateStore(api.SchemaRegistry); err == nil {
		return store, nil
	}
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	state, _ := s.Catalog.Fresh(ctx) // after a failure it is the last that was heard
	return state.StateStore(api.SchemaRegistry)
}

// MayLookUp is the rule for reading one row of a store. A key needs no right to the schema registry
// in order to get the schemas of what it may read or write.
func MayLookUp(store string, key api.RowKey) catalog.Rule {
	return func(a catalog.Access) error {
		refusal := a.On(api.Read, api.KindStateStore, store)
		if refusal == nil || store != api.SchemaRegistry || a.Denies(api.Read, api.KindStateStore, store) {
			return refusal
		}
		resource, side, _ := strings.Cut(string(key.Key), "|")
		isSchema := len(key.Primary) == 0 && (side == "key" || side == "message")
		mayUse := a.On(api.Write, api.KindFeed, resource) == nil || a.On(api.Read, api.KindFeed, resource) == nil
		if isSchema && mayUse {
			return nil
		}
		return refusal
	}
}

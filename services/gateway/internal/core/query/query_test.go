package query

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
)

const withRegistry = "CREATE DOMAIN whitewater; DEFINE STATESTORE " + api.SchemaRegistry

// absentWords are those that SDKs take for "there is no schema".
const absentWords = "(?i)not found|does not exist"

// outage is index nodes that do not answer.
type outage struct{ Router }

func (outage) Read(context.Context, catalog.Rowset, indexrpc.RowQuery) (indexrpc.Rows, error) {
	return indexrpc.Rows{}, api.Errorf(api.StoreUnavailable, "no index node answers")
}

// lagging is a mirror that has missed every change.
type lagging struct{ *catalogtest.Catalog }

func (lagging) State() catalog.State { return catalog.State{} }

func TestAnOutageOfTheRegistryDoesNotPassForAnAbsentSchema(t *testing.T) {
	s := Service{Catalog: catalogtest.New(t, withRegistry), Router: outage{}}
	store, err := s.Store(t.Context(), api.SchemaRegistry)
	require.NoError(t, err)
	_, lookup := s.Lookup(t.Context(), store, api.Lookup{RowKey: api.RowKey{Key: []byte("shop.orders|message")}})
	_, listing := s.Iterate(t.Context(), store, api.Iterate{})
	for _, err := range []error{lookup, listing} {
		require.ErrorIs(t, err, api.TryAgain)
		require.NotRegexp(t, absentWords, err.Error())
	}
}

func TestTheRegistryIsAbsentOnlyIfControlSaysSoToo(t *testing.T) {
	c := catalogtest.New(t, "CREATE DOMAIN shop")
	s := Service{Catalog: lagging{c}}
	_, err := s.Store(t.Context(), api.SchemaRegistry)
	require.Regexp(t, absentWords, err.Error())

	c.Run(withRegistry)
	_, err = s.Store(t.Context(), api.SchemaRegistry)
	require.NoError(t, err)
}

func TestAKeyGetsTheSchemasOfJustWhatItMayUse(t *testing.T) {
	c := catalogtest.New(t, withRegistry+"; DEFINE STATESTORE whitewater.other")
	app := c.Key("app", "GRANT WRITE ON NAMESPACE shop.*")
	denied := c.Key("denied", "GRANT WRITE ON NAMESPACE shop.*", "DENY READ ON NAMESPACE whitewater.*")
	lookUp := func(caller catalog.Caller, name, key string) error {
		return auth.ForKey(caller.Key).Check(c.State(), MayLookUp(name, api.RowKey{Key: []byte(key)}))
	}

	require.NoError(t, lookUp(app, api.SchemaRegistry, "shop.orders|message"))
	require.NoError(t, lookUp(app, api.SchemaRegistry, "shop.orders|key"))
	for _, err := range []error{
		lookUp(app, api.SchemaRegistry, "bank.loans|message"),
		lookUp(app, api.SchemaRegistry, "shop.orders|secret"),
		lookUp(app, "whitewater.other", "shop.orders|message"),
		lookUp(denied, api.SchemaRegistry, "shop.orders|key"),
	} {
		require.ErrorIs(t, err, api.Unauthorized)
		require.NotRegexp(t, absentWords, err.Error())
	}
}

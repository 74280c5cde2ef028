package catalog

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAFeedTakesEachLimitFromItselfOrElseItsDomain(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.ok(`SET HISTORY POLICY ON DOMAIN shop MAX RETAINED BYTES 1000 EXPIRE AFTER 7d;
		SET HISTORY POLICY ON FEED shop.orders EXPIRE AFTER 90m`)
	orders := data[api.Feed](d, "DESCRIBE FEED shop.orders")
	require.Equal(t, &api.HistoryPolicy{ExpireAfter: 90 * time.Minute}, orders.HistoryPolicy)
	require.Equal(t, api.HistoryPolicy{ExpireAfter: 90 * time.Minute, MaxRetainedBytes: 1000},
		orders.EffectiveHistoryPolicy)
	require.Zero(t, data[api.Feed](d, "DESCRIBE FEED shop.eu.orders").EffectiveHistoryPolicy)

	d.ok("SET HISTORY POLICY ON DOMAIN shop EXPIRE AFTER 500ms; DROP HISTORY POLICY ON FEED shop.orders")
	require.Equal(t, *data[api.Domain](d, "DESCRIBE DOMAIN shop").HistoryPolicy,
		data[api.Feed](d, "DESCRIBE FEED shop.orders").EffectiveHistoryPolicy)
	require.Equal(t, api.HistoryPolicy{ExpireAfter: time.Second / 2},
		data[[]api.HistoryBinding](d, "SHOW HISTORY POLICIES")[0].Policy)
	d.refuses(api.NotFound, "DROP HISTORY POLICY ON FEED shop.orders",
		"SET HISTORY POLICY ON FEED shop.void EXPIRE AFTER 1s")
	d.refuses(api.NotSupported, "SET HISTORY POLICY ON FEED shop.orders EXPIRE AFTER 2d TIER AFTER 1d")
	d.refuses(api.NotAllowed, "SET HISTORY POLICY ON FEED shop.orders MAX RETAINED BYTES 18446744073709551615")
}

func TestHistoryPoliciesPageAndKeepToAKeysOwnDomain(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.ok("CREATE FEED shop.eu")
	for _, scope := range []string{"DOMAIN bank", "DOMAIN shop.eu", "FEED shop.eu", "FEED bank.loans"} {
		d.ok("SET HISTORY POLICY ON " + scope + " EXPIRE AFTER 1h")
	}
	require.Equal(t, "domain:shop.eu", d.ok("SHOW HISTORY POLICIES LIMIT 2").Next)
	require.Equal(t, "bank.loans shop.eu", d.names("SHOW HISTORY POLICIES AFTER domain:shop.eu"))

	banker := d.as("banker", "GRANT MANAGE ON NAMESPACE bank.*")
	require.Equal(t, "bank bank.loans", banker.names("SHOW HISTORY POLICIES"))
	banker.ok("DROP HISTORY POLICY ON DOMAIN bank")
	banker.refuses(api.Unauthorized, "SET HISTORY POLICY ON FEED shop.orders EXPIRE AFTER 1s",
		"DROP HISTORY POLICY ON DOMAIN shop.eu",
		"SPLIT FEED bank.loans", "DRAIN STORAGE NODE a", "SHOW STORAGE NODES", "RECOVER RIVERBED")
}

func TestNoRecordIsSetToExpireBeforeItsDelayEnds(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.ok("SET HISTORY POLICY ON FEED shop.orders EXPIRE AFTER 1h")
	d.refuses(api.NotAllowed, "CREATE SUBSCRIPTION shop.later FROM shop.orders DELIVERY DELAY 1h",
		"CREATE SUBSCRIPTION shop.later FROM DOMAIN shop DELIVERY DELAY 2h")

	d.ok(`CREATE SUBSCRIPTION shop.later FROM shop.orders DELIVERY DELAY 30m;
		SET HISTORY POLICY ON DOMAIN shop EXPIRE AFTER 20m`)
	d.refuses(api.NotAllowed, "SET HISTORY POLICY ON FEED shop.orders EXPIRE AFTER 30m",
		"DROP HISTORY POLICY ON FEED shop.orders")

	d.ok(`CREATE DOMAIN mail; CREATE SUBSCRIPTION mail.all FROM DOMAIN mail DELIVERY DELAY 1d;
		SET HISTORY POLICY ON FEED bank.loans EXPIRE AFTER 1h`)
	d.refuses(api.NotAllowed, "SET HISTORY POLICY ON DOMAIN mail EXPIRE AFTER 1h",
		"RENAME FEED bank.loans TO mail.loans")
	d.ok("SET HISTORY POLICY ON FEED bank.loans EXPIRE AFTER 2d; RENAME FEED bank.loans TO mail.loans")
}

package catalog_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const quotaDomains = `CREATE DOMAIN shop; CREATE DOMAIN free; CREATE DOMAIN spare;
	CREATE FEED shop.orders; CREATE FEED shop.copies; DEFINE STATESTORE shop.stock; CREATE FEED free.notes;
	SET QUOTA ON DOMAIN shop WRITE BYTES 1000 FEEDS 4; SET QUOTA ON DOMAIN spare FEEDS 1`

func applyUnderQuota(t *testing.T, c *catalogtest.Catalog, caller catalog.Caller, statement string) error {
	commands, err := wcl.Parse(statement)
	require.NoError(t, err)
	_, err = c.Apply(caller, commands[0])
	return err
}

func TestAQuotaIsReplacedWholeAndLifted(t *testing.T) {
	c := catalogtest.New(t, quotaDomains)
	quotaAfter := func(command api.Command) *api.Quota {
		effect, err := c.Apply(catalog.Caller{}, command)
		require.NoError(t, err)
		var domain api.Domain
		require.NoError(t, json.Unmarshal(effect.Result.Data, &domain))
		return domain.Quota
	}
	require.Equal(t, &api.Quota{ReadBytes: 7}, quotaAfter(api.SetQuota{Domain: "shop", Quota: api.Quota{ReadBytes: 7}}))
	require.Nil(t, quotaAfter(api.DropQuota{Domain: "shop"}))
	require.Nil(t, quotaAfter(api.DropQuota{Domain: "shop"}))

	_, err := c.Apply(catalog.Caller{}, api.SetQuota{Domain: "shop"})
	require.ErrorIs(t, err, api.NotAllowed)
	_, err = c.Apply(catalog.Caller{}, api.DropQuota{Domain: "void"})
	require.ErrorIs(t, err, api.NotFound)
}

func TestOnlyAnAdministratorGetsOutFromUnderAQuota(t *testing.T) {
	for statement, refusal := range map[string]api.Code{
		"SET QUOTA ON DOMAIN shop FEEDS 100":         api.Unauthorized,
		"DROP QUOTA ON DOMAIN shop":                  api.Unauthorized,
		"RENAME FEED shop.orders TO free.orders":     api.NotAllowed,
		"RENAME FEED free.notes TO shop.notes":       api.NotAllowed,
		"RENAME STATESTORE shop.stock TO free.stock": api.NotAllowed,
		"DROP DOMAIN spare":                          api.NotAllowed,
		"RENAME DOMAIN spare TO other":               api.NotAllowed,
	} {
		c := catalogtest.New(t, quotaDomains)
		team := c.Key("team", "GRANT MANAGE ON NAMESPACE shop.*", "GRANT MANAGE ON NAMESPACE free.*",
			"GRANT MANAGE ON NAMESPACE spare.*", "GRANT MANAGE ON NAMESPACE other.*")
		require.ErrorIs(t, applyUnderQuota(t, c, team, statement), refusal, statement)
		require.NoError(t, applyUnderQuota(t, c, team, "RENAME FEED shop.copies TO shop.doubles"))
		require.NoError(t, applyUnderQuota(t, c, c.Key("boss", "GRANT MANAGE ON NAMESPACE *"), statement), statement)
	}
}

func TestEverythingThatKeepsDataCountsAsAFeed(t *testing.T) {
	for _, statement := range []string{
		"CREATE FEED shop.more",
		"RENAME FEED free.notes TO shop.notes",
		"DEFINE STATESTORE shop.more",
		"CREATE INDEX shop.orders.bycity ON shop.orders FIELDS JSON city",
		"CREATE PIPE shop.copier FROM FEED shop.orders TO FEED shop.copies",
	} {
		c := catalogtest.New(t, quotaDomains+"; CREATE FEED shop.last")
		require.ErrorIs(t, applyUnderQuota(t, c, catalog.Caller{}, statement), api.QuotaExceeded, statement)
		c.Run("CREATE FEED IF NOT EXISTS shop.last; DROP FEED shop.last;" + statement)
		require.ErrorIs(t, applyUnderQuota(t, c, catalog.Caller{}, "CREATE FEED shop.last"), api.QuotaExceeded)
	}
}

func TestADomainPastItsFeedsKeepsWhatItHas(t *testing.T) {
	c := catalogtest.New(t, quotaDomains+"; SET QUOTA ON DOMAIN shop FEEDS 1")
	c.Run("RENAME FEED shop.orders TO shop.sales; SEAL FEED shop.sales; DROP FEED shop.copies")
}

func TestAKeysSoleDomainIsKnownOnlyIfItCanReachNoOther(t *testing.T) {
	c := catalogtest.New(t, quotaDomains+"; CREATE DOMAIN free.inner")
	soleDomain := func(name string, rights ...string) string {
		key := c.Key(name, rights...).Key
		domain, _ := c.State().SoleDomain(key, api.Write)
		return domain.Name
	}
	const writesShop = "GRANT WRITE ON NAMESPACE shop.*"
	require.Equal(t, "shop", soleDomain("team", "GRANT MANAGE ON NAMESPACE shop.*", "GRANT READ ON NAMESPACE *"))
	require.Equal(t, "shop", soleDomain("till", "GRANT WRITE ON NAMESPACE shop.orders"))
	require.Empty(t, soleDomain("both", writesShop, "GRANT WRITE ON NAMESPACE spare.*"))
	require.Empty(t, soleDomain("all", writesShop, "GRANT WRITE ON NAMESPACE *"))
	require.Empty(t, soleDomain("outer", "GRANT WRITE ON NAMESPACE free.*"))
	require.Empty(t, soleDomain("none"))
}

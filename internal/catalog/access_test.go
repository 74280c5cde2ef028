package catalog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const twoTenants = `CREATE DOMAIN shop; CREATE FEED shop.orders; CREATE FEED shop.cards;
	CREATE WRITER till TO shop.orders;
	CREATE DOMAIN shop.eu; CREATE FEED shop.eu.orders;
	CREATE DOMAIN bank; CREATE FEED bank.loans; CREATE WRITER teller TO bank.loans`

// as issues a key for a new Role with the rules, each such as "GRANT READ ON NAMESPACE *".
func (d fixture) as(name string, rules ...string) fixture {
	d.ok("CREATE ROLE " + name)
	for _, rule := range rules {
		d.ok(rule + " TO ROLE " + name)
	}
	issue := fmt.Sprintf("ISSUE API KEY %[1]s ROLE %[1]s DIGEST %s EXPIRES AT 200", name, api.KeyDigest(name))
	d.caller.Key = data[api.Key](d, issue).ID
	return d
}

func TestPatternsActionsAndDenials(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.as("r", "GRANT MANAGE ON NAMESPACE shop.*", "DENY READ ON NAMESPACE shop.cards",
		"DENY MANAGE ON NAMESPACE shop.eu.*", "GRANT WRITE ON NAMESPACE bank.loans")
	for question, want := range map[string]bool{
		"READ shop.orders": true, "WRITE shop.a.b": true, "READ shop": false, "READ shopping.x": false,
		"READ shop.cards": false, "WRITE shop.cards": true, "WRITE shop.eu.orders": false,
		"WRITE bank.loans": true, "READ bank.loans": false, "MANAGE bank.loans": false, "WRITE bank.loans.x": false,
	} {
		e := data[api.Explanation](d,
			"EXPLAIN ACCESS FOR ROLE r ACTION "+strings.Replace(question, " ", " ON FEED ", 1))
		require.Equal(t, want, e.Allowed, question)
		require.Equal(t, want, len(e.MatchedGrants) > 0 && len(e.MatchedDenies) == 0, question)
	}
}

func TestAKeyManagesItsOwnDomainAndNothingElse(t *testing.T) {
	app := newFixture(t, twoTenants).as("app", "GRANT MANAGE ON NAMESPACE shop.*", "DENY READ ON NAMESPACE shop.cards")
	app.ok(`CREATE DOMAIN IF NOT EXISTS shop; DESCRIBE DOMAIN shop; CREATE FEED shop.new;
		ALTER FEED shop.new COMMENT x; RENAME FEED shop.new TO shop.newer;
		CREATE WRITER w TO shop.newer; OPEN WRITER SESSION w; DESCRIBE WRITER w; DROP WRITER w; SEAL FEED shop.newer;
		DROP FEED shop.newer`)
	app.refuses(api.Unauthorized,
		"CREATE DOMAIN shop.us", "CREATE DOMAIN IF NOT EXISTS bank", "CREATE FEED shop.eu.returns",
		"DROP DOMAIN shop.eu",
		"RENAME FEED shop.orders TO bank.orders", "RENAME FEED bank.loans TO shop.loans",
		"RENAME FEED shop.cards TO shop.readable",
		"CREATE WRITER w TO bank.loans", "SEAL FEED bank.loans", "ALTER DOMAIN bank COMMENT x",
		"INSPECT PLACEMENT FOR FEED shop.orders",
		"CREATE ROLE mine", "RENAME ROLE app TO mine", "GRANT MANAGE ON NAMESPACE * TO ROLE app",
		"REVOKE DENY READ ON NAMESPACE shop.cards FROM ROLE app",
		"REVOKE API KEY app", "SHOW AUDIT EVENTS", "EXPLAIN ACCESS FOR ROLE app ACTION READ ON FEED bank.loans")
}

func TestADenialHoldsForAFeedThatLeavesADomainOrHasYetToCome(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.ok(`CREATE FEED IF NOT EXISTS shop.cards; CREATE SUBSCRIPTION shop.all FROM DOMAIN shop;
		RENAME FEED shop.cards TO bank.cards`)
	d.as("free", "GRANT READ ON NAMESPACE shop.*").ok("DESCRIBE SUBSCRIPTION shop.all")
	d.as("then", "GRANT READ ON NAMESPACE shop.*", "DENY READ ON NAMESPACE shop.cards").refuses(api.Unauthorized,
		"DESCRIBE SUBSCRIPTION shop.all")
	d.as("now", "GRANT READ ON NAMESPACE shop.*", "DENY READ ON NAMESPACE bank.*").refuses(api.Unauthorized,
		"DESCRIBE SUBSCRIPTION shop.all")

	const pipe = "CREATE PIPE shop.copy FROM SUBSCRIPTION shop.all TO FEED shop.orders"
	d.as("later", "GRANT MANAGE ON NAMESPACE shop.*", "DENY READ ON NAMESPACE shop.secrets").refuses(api.Unauthorized,
		pipe)
	d.as("owner", "GRANT MANAGE ON NAMESPACE shop.*").ok(pipe)
}

func TestAKeyLearnsNothingOfOtherDomains(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.as("banker", "GRANT MANAGE ON NAMESPACE bank.*")
	app := d.as("app", "GRANT MANAGE ON NAMESPACE shop.*", "DENY READ ON NAMESPACE shop.cards")
	for listing, want := range map[string]string{
		"DOMAINS": "shop", "FEEDS": "shop.eu.orders shop.orders", "WRITERS": "till", "ROLES": "app", "API KEYS": "app",
	} {
		require.Equal(t, want, app.names("SHOW "+listing))
	}
	require.NotContains(t, string(app.ok("SHOW GRANTS").Data), "bank")

	for _, pair := range [][3]string{
		{"DESCRIBE DOMAIN %s", "bank", "void"}, {"CREATE DOMAIN %s", "bank", "void"},
		{"CREATE FEED %s.x", "bank", "void"},
		{"DESCRIBE FEED bank.%s", "loans", "void"}, {"DROP FEED IF EXISTS bank.%s", "loans", "void"},
		{"DESCRIBE WRITER %s", "teller", "void"}, {"OPEN WRITER SESSION %s", "teller", "void"},
		{"DROP WRITER IF EXISTS %s", "teller", "void"},
	} {
		_, there := app.run(fmt.Sprintf(pair[0], pair[1]))
		_, absent := app.run(fmt.Sprintf(pair[0], pair[2]))
		require.ErrorIs(t, there, api.Unauthorized, pair[0])
		require.EqualError(t, absent, strings.ReplaceAll(there.Error(), pair[1], pair[2]))
	}
}

func TestOnlyVisibleNamesAreSuggested(t *testing.T) {
	d := newFixture(t, twoTenants)
	app := d.as("app", "GRANT READ ON NAMESPACE shop.*", "DENY READ ON NAMESPACE shop.cards")
	nearest := func(d fixture, name string) string {
		access, err := d.Access(d.caller, d.now)
		require.NoError(t, err)
		found, _ := access.Nearest(api.Reference{Kind: api.KindFeed, Name: name})
		return found
	}
	require.Equal(t, "shop.orders", nearest(app, "shop.odrers"))
	require.Equal(t, "shop.cards", nearest(d, "shop.card"))
	require.Empty(t, nearest(app, "shop.card"))
	require.Empty(t, nearest(d, "shop.payments"))
}

func TestRightsEndWithTheKeyTheGrantOrTheRole(t *testing.T) {
	d := newFixture(t, twoTenants)
	d.ok("SET OWNER OF WRITER till TO NONE")
	for i, ending := range []string{
		"REVOKE API KEY %s",
		"REVOKE WRITE ON NAMESPACE shop.orders FROM ROLE %s",
		"DENY MANAGE ON NAMESPACE * TO ROLE %s",
		"DROP ROLE %[1]s; CREATE ROLE %[1]s",
	} {
		name := fmt.Sprint("k", i)
		key := d.as(name, "GRANT READ, WRITE ON NAMESPACE shop.orders")
		key.ok("OPEN WRITER SESSION till")
		d.ok(fmt.Sprintf(ending, name))
		key.refuses(api.Unauthorized, "OPEN WRITER SESSION till")
	}
	key := d.as("expiring", "GRANT MANAGE ON NAMESPACE *")
	key.ok("CREATE DOMAIN early")
	key.now = 200
	key.refuses(api.Unauthorized, "CREATE DOMAIN late", "SHOW FEEDS")
}

func TestGrantsAndKeysFollowTheProtocol(t *testing.T) {
	d := newFixture(t, `CREATE ROLE r; GRANT READ, WRITE ON NAMESPACE a.* TO ROLE r;
		GRANT WRITE ON NAMESPACE a.* TO ROLE r`)
	d.refuses(api.AlreadyExists, "GRANT WRITE READ READ ON NAMESPACE a.* TO ROLE r")
	d.refuses(api.InvalidName, "GRANT READ ON NAMESPACE a* TO ROLE r", "GRANT READ ON NAMESPACE *.a TO ROLE r")
	d.refuses(api.NotFound, "REVOKE DENY READ ON NAMESPACE a.* FROM ROLE r",
		"REVOKE MANAGE ON NAMESPACE a.* FROM ROLE r")
	require.Equal(t, api.Revocation{
		Role: "r", Namespace: "a.*", Effect: api.Allow, ActionsRevoked: []api.Action{api.Write}, GrantsChanged: 2,
	},
		data[api.Revocation](d, "REVOKE WRITE, MANAGE ON NAMESPACE a.* FROM ROLE r"))
	grants := data[[]api.Grant](d, "SHOW GRANTS")
	require.Len(t, grants, 1)
	require.Equal(t, []api.Action{api.Read}, grants[0].Actions)

	digest := api.KeyDigest("")
	require.Equal(t, "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262", digest,
		"BLAKE3's published vector")
	issue := "ISSUE API KEY k ROLE r DIGEST "
	require.Equal(t, data[api.Key](d, issue+strings.ToUpper(digest)), data[api.Key](d, issue+digest))
	d.refuses(api.AlreadyExists, issue+digest+" EXPIRES AT 500")
	d.refuses(api.NotAllowed, "ISSUE API KEY twin ROLE r DIGEST "+digest, issue+"abc",
		"ISSUE API KEY old ROLE r DIGEST "+api.KeyDigest("x")+" EXPIRES AT 100")
	d.ok("REVOKE API KEY k; " + issue + api.KeyDigest("new"))
	require.Equal(t, "k k", d.names("SHOW API KEYS"))
	require.NotContains(t, string(d.ok("SHOW API KEYS").Data), digest)
	_, works := d.KeyWithDigest(digest)
	require.False(t, works)
}

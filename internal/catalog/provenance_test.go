package catalog

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const cardFeeds = `CREATE DOMAIN shop; CREATE FEED shop.cards; CREATE FEED shop.orders; CREATE FEED shop.out;
	CREATE FEED shop.bad; CREATE DOMAIN hub; CREATE FEED hub.events;`

func deniedCards(d fixture, name string) fixture {
	return d.as(name, "GRANT READ, WRITE ON NAMESPACE *", "DENY READ ON NAMESPACE shop.cards")
}

func TestADenialCoversWhatIsBuiltFromItsFeed(t *testing.T) {
	const (
		latest  = "DEFINE STATESTORE shop.latest FROM FEED shop.cards;"
		forward = "CREATE PIPE shop.p FROM FEED shop.cards TO FEED shop.out;"
		onward  = "CREATE PIPE shop.q FROM FEED shop.out TO FEED hub.events;"
		enrich  = latest + "CREATE PIPE shop.p FROM FEED shop.orders TO FEED shop.out " +
			"ENRICH STATESTORE shop.latest BY KEY MISS QUARANTINE shop.bad;"
		join = "CREATE PIPE shop.p FROM FEED shop.orders JOIN FEED shop.cards ON KEY = KEY WITHIN 1m " +
			"TO FEED shop.out;"
		view    = latest + "CREATE PIPE shop.p FROM STATESTORE shop.latest COMPUTE n = COUNT;"
		departs = `CREATE SUBSCRIPTION shop.all FROM DOMAIN shop;
			CREATE PIPE shop.p FROM SUBSCRIPTION shop.all TO FEED hub.events;`
	)
	for _, c := range []struct{ script, covered string }{
		{latest, "STATESTORE shop.latest"},
		{latest + "DROP FEED shop.cards", "STATESTORE shop.latest"},
		{"CREATE INDEX shop.i ON shop.cards FIELDS KEY", "INDEX shop.i"},
		{forward, "FEED shop.out"},
		{forward + "CREATE READER r FROM shop.out", "READER r"},
		{forward + "CREATE SUBSCRIPTION shop.s FROM shop.out", "SUBSCRIPTION shop.s"},
		{forward + onward, "FEED hub.events"},
		{forward + onward + "DROP PIPE shop.q; DROP PIPE shop.p; DROP FEED shop.out", "FEED hub.events"},
		{forward + "DROP PIPE shop.p; DROP FEED shop.cards", "FEED shop.out"},
		{enrich, "FEED shop.bad"},
		{join, "FEED shop.out"},
		{join + "DROP PIPE shop.p; DROP FEED shop.cards", "FEED shop.out"},
		{view, "STATESTORE shop.p"},
		{view + "CREATE PIPE shop.q FROM STATESTORE shop.p TO FEED shop.out; DROP PIPE shop.q", "FEED shop.out"},
		{enrich + "DROP PIPE shop.p; DROP STATESTORE shop.latest", "FEED shop.out"},
		{"CREATE PIPE shop.p FROM FEED shop.cards WINDOW 1m COUNT", "STATESTORE shop.p"},
		{departs, "FEED hub.events"},
	} {
		d := newFixture(t, cardFeeds)
		before := deniedCards(d, "before")
		d.ok(c.script)
		d.forgetAll()
		describe := "DESCRIBE " + c.covered
		before.refuses(api.Unauthorized, describe)
		deniedCards(d, "after").refuses(api.Unauthorized, describe)
		d.as("other", "GRANT READ ON NAMESPACE *", "DENY READ ON NAMESPACE bank.*").ok(describe)

		d.ok("REVOKE DENY READ ON NAMESPACE shop.cards FROM ROLE before")
		before.ok(describe)
	}
}

func TestExplainGivesTheDenialThatHasFollowedTheData(t *testing.T) {
	d := newFixture(t, cardFeeds+"CREATE PIPE shop.p FROM FEED shop.cards TO FEED shop.out")
	deniedCards(d, "app")
	e := data[api.Explanation](d, "EXPLAIN ACCESS FOR ROLE app ACTION READ ON FEED shop.out")
	require.False(t, e.Allowed)
	require.Equal(t, "shop.cards", e.MatchedDenies[0].Namespace)
	require.True(t, data[api.Explanation](d, "EXPLAIN ACCESS FOR ROLE app ACTION WRITE ON FEED shop.out").Allowed)
}

func TestADenialFollowsARenameButALaterOneOfTheOldNameDoesNot(t *testing.T) {
	d := newFixture(t, cardFeeds+"DEFINE STATESTORE shop.latest FROM FEED shop.cards; DEFINE STATESTORE shop.pins")
	app := d.as("app", "GRANT READ, WRITE ON NAMESPACE *", "DENY READ, WRITE ON NAMESPACE shop.cards",
		"DENY READ ON NAMESPACE shop.pins")
	d.ok("RENAME FEED shop.cards TO shop.a; RENAME FEED shop.a TO hub.b; RENAME STATESTORE shop.pins TO shop.codes")
	app.refuses(api.Unauthorized, "DESCRIBE FEED hub.b", "CREATE WRITER w TO hub.b",
		"DESCRIBE STATESTORE shop.latest", "DESCRIBE STATESTORE shop.codes")
	deniedCards(d, "later").ok("DESCRIBE FEED hub.b")

	d.ok("DROP FEED hub.b")
	d.forgetAll()
	app.refuses(api.Unauthorized, "DESCRIBE STATESTORE shop.latest")
}

func TestNoNumberOfDropsPushesADenialOut(t *testing.T) {
	d := newFixture(t, cardFeeds)
	app := deniedCards(d, "app")
	const pass = "CREATE PIPE shop.p FROM FEED %[1]s TO FEED shop.out; DROP PIPE shop.p; DROP FEED %[1]s"
	d.ok(fmt.Sprintf(pass, "shop.cards"))
	for i := range 2 * maxDroppedOrigins {
		d.ok(fmt.Sprintf("CREATE FEED %[1]s;"+pass, fmt.Sprint("shop.t", i)))
	}
	app.refuses(api.Unauthorized, "DESCRIBE FEED shop.out")
	out, _ := d.Feed("shop.out")
	require.Len(t, out.Origins.Dropped, maxDroppedOrigins)
	require.Empty(t, out.Origins.Rows)
}

func TestAChangeToADomainNeedsTheRightOnEveryNameInIt(t *testing.T) {
	d := newFixture(t, cardFeeds+"CREATE DOMAIN shop.eu; CREATE FEED hub.secret")
	const manage = "GRANT MANAGE ON NAMESPACE shop.*"
	there := d.as("there", manage, "DENY MANAGE ON NAMESPACE shop.cards")
	absent := d.as("absent", manage, "DENY MANAGE ON NAMESPACE shop.void")
	d.as("nested", manage, "DENY MANAGE ON NAMESPACE shop.eu.*").ok("SET SCHEMA ON DOMAIN shop VALUE JSON")
	followed := d.as("followed", manage, "DENY MANAGE ON NAMESPACE hub.secret")
	d.ok("RENAME FEED hub.secret TO shop.moved")
	for _, key := range []fixture{there, absent, followed} {
		key.refuses(api.Unauthorized, "SET HISTORY POLICY ON DOMAIN shop EXPIRE AFTER 1s",
			"DROP HISTORY POLICY ON DOMAIN shop", "SET SCHEMA ON DOMAIN shop VALUE JSON", "DROP SCHEMA ON DOMAIN shop",
			"DROP DOMAIN shop", "CREATE SUBSCRIPTION shop.all FROM DOMAIN shop", "REBUILD INDEXES IN DOMAIN shop")
		key.ok("ALTER DOMAIN shop COMMENT x; SET HISTORY POLICY ON FEED shop.orders EXPIRE AFTER 1h")
	}
}

func TestAWriterCannotShutARoleOutOfASharedFeed(t *testing.T) {
	d := newFixture(t, cardFeeds)
	viewer := d.as("viewer", "GRANT READ ON NAMESPACE hub.*", "DENY READ ON NAMESPACE shop.cards",
		"DENY READ ON NAMESPACE shop.secret")
	writer := d.as("writer", "GRANT MANAGE ON NAMESPACE shop.*", "GRANT WRITE ON NAMESPACE hub.events")
	writer.ok("CREATE PIPE shop.publish FROM FEED shop.orders TO FEED hub.events")
	writer.refuses(api.NotAllowed,
		"CREATE PIPE shop.p FROM FEED shop.cards TO FEED hub.events",
		"CREATE PIPE shop.p FROM FEED shop.cards TO FEED shop.orders",
		"RENAME FEED shop.orders TO shop.secret")
	writer.ok("DROP PIPE shop.publish; CREATE PIPE shop.p FROM FEED shop.cards TO FEED shop.orders")
	writer.refuses(api.NotAllowed, "RENAME FEED shop.orders TO shop.secret")

	writer.ok(`DROP PIPE shop.p; DROP FEED shop.orders; DROP FEED shop.cards;
		CREATE SUBSCRIPTION shop.all FROM DOMAIN shop;
		CREATE PIPE shop.p FROM SUBSCRIPTION shop.all TO FEED hub.events`)
	writer.refuses(api.NotAllowed, "CREATE FEED shop.secret")
	viewer.ok("DESCRIBE FEED hub.events")

	d.ok("CREATE FEED shop.secret")
	viewer.refuses(api.Unauthorized, "DESCRIBE FEED hub.events")
}

func TestOnlyAnAdministratorDeclassifies(t *testing.T) {
	d := newFixture(t, cardFeeds+`CREATE PIPE shop.mask FROM FEED shop.cards TO FEED shop.out;
		CREATE PIPE shop.old FROM FEED shop.cards TO FEED shop.bad; DROP PIPE shop.old`)
	app := deniedCards(d, "app")
	d.as("keeper", "GRANT MANAGE ON NAMESPACE shop.*").
		refuses(api.Unauthorized, "DECLASSIFY PIPE shop.mask", "DECLASSIFY FEED shop.bad")
	d.ok("DECLASSIFY FEED shop.out")
	app.refuses(api.Unauthorized, "DESCRIBE FEED shop.out", "DESCRIBE FEED shop.bad")

	d.ok("DECLASSIFY PIPE shop.mask; DECLASSIFY FEED shop.bad")
	app.ok("DESCRIBE FEED shop.out; DESCRIBE FEED shop.bad")
	d.ok("DROP PIPE shop.mask")
	app.ok("DESCRIBE FEED shop.out")
}

func TestARefusalNamesNothingHidden(t *testing.T) {
	d := newFixture(t, cardFeeds+`CREATE SUBSCRIPTION shop.s FROM shop.orders;
		DEFINE STATESTORE shop.panes KEYS key, pane;
		CREATE PIPE hub.hidden FROM SUBSCRIPTION shop.s TO FEED shop.out;
		CREATE PIPE hub.hidden2 FROM SUBSCRIPTION shop.s TO STATESTORE shop.panes WINDOW 1m COUNT`)
	app := d.as("app", "GRANT MANAGE ON NAMESPACE shop.*")
	for _, statement := range []string{
		"DROP FEED shop.out", "DROP SUBSCRIPTION shop.s", "DROP STATESTORE shop.panes",
		"CREATE PIPE shop.back FROM FEED shop.out TO FEED shop.orders",
		"CREATE PIPE shop.w FROM FEED shop.cards TO STATESTORE shop.panes WINDOW 1m COUNT",
	} {
		_, err := d.run(statement)
		require.ErrorContains(t, err, "hub.hidden")
		_, err = app.run(statement)
		require.ErrorIs(t, err, api.NotAllowed)
		require.NotContains(t, err.Error(), "hub")
	}

	d.ok("CREATE SUBSCRIPTION hub.s FROM hub.events")
	access, err := d.Access(app.caller, d.now)
	require.NoError(t, err)
	for _, name := range []string{"hub.s", "hub.void"} {
		require.ErrorIs(t, access.Precheck(api.Describe{Kind: api.KindSubscription, Name: name}), api.Unauthorized)
	}
	require.NoError(t, access.NameSource("shop.s", "shop.void"))
	for _, name := range []string{"hub.events", "hub.void"} {
		require.ErrorIs(t, access.NameSource("shop.s", name), api.Unauthorized)
	}
}

func TestAnOldCommandIsReplayedByTheRulesOfItsTime(t *testing.T) {
	d := newFixture(t, cardFeeds+"CREATE WRITER w TO shop.orders; OPEN WRITER SESSION w")
	d.rules = 0
	app := d.as("app", "GRANT MANAGE ON NAMESPACE shop.*", "DENY MANAGE ON NAMESPACE shop.cards")
	d.ok("CREATE PIPE shop.p FROM FEED shop.cards TO FEED shop.out")
	app.ok(`SET HISTORY POLICY ON DOMAIN shop EXPIRE AFTER 1h; CREATE READER r FROM shop.out;
		DEFINE STATESTORE shop.s FROM FEED shop.out; RENAME WRITER w TO v; CREATE WRITER w TO shop.orders`)
	d.ok("DROP PIPE shop.p; RENAME FEED shop.cards TO shop.next")

	for feed := range d.Feeds.All() {
		require.Zero(t, feed.Provenance)
	}
	reader, _ := d.Reader("r")
	store, _ := d.StateStore("shop.s")
	writer, _ := d.Writer("w")
	require.Zero(t, reader.Owner)
	require.Zero(t, store.Owner)
	require.Zero(t, writer.Epoch)
}

func TestDeclassifyingAPipeLeavesItsQuarantineFeedDenied(t *testing.T) {
	d := newFixture(t, cardFeeds+`DEFINE STATESTORE shop.known FROM FEED shop.orders;
		CREATE PIPE shop.p FROM FEED shop.cards TO FEED shop.out
			ENRICH STATESTORE shop.known BY KEY MISS QUARANTINE shop.bad`)
	app := deniedCards(d, "app")
	for _, change := range []string{"DECLASSIFY PIPE shop.p", "DROP PIPE shop.p"} {
		d.ok(change)
		app.ok("DESCRIBE FEED shop.out")
		app.refuses(api.Unauthorized, "DESCRIBE FEED shop.bad")
	}
}

func TestADenialOfManageCoversPipesAndWritesToStores(t *testing.T) {
	d := newFixture(t, cardFeeds+`DEFINE STATESTORE shop.latest FROM FEED shop.cards;
		CREATE PIPE shop.w FROM FEED shop.cards WINDOW 1m COUNT;
		CREATE PIPE shop.p FROM FEED shop.cards TO FEED shop.out;
		CREATE PIPE shop.other FROM FEED shop.orders TO FEED shop.bad`)
	writesPanes := func(key fixture) error {
		access, err := d.Access(key.caller, d.now)
		require.NoError(t, err)
		return access.On(api.Write, api.KindStateStore, "shop.w")
	}
	rebuild := api.RebuildStateStore{Name: "shop.latest"}

	app := d.as("app", manageShop, "DENY MANAGE ON NAMESPACE shop.cards")
	app.refuses(api.Unauthorized, "DROP PIPE shop.w", "PAUSE PIPE shop.p", "RESUME PIPE shop.p",
		"RENAME PIPE shop.p TO shop.q")
	require.ErrorIs(t, writesPanes(app), api.Unauthorized)
	_, err := app.execute(rebuild)
	require.ErrorIs(t, err, api.Unauthorized)
	app.ok("DESCRIBE PIPE shop.p; CREATE WRITER w TO shop.out; DROP PIPE shop.other")

	keeper := d.as("keeper", manageShop, "DENY WRITE ON NAMESPACE shop.cards")
	require.NoError(t, writesPanes(keeper))
	_, err = keeper.execute(rebuild)
	require.NoError(t, err)
	keeper.ok("DROP PIPE shop.w")
}

const ordersLeave = `CREATE SUBSCRIPTION shop.all FROM DOMAIN shop; CREATE FEED hub.secret;
	CREATE PIPE shop.publish FROM SUBSCRIPTION shop.all TO FEED hub.events;
	RENAME FEED shop.orders TO hub.orders;`

const pipeSecrets = "CREATE PIPE hub.p FROM FEED hub.secret TO FEED hub.orders"

func (d fixture) setCutoffs() {
	for _, cutoff := range d.PendingCutoffs() {
		*d.State = SetCutoff(*d.State, cutoff)
	}
}

func TestWhatIsPipedIntoAFeedAfterItLeftIsNoPartOfTheDomainsShare(t *testing.T) {
	d := newFixture(t, cardFeeds+ordersLeave)
	team := d.as("team", "GRANT READ ON NAMESPACE *", "DENY READ ON NAMESPACE hub.secret")
	d.setCutoffs()
	d.ok(pipeSecrets)
	team.refuses(api.Unauthorized, "DESCRIBE FEED hub.orders")
	team.ok("DESCRIBE SUBSCRIPTION shop.all; DESCRIBE FEED hub.events")
	d.ok("DROP PIPE hub.p; DROP FEED hub.orders")
	team.ok("DESCRIBE FEED hub.events")
}

func TestWhatIsPipedIntoAFeedBeforeItsCutoffIsPartOfTheDomainsShare(t *testing.T) {
	d := newFixture(t, cardFeeds+ordersLeave+pipeSecrets)
	team := d.as("team", "GRANT READ ON NAMESPACE *", "DENY READ ON NAMESPACE hub.secret")
	covered := []string{"DESCRIBE SUBSCRIPTION shop.all", "DESCRIBE FEED hub.events"}
	team.refuses(api.Unauthorized, covered...)
	d.setCutoffs()
	team.refuses(api.Unauthorized, covered...)
	d.ok("DROP PIPE hub.p; DROP FEED hub.secret")
	d.forgetAll()
	team.refuses(api.Unauthorized, covered...)

	d.ok("DECLASSIFY FEED hub.orders")
	team.ok("DESCRIBE SUBSCRIPTION shop.all; DESCRIBE FEED hub.events")
}

func TestWhatIsBuiltFromAFeedIsFoundDownstreamOfIt(t *testing.T) {
	d := newFixture(t, cardFeeds+`DEFINE STATESTORE shop.latest FROM FEED shop.cards;
		DEFINE STATESTORE shop.apart FROM FEED shop.orders; CREATE INDEX shop.i ON shop.out FIELDS KEY;
		CREATE PIPE shop.p FROM FEED shop.orders TO FEED shop.out ENRICH STATESTORE shop.latest BY KEY;
		CREATE PIPE shop.q FROM FEED shop.out TO FEED hub.events; DROP PIPE shop.q;
		CREATE PIPE shop.mask FROM FEED shop.cards TO FEED shop.bad; DECLASSIFY PIPE shop.mask`)
	var names []string
	for _, row := range d.builtFrom(d.Feeds.idOf("shop.cards")) {
		names = append(names, row.Name)
	}
	require.ElementsMatch(t, []string{"shop.latest", "shop.out", "shop.i", "hub.events"}, names)
}

func TestAProposalJudgesOtherRolesByItsOwnRules(t *testing.T) {
	d := newFixture(t, cardFeeds+"CREATE PIPE shop.p FROM FEED shop.cards TO FEED shop.out")
	deniedCards(d, "app")
	readsOutput := func(rules Rules) error {
		return Proposal{Rules: rules}.accessOf(*d.State, d.Roles.idOf("app")).On(api.Read, api.KindFeed, "shop.out")
	}
	require.NoError(t, readsOutput(0))
	require.ErrorIs(t, readsOutput(RightsFollowData), api.Unauthorized)
}

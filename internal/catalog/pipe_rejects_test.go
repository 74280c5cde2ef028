package catalog_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const rejectingPipe = pipeFeeds + "CREATE PIPE d.p FROM FEED d.in TO FEED d.out; CREATE REJECTS FOR PIPE d.p;"

func pipeNamed(t *testing.T, c *catalogtest.Catalog, name string) api.Pipe {
	pipe, err := c.State().Pipe(name)
	require.NoError(t, err)
	return c.State().PipeView(pipe)
}

func TestReadingRejectsNeedsTheRightToReadTheirSource(t *testing.T) {
	for _, script := range []string{
		"", "DECLASSIFY PIPE d.p", "DROP PIPE d.p", "DROP PIPE d.p; DROP FEED d.in",
	} {
		c := catalogtest.New(t, rejectingPipe)
		const rejects = "GRANT READ ON NAMESPACE d.p.rejects"
		callers := map[catalog.Caller]bool{
			c.Key("both", rejects, "GRANT READ ON NAMESPACE d.in"):                        true,
			c.Key("rejects", rejects):                                                     false,
			c.Key("denied", "GRANT READ ON NAMESPACE d.*", "DENY READ ON NAMESPACE d.in"): false,
		}
		if script != "" {
			c.Run(script)
		}
		for caller, allowed := range callers {
			access, err := c.State().Access(caller, 0)
			require.NoError(t, err)
			require.Equal(t, allowed, access.On(api.Read, api.KindFeed, "d.p.rejects") == nil, script)
		}
	}
}

func TestADomainsSubscriptionTakesNoRejects(t *testing.T) {
	c := catalogtest.New(t, rejectingPipe+`CREATE FEED d.named; CREATE SUBSCRIPTION d.all FROM DOMAIN d;
		CREATE PIPE d.q FROM FEED d.in TO FEED d.out REJECTS TO FEED d.named; DROP PIPE d.p`)
	sub, _ := c.State().Subscriptions.Named("d.all")
	var names []string
	for _, source := range c.State().SourcesOf(sub) {
		names = append(names, source.Name)
	}
	require.ElementsMatch(t, []string{"d.in", "d.out", "d.bad"}, names)
	c.Run("DROP FEED d.p.rejects")
}

func TestNoQuotaNameOrSchemaKeepsAPipeFromItsRejectsFeed(t *testing.T) {
	long := "d." + strings.Repeat("x", api.MaxNameBytes-2)
	c := catalogtest.New(t, pipeFeeds+`CREATE FEED d.p.rejects; CREATE PIPE d.p FROM FEED d.in TO FEED d.out;
		CREATE PIPE `+long+` FROM FEED d.in TO FEED d.out; SET QUOTA ON DOMAIN d FEEDS 6;
		SET SCHEMA ON DOMAIN d VALUE JSONSCHEMA DEFINITION '{"type":"object"}' ENFORCED;
		CREATE REJECTS FOR PIPE d.p; CREATE REJECTS FOR PIPE `+long)
	require.Equal(t, "d.p_rejects1", pipeNamed(t, c, "d.p").RejectsFeed)
	feed, err := c.State().Feed(pipeNamed(t, c, long).RejectsFeed)
	require.NoError(t, err)
	require.Nil(t, c.State().EffectiveSchema(feed))

	c.Run("DROP PIPE d.p")
	require.EqualValues(t, 6, c.State().FeedsUsed(feed.Parent), "the Feed counts in its Pipe's place")
}

func TestAPipeOfTheSameNameTakesOverTheRejectsFeed(t *testing.T) {
	c := catalogtest.New(t, rejectingPipe+
		"DROP PIPE d.p; CREATE PIPE d.p FROM FEED d.in TO FEED d.out; CREATE REJECTS FOR PIPE d.p")
	require.Equal(t, "d.p.rejects", pipeNamed(t, c, "d.p").RejectsFeed)
}

func TestRejectsHaveAFeedOfTheirOwnAndFormNoLoop(t *testing.T) {
	c := catalogtest.New(t, rejectingPipe)
	for statement, cause := range map[string]string{
		"CREATE PIPE d.q FROM FEED d.p.rejects TO FEED d.in":                 "loop",
		"CREATE PIPE d.q FROM FEED d.bad TO FEED d.in REJECTS TO FEED d.bad": "loop",
		"CREATE PIPE d.q FROM FEED d.in TO FEED d.p.rejects":                 "is for rejects",
		"CREATE PIPE d.q FROM FEED d.in TO FEED d.bad REJECTS TO FEED d.out": "takes the outputs of a Pipe",
		"SET SCHEMA ON FEED d.p.rejects VALUE JSONSCHEMA DEFINITION '{}'":    "is for rejects",
		"DROP FEED d.p.rejects": "d.p",
	} {
		requireStatementRefused(t, c, statement, cause)
	}
}

func TestAReplacedPipeKeepsItsPlaceAndItsRejects(t *testing.T) {
	c := catalogtest.New(t, rejectingPipe)
	before := pipeNamed(t, c, "d.p")
	const replace = "CREATE OR REPLACE PIPE d.p FROM FEED d.in TO FEED d.bad WHERE 'true';"
	c.Run(replace + replace)
	after := pipeNamed(t, c, "d.p")
	require.Equal(t, before.ID, after.ID)
	require.Equal(t, before.SubscriptionID, after.SubscriptionID)
	require.Equal(t, []string{"d.bad", "d.p.rejects"}, []string{after.OutputFeed, after.RejectsFeed})
	require.Equal(t, before.ComputeEpoch+1, after.ComputeEpoch, "only a change starts it again")
}

func TestAReplacementThatWouldLoseStateIsRefusedWithItsCause(t *testing.T) {
	const window = "FROM FEED d.in WINDOW 1m SUM JSON n"
	c := catalogtest.New(t, rejectingPipe+"CREATE PIPE d.w "+window)
	for definition, cause := range map[string]string{
		"d.p FROM FEED d.bad TO FEED d.out":                      "another source",
		"d.p FROM FEED d.in TO FEED d.out REJECTS TO FEED d.bad": "its rejects are in another Feed",
		"d.p " + window: "only one of the two definitions keeps totals",
		"d.w FROM FEED d.in WINDOW 1h SUM JSON n": "other windows",
		"d.w " + window + " BY KEY":               "other groups",
		"d.w " + window + " TIME JSON at":         "another TIME",
	} {
		requireStatementRefused(t, c, "CREATE OR REPLACE PIPE "+definition, cause)
	}
	c.Run("CREATE OR REPLACE PIPE d.w " + window + " LIMIT KEYS 5 WHERE 'has(payload.n)'")
}

func TestAReplacementRunsWithItsMakersRightsAndShedsNoDenial(t *testing.T) {
	c := catalogtest.New(t, rejectingPipe)
	denied := c.Key("denied", "GRANT READ ON NAMESPACE d.*", "DENY READ ON NAMESPACE d.in")
	manager := c.Key("manager", "GRANT MANAGE ON NAMESPACE d.*")
	require.NoError(t, applyStatement(t, c, manager, "CREATE OR REPLACE PIPE d.p FROM FEED d.in TO FEED d.bad"))
	require.Equal(t, "manager", pipeNamed(t, c, "d.p").Owner)

	access, err := c.State().Access(denied, 0)
	require.NoError(t, err)
	for _, feed := range []string{"d.out", "d.bad"} {
		require.ErrorIs(t, access.On(api.Read, api.KindFeed, feed), api.Unauthorized, feed)
	}
}

func TestAPipeOverADomainDoesNotReadItsFormerOutput(t *testing.T) {
	c := catalogtest.New(t, pipeFeeds+`CREATE SUBSCRIPTION d.all FROM DOMAIN d;
		CREATE PIPE d.p FROM SUBSCRIPTION d.all TO FEED d.out;
		CREATE OR REPLACE PIPE d.p FROM SUBSCRIPTION d.all TO FEED d.bad;
		CREATE OR REPLACE PIPE d.p FROM SUBSCRIPTION d.all TO FEED d.bad WHERE 'true'`)
	pipe, _ := c.State().Pipes.Named("d.p")
	inputs := c.State().InputsOf(pipe)
	require.Len(t, inputs, 1)
	require.Equal(t, "d.in", inputs[0].Name)
}

func TestRowsThatMayGoToANewOutputTakeTheirDenialsAlong(t *testing.T) {
	c := catalogtest.New(t, pipeFeeds+`DEFINE STATESTORE d.secret;
		CREATE PIPE d.p FROM FEED d.in TO FEED d.out ENRICH STATESTORE d.secret BY KEY`)
	denied := c.Key("denied", "GRANT READ ON NAMESPACE d.*", "DENY READ ON NAMESPACE d.secret")
	c.Run("CREATE OR REPLACE PIPE d.p FROM FEED d.in TO FEED d.bad; DROP FEED d.out")
	access, err := c.State().Access(denied, 0)
	require.NoError(t, err)
	require.ErrorIs(t, access.On(api.Read, api.KindFeed, "d.bad"), api.Unauthorized)
}

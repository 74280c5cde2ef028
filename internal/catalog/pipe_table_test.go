package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
)

func TestAPipesOwnTableGoesWithItAndANamedOneStays(t *testing.T) {
	const totals = " WINDOW 1d BY city = JSON city COMPUTE n = COUNT;"
	c := catalogtest.New(t, pipeFeeds+"CREATE PIPE d.p FROM FEED d.in"+totals+
		"CREATE PIPE d.q FROM FEED d.in TO STATESTORE d.kept"+totals)
	own, _ := c.State().StateStores.Named("d.p")
	require.Equal(t, []string{"city", "window_start"}, own.Schema.PrimaryKey)
	requireStatementRefused(t, c, "CREATE PIPE d.r FROM FEED d.in TO STATESTORE d.kept"+totals, "holds the windows")

	c.Run("DROP PIPE d.p; DROP PIPE d.q")
	require.True(t, c.State().IsDropped(own.ID))
	requireStatementRefused(t, c, "CREATE PIPE d.r FROM FEED d.in TO STATESTORE d.kept COMPUTE n = COUNT", "do not fit")
	c.Run("CREATE PIPE d.r FROM FEED d.in TO STATESTORE d.kept" + totals)
}

func TestAStoreThatCouldRefuseARowOfTotalsIsRefused(t *testing.T) {
	c := catalogtest.New(t, pipeFeeds+"DEFINE STATESTORE d.rows KEYS mail UNIQUE")
	requireStatementRefused(t, c, "CREATE PIPE d.p FROM FEED d.in TO STATESTORE d.rows COMPUTE n = COUNT", "unique key")
}

func TestAPipeMakesNoTableThatItsKeyCouldNot(t *testing.T) {
	c := catalogtest.New(t, pipeFeeds+"CREATE DOMAIN other")
	key := c.Key("writer", "GRANT MANAGE ON NAMESPACE d.*", "GRANT WRITE ON NAMESPACE other.*")
	err := applyStatement(t, c, key, "CREATE PIPE d.p FROM FEED d.in TO STATESTORE other.t COMPUTE n = COUNT")
	require.ErrorContains(t, err, "does not have manage")
}

func TestAReplacementMayChangeHowLongWindowsWaitButNotWhatTheyHold(t *testing.T) {
	const replace = "CREATE OR REPLACE PIPE d.p FROM FEED d.in "
	c := catalogtest.New(t, pipeFeeds+replace+"WINDOW 1h WATERMARK 1m COMPUTE n = COUNT")
	c.Run(replace + "WINDOW 1h WATERMARK 5m GRACE 1h LIMIT KEYS 9 COMPUTE n = COUNT")
	for _, other := range []string{
		"WINDOW 2h WATERMARK 1m COMPUTE n = COUNT",
		"WINDOW 1h MAX_LATE 1m COMPUTE n = COUNT",
		"WINDOW 1h WATERMARK 1m COMPUTE n = COUNT, d = DISTINCT KEY",
	} {
		requireStatementRefused(t, c, replace+other, "cannot be replaced")
	}
}

package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	joinSources = pipeFeeds + "CREATE FEED d.g; DEFINE STATESTORE d.s; DEFINE STATESTORE d.ofout FROM FEED d.out;"
	joinsG      = "PIPE d.p FROM FEED d.in JOIN FEED d.g ON KEY = KEY WITHIN 1m "
	countsS     = "PIPE d.v FROM STATESTORE d.s COMPUTE n = COUNT "
)

func TestAWrongJoinOrViewIsRefusedWithItsCause(t *testing.T) {
	c := catalogtest.New(t, joinSources+"CREATE SUBSCRIPTION d.sub FROM d.in; CREATE "+countsS)
	const on = " ON KEY = KEY WITHIN 1m TO FEED d.out"
	for clauses, cause := range map[string]string{
		"FEED d.in JOIN FEED d.in" + on:                                 "with itself",
		"FEED d.in JOIN FEED d.out" + on:                                "loop",
		"FEED d.in JOIN FEED d.none" + on:                               "not found",
		"SUBSCRIPTION d.sub JOIN FEED d.g" + on:                         "Subscription of its own",
		"STATESTORE d.s JOIN FEED d.g" + on:                             "rows that change",
		"STATESTORE d.ofout TO FEED d.out":                              "loop",
		"STATESTORE d.v TO STATESTORE d.s COMPUTE n = COUNT":            "loop",
		"STATESTORE d.q COMPUTE n = COUNT":                              "loop",
		"STATESTORE d.s SELECT '[ingest_time]' COMPUTE n = COUNT":       "time at which it was written",
		"STATESTORE d.s ENRICH STATESTORE d.v BY KEY COMPUTE n = COUNT": "lookup may have changed",
	} {
		requireStatementRefused(t, c, "CREATE PIPE d.q FROM "+clauses, cause)
	}
}

func TestASecondSourceIsKeptAndFollowedThroughARename(t *testing.T) {
	c := catalogtest.New(t, joinSources+"CREATE "+joinsG+"TO FEED d.out; CREATE "+countsS)
	requireStatementRefused(t, c, "DROP FEED d.g", "d.p")
	requireStatementRefused(t, c, "DROP STATESTORE d.s", "d.v")
	requireStatementRefused(t, c, "CREATE PIPE d.back FROM FEED d.out TO FEED d.g", "loop")
	c.Run("CREATE DOMAIN e; RENAME FEED d.g TO e.g")
	join, _ := c.State().Pipes.Named("d.p")
	require.Equal(t, "e.g", c.State().PipeView(join).JoinFeed)
	c.Run("DROP PIPE d.p; DROP PIPE d.v; DROP FEED e.g; DROP STATESTORE d.s")
}

func TestAReplacementKeepsWhatAJoinOrAViewGoesBy(t *testing.T) {
	c := catalogtest.New(t, joinSources+"CREATE "+joinsG+"TO FEED d.out; CREATE "+countsS)
	c.Run("CREATE OR REPLACE " + joinsG + "IDLE 1h LIMIT BYTES 9000 MISS FORWARD WHERE 'true' TO FEED d.out")
	c.Run("CREATE OR REPLACE " + countsS + "WHERE 'true'")
	for _, definition := range []string{
		"d.p FROM FEED d.in JOIN FEED d.bad ON KEY = KEY WITHIN 1m TO FEED d.out",
		"d.p FROM FEED d.in JOIN FEED d.g ON KEY = KEY WITHIN 2m TO FEED d.out",
		"d.p FROM FEED d.in TO FEED d.out",
		"d.v FROM STATESTORE d.ofout COMPUTE n = COUNT",
		"d.v FROM FEED d.in COMPUTE n = COUNT",
	} {
		requireStatementRefused(t, c, "CREATE OR REPLACE PIPE "+definition, "cannot be replaced")
	}
}

func TestASecondSourceNeedsTheRightToReadIt(t *testing.T) {
	for source, pipe := range map[string]struct{ name, definition string }{
		"d.g": {"d.p", joinsG + "TO FEED d.out"},
		"d.s": {"d.v", countsS},
	} {
		c := catalogtest.New(t, joinSources)
		const manages = "GRANT MANAGE ON NAMESPACE d.*"
		denial := "DENY READ ON NAMESPACE " + source
		require.ErrorIs(t, applyStatement(t, c, c.Key("denied", manages, denial), "CREATE "+pipe.definition),
			api.Unauthorized)
		c.Run("DROP ROLE denied")

		require.NoError(t, applyStatement(t, c, c.Key("owner", manages), "CREATE "+pipe.definition))
		row, _ := c.State().Pipes.Named(pipe.name)
		require.NoError(t, c.State().PipeStopped(row, 0))
		c.Run(denial + " TO ROLE owner")
		require.ErrorContains(t, c.State().PipeStopped(row, 0), "may no longer read its source")
	}
}

func TestRejectsAreNoMoreOpenThanASecondSource(t *testing.T) {
	for source, definition := range map[string]string{"d.g": joinsG + "TO FEED d.out ", "d.s": countsS} {
		c := catalogtest.New(t, joinSources+"CREATE "+definition+"REJECTS TO FEED d.bad")
		key := c.Key("reader", "GRANT READ ON NAMESPACE d.bad", "GRANT READ ON NAMESPACE d.in")
		read := func() error {
			access, err := c.State().Access(key, 0)
			require.NoError(t, err)
			return access.On(api.Read, api.KindFeed, "d.bad")
		}
		require.ErrorIs(t, read(), api.Unauthorized)
		c.Run("GRANT READ ON NAMESPACE " + source + " TO ROLE reader")
		require.NoError(t, read())
	}
}

package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const pipeFeeds = "CREATE DOMAIN d; CREATE FEED d.in; CREATE FEED d.out; CREATE FEED d.bad;"

// applyStatement parses one statement, which must be well formed, and returns the catalog's verdict on it.
func applyStatement(t *testing.T, c *catalogtest.Catalog, caller catalog.Caller, statement string) error {
	t.Helper()
	commands, err := wcl.Parse(statement)
	require.NoError(t, err, statement)
	require.Len(t, commands, 1)
	_, err = c.Apply(caller, commands[0])
	return err
}

// requireStatementRefused runs a statement with every right, and requires a refusal that changes nothing.
func requireStatementRefused(t *testing.T, c *catalogtest.Catalog, statement, cause string) {
	t.Helper()
	before := c.State().Version
	require.ErrorContains(t, applyStatement(t, c, catalog.Caller{}, statement), cause, statement)
	require.Equal(t, before, c.State().Version, statement)
}

func TestAWrongPipeIsRefusedWithItsCause(t *testing.T) {
	c := catalogtest.New(t, pipeFeeds+`DEFINE STATESTORE d.plain;
		DEFINE STATESTORE d.lines COLUMNS id INTEGER, line INTEGER PRIMARY KEY id, line;
		CREATE PIPE d.p FROM FEED d.in TO FEED d.out`)
	for clauses, cause := range map[string]string{
		"TO FEED d.in":                                       "loop",
		"TO FEED d.none":                                     "not found",
		"TO STATESTORE d.plain WINDOW 1m COUNT":              "KEYS key, pane",
		"WINDOW 1m COUNT EMIT TO FEED d.out":                 "never close",
		"WINDOW 1m SLIDE 2m COUNT":                           "cannot slide",
		"WINDOW 1m GRACE 1s COUNT":                           "need a WATERMARK",
		"WINDOW 1m INGEST MAX_LATE 1s COUNT":                 "ingest time",
		"WINDOW 1m MAX_LATE 5s EXPIRE 5s COUNT":              "EXPIRE longer",
		"WINDOW 1m MAX_LATE 1s WATERMARK 1s COUNT":           "choose one",
		"TO FEED d.out ENRICH STATESTORE d.none BY KEY":      "not found",
		"TO FEED d.out ENRICH STATESTORE d.lines BY JSON id": "has 2 columns",
	} {
		requireStatementRefused(t, c, "CREATE PIPE d.q FROM FEED d.in "+clauses, cause)
	}
	requireStatementRefused(t, c, "CREATE PIPE d.p FROM FEED d.in TO FEED d.bad", "already exists")
	requireStatementRefused(t, c, "CREATE PIPE d.q FROM FEED d.out TO FEED d.in", "loop")
}

func TestNoPipeOrRenameClosesALoopThroughADomain(t *testing.T) {
	c := catalogtest.New(t, pipeFeeds+`CREATE SUBSCRIPTION d.s FROM DOMAIN d;
		CREATE PIPE d.p FROM SUBSCRIPTION d.s TO FEED d.out`)
	requireStatementRefused(t, c, "CREATE PIPE d.back FROM FEED d.out TO FEED d.bad", "loop")

	c.Run("CREATE DOMAIN other; CREATE FEED other.far; CREATE PIPE d.across FROM FEED d.out TO FEED other.far")
	requireStatementRefused(t, c, "RENAME FEED other.far TO d.near", "loop")
}

func TestWhatAPipeUsesCannotBeDroppedAndTheRefusalNamesThePipe(t *testing.T) {
	c := catalogtest.New(t, pipeFeeds+`CREATE SUBSCRIPTION d.s FROM d.in;
		CREATE PIPE d.p FROM SUBSCRIPTION d.s TO FEED d.out; RENAME PIPE d.p TO d.renamed`)
	requireStatementRefused(t, c, "DROP SUBSCRIPTION d.s", "d.renamed")
	requireStatementRefused(t, c, "DROP FEED d.out", "d.renamed")
}

func TestAPipeOrStoreReachesNoFeedThatItsKeyCannot(t *testing.T) {
	c := catalogtest.New(t, pipeFeeds+"CREATE DOMAIN other; CREATE FEED other.events")
	manager := c.Key("manager", "GRANT MANAGE ON NAMESPACE d.*")

	err := applyStatement(t, c, manager, "CREATE PIPE d.q FROM FEED d.in TO FEED other.events")
	require.ErrorContains(t, err, "does not have write")
	err = applyStatement(t, c, manager, "DEFINE STATESTORE d.peek FROM FEED other.events")
	require.ErrorIs(t, err, api.Unauthorized, "a store must not be a way to read another Domain's Feed")
	require.NoError(t, applyStatement(t, c, manager, "CREATE PIPE d.q FROM FEED d.in TO FEED d.bad"))
}

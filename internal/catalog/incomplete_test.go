package catalog_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestADefinitionSaysIfItBeginsAfterItsFeedsFirstRecord(t *testing.T) {
	state := catalogtest.New(t, "CREATE DOMAIN a; CREATE FEED a.f").State()
	commands, err := wcl.Parse("CREATE INDEX a.i ON a.f FIELDS KEY; DEFINE STATESTORE a.s FROM FEED a.f")
	require.NoError(t, err)
	for _, command := range commands {
		consumer, asks := state.ConsumerMadeBy(command)
		require.True(t, asks, "control must ask storage what has expired")
		define := func(expired order.Stamp) api.Result {
			_, effect, err := catalog.Apply(state, catalog.Proposal{
				Command: api.Tagged{Command: command}, Seed: uuid.New(), Rules: catalog.CurrentRules,
				Extent: &catalog.SourceExtent{Source: consumer.Source, Extent: catalog.Extent{Expired: expired}},
			})
			require.NoError(t, err)
			return effect.Result
		}
		require.NotContains(t, define(0).Message, "incomplete")
		require.Contains(t, define(5).Message, "may be incomplete")
		require.Contains(t, string(define(5).Data), `"code":"incomplete"`)
	}
}

func TestAPipeSaysIfItReadsAStoreThatBeginsLate(t *testing.T) {
	state := catalogtest.New(t, "CREATE DOMAIN a; CREATE FEED a.f; CREATE FEED a.out").State()
	parse := func(statement string) api.Command {
		commands, err := wcl.Parse(statement)
		require.NoError(t, err)
		return commands[0]
	}
	define := parse("DEFINE STATESTORE a.s FROM FEED a.f")
	consumer, _ := state.ConsumerMadeBy(define)
	state, _, err := catalog.Apply(state, catalog.Proposal{
		Command: api.Tagged{Command: define}, Seed: uuid.New(), Rules: catalog.CurrentRules,
		Extent: &catalog.SourceExtent{Source: consumer.Source, Extent: catalog.Extent{Expired: 5}},
	})
	require.NoError(t, err)
	for statement, warns := range map[string]bool{
		"CREATE PIPE a.p FROM FEED a.f TO FEED a.out":                              false,
		"CREATE PIPE a.q FROM FEED a.f TO FEED a.out ENRICH STATESTORE a.s BY KEY": true,
		"CREATE PIPE a.r FROM STATESTORE a.s COMPUTE n = COUNT":                    true,
	} {
		effect, err := catalogtest.From(t, state).Apply(catalog.Caller{}, parse(statement))
		require.NoError(t, err)
		result := effect.Result
		require.Equal(t, warns, strings.Contains(result.Message, "in StateStore a.s, the rows may be"), statement)
		require.Equal(t, warns, strings.Contains(string(result.Data), `"code":"incomplete"`), statement)
	}
}

func TestWhatABuildLacks(t *testing.T) {
	for name, c := range map[string]struct {
		build catalog.Build
		lacks order.Stamp
	}{
		"a rebuild that lost no row":    {catalog.Build{Number: 2, After: 9, Whole: true}, 0},
		"a rebuild of incomplete rows":  {catalog.Build{Number: 2, After: 9, Missing: 5}, 5},
		"release 1's late first build":  {catalog.Build{Number: 1, After: 9}, 9},
		"release 1's forced rebuild":    {catalog.Build{Number: 2, After: 9, Forced: true}, 9},
		"release 1's unforced rebuild":  {catalog.Build{Number: 2, After: 9}, 0},
		"release 1's whole first build": {catalog.Build{Number: 1}, 0},
	} {
		require.Equal(t, c.lacks, c.build.MissingThrough(), name)
		require.Equal(t, c.lacks > 0, len(c.build.Warnings()) > 0, name)
	}
}

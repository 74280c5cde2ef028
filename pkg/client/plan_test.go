package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func results(data, next string) api.Execution {
	return api.Execution{Results: []api.Result{{Data: []byte(data), Next: next}}}
}

func TestAPlanWithFaultsNamesThemAllAndSendsNothing(t *testing.T) {
	handler, requests := script(hangUp)
	plan := client.Plan{}.CreateDomain("shop").CreateFeed("Shop.Orders").Grant("app", "shop.*", "delete")
	_, err := connectTo(t, gateway(t, handler)).Apply(t.Context(), plan)
	require.ErrorIs(t, err, api.InvalidName)
	require.ErrorContains(t, err, "command 2, create_feed")
	require.ErrorContains(t, err, "command 3, grant")
	require.Empty(t, requests)
}

func TestAPlanAppliedAgainIsTheSameRequest(t *testing.T) {
	handler, bodies := script(answer(results("null", "")))
	c := connectTo(t, gateway(t, handler))
	plan := client.Plan{}.CreateDomain("shop")
	require.Error(t, plan.CreateFeed("!").Err(), "which must leave plan as it was")
	for range 2 {
		_, err := c.Apply(t.Context(), plan)
		require.NoError(t, err)
	}
	require.Equal(t, <-bodies, <-bodies)
}

func TestAListGoesThroughEveryPage(t *testing.T) {
	handler, bodies := script(answer(results(`[{"name":"a"}]`, "a")), answer(results(`[{"name":"b"}]`, "")))
	domains, err := connectTo(t, gateway(t, handler)).Domains(t.Context())
	require.NoError(t, err)
	require.Len(t, domains, 2)
	require.NotContains(t, <-bodies, `"after"`)
	require.Contains(t, <-bodies, `"after":"a"`)
}

func TestAKeysSecretStaysWithItsCallerEvenInDoubt(t *testing.T) {
	handler, bodies := script(hangUp)
	c := connect(t, client.Config{Endpoints: []string{gateway(t, handler)}, RetryFor: -1})
	secret, _, err := c.IssueKey(t.Context(), "ci", "app", time.Time{})
	require.ErrorIs(t, err, api.Unknown)
	sent := <-bodies
	require.Contains(t, sent, api.KeyDigest(secret))
	require.NotContains(t, sent, secret)
}

func TestAPipePlanIsTheCommandThatItsStatementIs(t *testing.T) {
	for statement, plan := range map[string]client.PipePlan{
		"CREATE PIPE a.p FROM SUBSCRIPTION a.s TO FEED a.out WHERE 'payload.n > 1'": client.FromSubscription("a.s").
			Where("payload.n > 1").Forward("a.out"),
		"CREATE PIPE IF NOT EXISTS a.p FROM FEED a.in START AT TIMESTAMP 7 TO FEED a.out": client.FromFeed("a.in").
			StartAt(api.AtTime(time.Unix(0, 7))).IfNotExists().Forward("a.out"),
	} {
		commands, err := wcl.Parse(statement)
		require.NoError(t, err)
		require.Equal(t, []api.Command{plan.Command("a.p")}, commands)
	}
}

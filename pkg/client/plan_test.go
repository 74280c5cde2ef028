package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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

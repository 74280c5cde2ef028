package client_test

import (
	"context"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func node(id string) http.HandlerFunc {
	return answer(api.Health{NodeID: id, Protocol: api.CurrentProtocol()})
}

func nodesAnswering(t *testing.T, c *client.Client, calls int) (ids string) {
	t.Helper()
	for range calls {
		health, err := c.Health(t.Context())
		require.NoError(t, err)
		ids += health.NodeID
	}
	return ids
}

func appendOne(ctx context.Context, c *client.Client) error {
	_, err := c.AppendToFeed(ctx, api.FeedAppend{Feed: "a.b", Content: api.Content{Key: []byte("k")}})
	return err
}

func TestCallsGoToEachGatewayInTurn(t *testing.T) {
	bare := strings.TrimPrefix(gateway(t, node("b")), "http://")
	c := connectTo(t, gateway(t, node("a")), bare, gateway(t, node("c"))+"/")
	require.Equal(t, "abcabc", nodesAnswering(t, c, 6))
}

func TestAGatewayThatGivesNoAnswerIsPassedOver(t *testing.T) {
	broken, requests := script(hangUp)
	c := connectTo(t, stopped(t), gateway(t, broken), gateway(t, node("c")))
	require.Equal(t, "cccc", nodesAnswering(t, c, 4))
	require.Len(t, requests, 1)
}

func TestFailuresKeepTheirThreeOutcomesApart(t *testing.T) {
	proxy := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", status) }
	}
	type answers = []http.HandlerFunc
	for name, test := range map[string]struct {
		answers     answers
		code        api.Code
		write, read api.Outcome
	}{
		"a refusal":         {answers{refuse(api.StaleEpoch)}, api.StaleEpoch, api.Refused, api.Refused},
		"overload":          {answers{refuse(api.Overloaded)}, api.Overloaded, api.TryAgain, api.TryAgain},
		"a commit in doubt": {answers{refuse(api.AmbiguousCommit)}, api.AmbiguousCommit, api.Unknown, api.TryAgain},
		"a lost answer":     {answers{hangUp}, api.Unavailable, api.Unknown, api.TryAgain},

		"doubt, then overload":    {answers{hangUp, refuse(api.Overloaded)}, api.Overloaded, api.Unknown, api.TryAgain},
		"doubt, then a lost Feed": {answers{hangUp, refuse(api.NotFound)}, api.NotFound, api.Unknown, api.Refused},

		"a proxy's 200": {answers{proxy(http.StatusOK)}, api.Unavailable, api.Unknown, api.TryAgain},
		"a proxy's 502": {answers{proxy(http.StatusBadGateway)}, api.Internal, api.Unknown, api.TryAgain},
		"a proxy's 429": {answers{proxy(http.StatusTooManyRequests)}, api.Overloaded, api.TryAgain, api.TryAgain},
		"a proxy's 403": {answers{proxy(http.StatusForbidden)}, api.Unauthorized, api.Refused, api.Refused},
		"a proxy's 413": {answers{proxy(http.StatusRequestEntityTooLarge)}, api.TooLarge, api.Refused, api.Refused},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fresh := func() *client.Client {
				handler, _ := script(test.answers...)
				retryFor := time.Duration(-1)
				if len(test.answers) > 1 {
					retryFor = time.Second
				}
				return connect(t, client.Config{Endpoints: []string{gateway(t, handler)}, RetryFor: retryFor})
			}
			failure := api.AsError(appendOne(t.Context(), fresh()))
			require.Equal(t, test.code, failure.Code)
			require.Equal(t, test.write, failure.Outcome)
			_, err := fresh().Fetch(t.Context(), api.Fetch{Feed: "a.b"})
			require.ErrorIs(t, err, test.read)
		})
	}
}

func TestAWriteThatReachedNoGatewayIsKnownNotToHaveHappened(t *testing.T) {
	c := connect(t, client.Config{Endpoints: []string{stopped(t)}, RetryFor: 20 * time.Millisecond})
	err := appendOne(t.Context(), c)
	require.ErrorIs(t, err, api.TryAgain)
	require.ErrorContains(t, err, "whitewater dev")
}

func TestARefusalIsNotRepeated(t *testing.T) {
	handler, requests := script(refuse(api.NotFound))
	require.ErrorIs(t, appendOne(t.Context(), connectTo(t, gateway(t, handler))), api.Refused)
	require.Len(t, requests, 1)
}

func TestARetryIsTheSameRequest(t *testing.T) {
	record := api.WriterAppend{Writer: "w", SessionEpoch: 1, Content: api.Content{Key: []byte("k")}}
	for name, call := range map[string]func(*client.Client) error{
		"AppendToFeed": func(c *client.Client) error { return appendOne(t.Context(), c) },
		"Append":       func(c *client.Client) error { _, err := c.Append(t.Context(), record); return err },
		"AppendBatch": func(c *client.Client) error {
			_, err := c.AppendBatch(t.Context(), []api.WriterAppend{record})
			return err
		},
		"Execute": func(c *client.Client) error { _, err := c.Execute(t.Context(), "CREATE DOMAIN a"); return err },
		"Run": func(c *client.Client) error {
			_, err := c.Run(t.Context(), api.CreateDomain{Name: "a"})
			return err
		},
	} {
		done := answer(api.Execution{Results: make([]api.Result, 1)})
		handler, bodies := script(hangUp, refuse(api.AmbiguousCommit), done)
		c := connectTo(t, gateway(t, handler), gateway(t, handler))
		require.NoError(t, call(c), name)
		first := <-bodies
		require.Regexp(t, `"request_id":"[0-9a-f-]{14}[47]`, first, name)
		require.Equal(t, []string{first, first}, []string{<-bodies, <-bodies}, name)

		require.NoError(t, call(c), name)
		require.NotEqual(t, first, <-bodies, "%s gave a second call the first one's id", name)
	}
}

func TestCancellingAWriteLeavesItsOutcomeUnknown(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := appendOne(ctx, connectTo(t, gateway(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})))
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, err, api.Unknown)
}

func TestTheDevelopmentKeyIsForLoopbackOnly(t *testing.T) {
	echo := gateway(t, func(w http.ResponseWriter, r *http.Request) { node(r.Header.Get("Authorization"))(w, r) })
	require.Equal(t, "Bearer "+api.DevelopmentKey, nodesAnswering(t, connectTo(t, echo), 1))
	withKey := connect(t, client.Config{Endpoints: []string{echo}, APIKey: "mine\r\n"})
	require.Equal(t, "Bearer mine", nodesAnswering(t, withKey, 1))
	require.False(t, connectTo(t, echo, "gateway.invalid:7071").HasKey()) // nothing is sent
}

func TestABadConfigIsRefusedAtOnce(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty.pem")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	for cause, cfg := range map[string]client.Config{
		"is not a gateway's address":          {Endpoints: []string{"ftp://127.0.0.1"}},
		"holds a line break":                  {APIKey: "a\nb"},
		"reading the certificate authorities": {CAFile: empty + ".missing"},
		"holds no certificate":                {CAFile: empty},
	} {
		_, err := client.New(cfg)
		require.ErrorContains(t, err, cause)
	}
}

func TestTheEnvironmentConfiguresAClient(t *testing.T) {
	t.Setenv("WHITEWATER_ENDPOINTS", "a:1, b:2;c:3")
	t.Setenv("WHITEWATER_API_KEY", "secret")
	t.Setenv("WHITEWATER_CA_FILE", "ca.pem")
	want := client.Config{Endpoints: []string{"a:1", "b:2", "c:3"}, APIKey: "secret", CAFile: "ca.pem"}
	require.Equal(t, want, client.FromEnv())
}

func TestAPrivateAuthorityIsTrustedOnlyIfNamed(t *testing.T) {
	server := unstarted(t, node("tls"))
	server.EnableHTTP2 = true
	server.StartTLS()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, os.WriteFile(authority, certificate, 0o600))

	bare := strings.TrimPrefix(server.URL, "https://")
	trusting := connect(t, client.Config{Endpoints: []string{bare}, CAFile: authority})
	require.Equal(t, "tls", nodesAnswering(t, trusting, 1))

	err := appendOne(t.Context(), connectTo(t, server.URL))
	require.ErrorIs(t, err, api.Refused)
	require.ErrorContains(t, err, "WHITEWATER_CA_FILE")
	require.Equal(t, "plain", nodesAnswering(t, connectTo(t, server.URL, gateway(t, node("plain"))), 1))
}

func TestOnlyTheMajorVersionDecidesCompatibility(t *testing.T) {
	check := func(protocol api.Protocol) error {
		return connectTo(t, gateway(t, answer(api.Health{Protocol: protocol}))).CheckCompatible(t.Context())
	}
	require.NoError(t, check(api.Protocol{Major: 1, Minor: 9}))
	require.ErrorIs(t, check(api.Protocol{Major: 2}), api.NotSupported)
	require.ErrorIs(t, check(api.Protocol{}), api.NotSupported)
}

func TestAnAnswerWithTooFewResultsIsAnError(t *testing.T) {
	_, err := connectTo(t, gateway(t, answer(api.Execution{}))).Placement(t.Context(), "a.b")
	require.ErrorContains(t, err, "not of the expected shape")
}

func TestALongPollThatIsCutOffIsTriedElsewhere(t *testing.T) {
	const patience = 20 * time.Millisecond
	handler, _ := script(func(w http.ResponseWriter, r *http.Request) {
		<-time.After(2 * patience)
		refuse(api.Unavailable)(w, r)
	}, answer(api.Page{}))
	c := connect(t, client.Config{Endpoints: []string{gateway(t, handler)}, RetryFor: patience})
	_, err := c.Fetch(t.Context(), api.Fetch{Feed: "a.b", WaitMillis: api.MaxWaitMillis})
	require.NoError(t, err)
}

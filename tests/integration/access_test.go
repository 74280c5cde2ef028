package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// keyClient is a Riverbed as an issued key sees it. The key and its Role share a name.
type keyClient struct {
	testCluster
	name, secret string
}

func (tc testCluster) withSecret(t *testing.T, secret string) testCluster {
	t.Helper()
	c, err := client.New(client.Config{Endpoints: tc.endpoints, APIKey: secret})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return testCluster{c, tc.endpoints}
}

// withRights issues a key with grants such as "READ ON NAMESPACE *".
func (tc testCluster) withRights(t *testing.T, grants ...string) keyClient {
	t.Helper()
	name := fmt.Sprint("k", names.Add(1))
	tc.wcl(t, "CREATE ROLE %s", name)
	for _, grant := range grants {
		tc.wcl(t, "GRANT %s TO ROLE %s", grant, name)
	}
	secret, _, err := tc.IssueKey(t.Context(), name, name, time.Time{})
	require.NoError(t, err)
	return keyClient{tc.withSecret(t, secret), name, secret}
}

// openAPIRoute is a route, as the OpenAPI document has it.
type openAPIRoute struct {
	Security   *[]struct{}
	Parameters []struct {
		Name    string
		Example json.RawMessage
	}
	RequestBody struct {
		Content map[string]struct{ Example json.RawMessage }
	}
}

func (tc testCluster) routes(t *testing.T) map[string]map[string]openAPIRoute {
	t.Helper()
	document := httpGet(t, tc.endpoints[0]+api.RouteOpenAPI, "Authorization", "")
	paths := decodeJSON[struct {
		Paths map[string]map[string]openAPIRoute
	}](t, document.body).Paths
	require.Contains(t, paths, api.RouteWCL)
	return paths
}

func TestEveryRouteRefusesAKeyWithoutRights(t *testing.T) {
	tc := oneRange(t)
	stranger := tc.withRights(t, "MANAGE ON NAMESPACE elsewhere.*")
	// The protocol reports a missing StateStore before it looks at rights.
	tc.wcl(t, "CREATE DOMAIN IF NOT EXISTS shop; DEFINE STATESTORE IF NOT EXISTS shop.stock")
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	sender := http.Client{Transport: &http.Transport{Protocols: &protocols}}
	defer sender.CloseIdleConnections()

	for path, methods := range tc.routes(t) {
		for method, route := range methods {
			if route.Security != nil {
				continue
			}
			query := url.Values{}
			for _, p := range route.Parameters {
				if p.Example != nil {
					query.Set(p.Name, strings.Trim(string(p.Example), `"`))
				}
			}
			for authorization, want := range map[string]string{
				"":                          "missing Bearer API key",
				"Bearer unknown":            "invalid Admin API key",
				"Bearer " + stranger.secret: "does not have",
			} {
				body := bytes.NewReader(route.RequestBody.Content[api.MediaJSON].Example)
				target := tc.endpoints[0] + path + "?" + query.Encode()
				request, err := http.NewRequestWithContext(t.Context(), strings.ToUpper(method), target, body)
				require.NoError(t, err)
				request.Header.Set("Authorization", authorization)
				answer, err := sender.Do(request)
				require.NoError(t, err)
				text, _ := io.ReadAll(answer.Body)
				require.NoError(t, answer.Body.Close())
				require.Equal(t, http.StatusUnauthorized, answer.StatusCode, "%s %s: %s", method, path, text)
				require.Contains(t, string(text), want, "%s %s", method, path)
			}
		}
	}
}

func TestAScopedKeyDoesAllOfAnApplicationsWork(t *testing.T) {
	tc := oneRange(t)
	foreign := tc.newWriter(t)
	domain, _, _ := strings.Cut(tc.newFeed(t), ".")
	app := tc.withRights(t, "MANAGE ON NAMESPACE "+domain+".*")
	feed := domain + ".orders"
	app.wcl(t, "CREATE DOMAIN IF NOT EXISTS %[1]s; CREATE FEED %[2]s; "+
		"CREATE WRITER w%[1]s TO %[2]s; OPEN WRITER SESSION w%[1]s", domain, feed)

	own := api.WriterAppend{Writer: "w" + domain, SessionEpoch: 1, Content: content("k", "1")}
	_, err := app.Append(t.Context(), own)
	require.NoError(t, err)
	app.put(t, feed, content("k", "2"))
	producer := app.newProducer(t, client.ProducerConfig{Feed: feed})
	_, err = producer.Send(t.Context(), client.Message{Key: []byte("k"), Payload: []byte("3")})
	require.NoError(t, err)
	_, err = producer.Flush(t.Context())
	require.NoError(t, err)

	forbidden := api.WriterAppend{Writer: foreign, SessionEpoch: 1, Content: content("k", "x")}
	_, err = app.AppendBatch(t.Context(), []api.WriterAppend{own, forbidden})
	require.ErrorIs(t, err, api.Unauthorized)
	_, err = app.Execute(t.Context(), fmt.Sprintf("SEAL FEED %s; OPEN WRITER SESSION %s", feed, foreign))
	require.ErrorContains(t, err, "statement 2 of 2 failed (none was applied)")
	page := app.fetchPage(t, api.Fetch{Feed: feed})
	require.Equal(t, "1 2 3", payloads(page.Records))
	require.False(t, page.Sealed)
	require.Empty(t, tc.readAll(t, foreign))

	feeds, err := app.Feeds(t.Context())
	require.NoError(t, err)
	require.Len(t, feeds, 2)
	_, err = app.Fetch(t.Context(), api.Fetch{Feed: domain + ".ordres"})
	require.ErrorContains(t, err, "did you mean "+feed+"?")
}

func TestLosingARightEndsOpenStreamsAndLongPolls(t *testing.T) {
	tc := oneRange(t)
	for _, ending := range []string{
		"REVOKE API KEY KEYNAME",
		"DROP ROLE KEYNAME",
		"DENY MANAGE ON NAMESPACE * TO ROLE KEYNAME",
		"RENAME FEED FEEDNAME TO FEEDNAME.moved",
	} {
		feed := tc.newFeed(t)
		app := tc.withRights(t, "READ, WRITE ON NAMESPACE "+feed)
		producer := app.newProducer(t, client.ProducerConfig{Feed: feed})
		send := func() error {
			if _, err := producer.Send(t.Context(), client.Message{Key: []byte("k")}); err != nil {
				return err
			}
			_, err := producer.Flush(t.Context())
			return err
		}
		require.NoError(t, send())
		pull, stop := iter.Pull2(app.Records(t.Context(), api.StreamRead{Feed: feed, Follow: true}))
		record, err, _ := pull()
		require.NoError(t, err)
		polled := make(chan error)
		go func() {
			_, err := app.Fetch(t.Context(), api.Fetch{Feed: feed, After: record.Cursor, WaitMillis: api.MaxWaitMillis})
			polled <- err
		}()
		// By now the poll is most likely waiting. If it is not, it is refused all the same.
		app.fetchPage(t, api.Fetch{Feed: feed})

		tc.wcl(t, "%s", strings.NewReplacer("KEYNAME", app.name, "FEEDNAME", feed).Replace(ending))
		require.ErrorIs(t, send(), api.Unauthorized, ending)
		require.ErrorIs(t, <-polled, api.Unauthorized, ending)
		_, err, _ = pull()
		require.ErrorIs(t, err, api.Unauthorized, ending)
		stop()
	}
}

func TestAnExpiringKeyEndsItsStream(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	role := tc.withRights(t, "READ ON NAMESPACE "+feed).name
	expiry := time.Now().Add(2 * time.Second)
	secret, _, err := tc.IssueKey(t.Context(), role+".brief", role, expiry)
	require.NoError(t, err)
	for _, err = range tc.withSecret(t, secret).Records(t.Context(), api.StreamRead{Feed: feed, Follow: true}) {
		require.False(t, time.Now().Before(expiry))
	}
	require.ErrorIs(t, err, api.Unauthorized)
}

package integration

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

type response struct {
	status int
	media  string
	body   []byte
}

// rawRequest sends one HTTP/1.1 request, as the published SDKs do. Headers come in pairs.
func rawRequest(t *testing.T, method, url string, body io.Reader, headers ...string) response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+api.DevelopmentKey)
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	answer, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	return response{answer.StatusCode, answer.Header.Get("Content-Type"), text}
}

func httpGet(t *testing.T, url string, headers ...string) response {
	t.Helper()
	return rawRequest(t, http.MethodGet, url, nil, headers...)
}

func httpPost(t *testing.T, url string, body io.Reader, headers ...string) response {
	t.Helper()
	return rawRequest(t, http.MethodPost, url, body, headers...)
}

// post sends a request in JSON to any gateway, as the published SDKs do.
func post[Request any](t *testing.T, tc testCluster, path string, request Request) response {
	t.Helper()
	return httpPost(t, tc.endpoints[names.Add(1)%3]+path, jsonOf(t, request))
}

func jsonOf[Value any](t *testing.T, value Value) *bytes.Reader {
	t.Helper()
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return bytes.NewReader(encoded)
}

func decodeJSON[Value any](t *testing.T, data []byte) (value Value) {
	t.Helper()
	require.NoError(t, json.Unmarshal(data, &value), "%.200s", data)
	return value
}

// decodeOK requires status 200, and decodes the body.
func decodeOK[Response any](t *testing.T, r response) Response {
	t.Helper()
	require.Equal(t, http.StatusOK, r.status, "%s", r.body)
	return decodeJSON[Response](t, r.body)
}

func (r response) requireRefused(t *testing.T, status int, code api.Code) {
	t.Helper()
	require.Equal(t, status, r.status, "%s", r.body)
	require.Equal(t, code, decodeJSON[api.ErrorBody](t, r.body).Code)
}

// exchange is a request as an SDK would send it, and what the protocol says of the answer.
// In both, $N is the resource's name, and $ID a new id.
type exchange struct {
	route, body string
	status      int
	// has is a JSON object whose members the answer must have too.
	has string
}

func (tc testCluster) requireExchanges(t *testing.T, name string, exchanges ...exchange) {
	t.Helper()
	for i, e := range exchanges {
		fill := strings.NewReplacer("$N", name, "$ID", uuid.NewString())
		answer := httpPost(t, tc.endpoints[i%len(tc.endpoints)]+e.route, strings.NewReader(fill.Replace(e.body)))
		require.Equal(t, e.status, answer.status, "%s %.300s: %.300s", e.route, e.body, answer.body)
		got := decodeJSON[map[string]json.RawMessage](t, answer.body)
		for member, want := range decodeJSON[map[string]json.RawMessage](t, []byte(fill.Replace(e.has))) {
			require.Contains(t, got, member, "%.300s", e.body)
			require.JSONEq(t, string(want), string(got[member]), "%s of %s %.300s", member, e.route, e.body)
		}
	}
}

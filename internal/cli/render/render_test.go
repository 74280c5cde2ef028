package render

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func shown(t *testing.T, statement, data string) string {
	t.Helper()
	var out strings.Builder
	results := []api.Result{{Statement: statement, Message: "done", Data: []byte(data)}}
	require.NoError(t, Execution(&out, api.Execution{Revision: 7, Authority: api.ControlPlane, Results: results}))
	body := strings.TrimPrefix(out.String(), statement+": done")
	body, framed := strings.CutSuffix(body, "revision: 7 (control_plane)\n")
	require.True(t, framed, out.String())
	return body
}

func TestAListOfAnyKindIsATable(t *testing.T) {
	require.Equal(t, `
  NAME   CREATED_AT            DELAY  ACTIONS      COMMENT  MAX_BYTES
  a      2027-01-15T08:00:00Z  1m30s  read, write  -        -
  b.ccc  1970-01-01T00:00:00Z  -      -            日本     2.0 KiB
`, shown(t, "SHOW", `[
		{"gadget_id":"6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03","name":"a","created_at_ns":1800000000000000000,
			"delay_ns":90000000000,"actions":["read","write"],"never":null},
		{"name":"b.ccc","created_at_ns":0,"actions":[],"comment":"日本","max_bytes":2048}]`))
	require.Equal(t, "\n  (none)\n", shown(t, "SHOW", `[]`))
	require.Equal(t, "\n", shown(t, "DROP", `null`))
}

func TestAUsersRowsKeepEveryColumnAndValue(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Rows(&out, []json.RawMessage{
		[]byte(`{"user_id":"6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03","zip":"4","mean_ms":12.5,"tips":null}`),
		[]byte(`{"user_id":"","zip":4,"mean_ms":0.25,"tips":null}`),
	}))
	require.Equal(t, `USER_ID                               ZIP  MEAN_MS  TIPS
6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03  "4"  12.5     null
""                                    4    0.25     null
`, out.String())
}

func TestDescribeShowsEveryFieldInFull(t *testing.T) {
	require.Equal(t, `
  feed_id           6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03
  name              a.b
  epoch             18446744073709551615
  properties.at_ns  soon
  copies:
    NODE  VOTER
    n1    true
`, shown(t, "DESCRIBE", `{"feed_id":"6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03","name":"a.b",
		"copies":[{"node":"n1","voter":true}],
		"epoch":18446744073709551615,"properties":{"at_ns":"soon"}}`))
}

func TestAPipesOperationIsReadable(t *testing.T) {
	const pipe = `{"name":"a.p","created_at_ns":0,"operation":{"operation":"window",
		"time_field":{"kind":"projection","extractor":"json","version":1,"field":"at","as":"timestamp"},
		"compute":{"aggregates":[{"name":"fares","aggregation":"sum",
			"field":{"kind":"projection","extractor":"json","version":1,"field":"fare"}}]}}}`
	require.Equal(t, `
  NAME  CREATED_AT            OPERATION
  a.p   1970-01-01T00:00:00Z  window
`, shown(t, "DEFINE PIPE", pipe))
	require.Equal(t, `
  name                  a.p
  created_at            1970-01-01T00:00:00Z
  operation.operation   window
  operation.time_field  JSON at AS TIMESTAMP
  operation.compute.aggregates:
    NAME   AGGREGATION  FIELD
    fares  sum          JSON fare
`, shown(t, "DESCRIBE", pipe))
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "\x1b[2J\u009b\u202e\x7f\r\nrow"
	row := api.Feed{Resource: api.Resource{Name: "a.b"}, Comment: hostile, Properties: api.Properties{hostile: hostile}}
	data, err := json.Marshal(row)
	require.NoError(t, err)
	var asJSON strings.Builder
	require.NoError(t, JSON(&asJSON, json.RawMessage(data)))

	described := shown(t, "DESCRIBE", string(data))
	listed := shown(t, "SHOW", "["+string(data)+"]")
	for _, text := range []string{described, listed, asJSON.String()} {
		require.False(t, strings.ContainsAny(text, "\x1b\u009b\u202e\x7f\r"), "%q", text)
		require.NotContains(t, text, "\nrow")
		require.Contains(t, text, `\r\nrow`)
	}
	require.JSONEq(t, string(data), asJSON.String())
}

package schema

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func enforcing(definition string) api.Schema {
	return api.Schema{
		Key:   &api.Declaration{Format: api.FormatText, Enforced: true},
		Value: &api.Declaration{Format: api.FormatJSONSchema, Definition: definition, Enforced: true},
	}
}

func TestARefusalNamesWhatBreaksTheSchema(t *testing.T) {
	var c Checker
	schema := enforcing(`{"type":"object","required":["id"],"properties":{"total":{"type":"number","minimum":0}}}`)
	record := func(key, payload string) api.Content { return api.Content{Key: []byte(key), Payload: []byte(payload)} }
	require.NoError(t, c.Record(schema, record("k", `{"id":"1e999999","total":19.99,"least":5e-0324}`)))
	require.NoError(t, c.Record(schema, api.Content{
		Key: []byte("k"), Metadata: map[string][]byte{api.Tombstone: []byte("true")},
	}))
	require.ErrorContains(t, c.Record(schema, record("\xff", `{"id":1}`)), "the key of")
	for payload, want := range map[string]string{
		`{}`:                          "'id'",
		`{"id":1,"total":-1}`:         "/total",
		`{"id":1`:                     "not JSON",
		`{"id":1,"total":1e99999999}`: "too large",
		`{"id":[1E-1000]}`:            "too fine", `{"id":` + strings.Repeat("9", 1001) + `}`: "too large",
	} {
		err := c.Record(schema, record("k", payload))
		require.ErrorIs(t, err, api.SchemaViolation, payload)
		require.ErrorContains(t, err, want)
	}
}

func TestASchemaStandsByItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "other.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"type":"string"}`), 0o600))
	reference := `{"$ref":` + strconv.Quote("file://"+filepath.ToSlash(path)) + `}`
	for _, definition := range []string{reference, `{"type":"nonsense"}`, `{"minimum":1e99999999}`, `{`} {
		require.ErrorIs(t, CheckSchema(enforcing(definition)), api.NotAllowed, definition)
	}
	const selfContained = `{"$schema":"http://json-schema.org/draft-07/schema#",
		"$defs":{"s":{"type":"string"}},"$ref":"#/$defs/s"}`
	require.NoError(t, CheckSchema(enforcing(selfContained)))
}

package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func nested(open, inner, closing string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(closing, depth)
}

func listOf(item string, count int) string {
	return "[" + strings.Repeat(item+",", count-1) + item + "]"
}

func withPayload(payload string) api.Content {
	return api.Content{Key: []byte("k"), Payload: []byte(payload)}
}

func TestADefinitionThatIsSlowToCompileIsRefused(t *testing.T) {
	for definition, want := range map[string]string{
		nested(`{"not":`, "{}", "}", 64):                                      "nested more than 64",
		`{"allOf":` + listOf("true", 5000) + `}`:                              "more than 5000",
		`{"enum":` + listOf("[]", 501) + `}`:                                  "enums hold",
		`{"` + strings.Repeat("n", 50_000) + `":` + listOf("0", 100) + `}`:    "long names",
		`{"pattern":"` + strings.Repeat("a{1000}", 60) + `"}`:                 "patterns",
		`{"patternProperties":{"` + strings.Repeat(`\\pL`, 1000) + `":true}}`: "patterns",
		`{"pattern":"(?i)` + strings.Repeat(`[B-\\x{1e942}]`, 50) + `"}`:      "patterns",
	} {
		err := CheckSchema(enforcing(definition))
		require.ErrorIs(t, err, api.NotAllowed)
		require.ErrorContains(t, err, want)
	}
	require.NoError(t, CheckSchema(enforcing(nested(`{"not":`, "{}", "}", 63))))
}

func TestAStoredDefinitionPastTheLimitsStaysInForce(t *testing.T) {
	var c Checker
	stored := enforcing(nested(`{"not":`, `{"type":"string"}`, "}", 100))
	require.Error(t, CheckSchema(stored))
	require.NoError(t, c.Record(stored, withPayload(`"text"`)))
	require.ErrorIs(t, c.Record(stored, withPayload(`7`)), api.SchemaViolation)
}

// doubling refers to the last of its definitions in 2^levels ways.
func doubling(root string, levels int) string {
	var definitions []string
	for i := range levels {
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"allOf":%s}`, i, listOf(refTo(i+1), 2)))
	}
	return fmt.Sprintf(`{%s,"$defs":{%s,"d%d":true}}`, root, strings.Join(definitions, ","), levels)
}

func refTo(level int) string { return fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, level) }

func TestTheWorkOfACheckIsBounded(t *testing.T) {
	const regexFormat = `{"$schema":"http://json-schema.org/draft-07/schema#","format":"regex"}`
	var c Checker
	for definition, payload := range map[string]string{
		doubling(`"allOf":[`+refTo(0)+`]`, 22):                    `1`,
		doubling(`"not":`+refTo(0), 22):                           `1`,
		`{"pattern":"` + strings.Repeat("[a-z]{1000}", 10) + `"}`: `"` + strings.Repeat("a", 10_000) + `"`,
		`{"items":{"$ref":"#"}}`:                                  nested("[", "", "]", 9000),

		regexFormat: `"` + strings.Repeat("a", 20_000) + `"`,
	} {
		require.NoError(t, CheckSchema(enforcing(definition)))
		err := c.Record(enforcing(definition), withPayload(payload))
		require.ErrorIs(t, err, api.SchemaViolation)
		require.ErrorContains(t, err, "too much work")
	}
}

func TestOrdinaryRecordsNeverRunABatchOutOfSteps(t *testing.T) {
	var variants []string
	for i := range 100 {
		variants = append(variants, fmt.Sprintf(`{"required":["kind"],"properties":{"kind":{"const":%d},
			"name":{"pattern":"^[a-z]{1,255}$"},"values":{"uniqueItems":true,"items":{"minimum":0}}}}`, i))
	}
	schema, err := compile(`{"oneOf":[`+strings.Join(variants, ",")+`]}`, newDefinitions)
	require.NoError(t, err)
	const text = `{"kind":99,"name":"somebody","values":[1,2.5,3]}`
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	e := newEvaluator()
	require.NoError(t, e.document(schema.root, value, len(text)))
	require.GreaterOrEqual(t, e.steps, baseSteps)
}

func TestARefusalStopsAtTheFirstViolation(t *testing.T) {
	schema, err := compile(`{"anyOf":[{"type":"null"},{"items":{"type":"string"}}]}`, newDefinitions)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(listOf("0", 10_000)))
	require.NoError(t, err)
	e := newEvaluator()
	require.EqualError(t, e.document(schema.root, value, 0),
		"at '': 'anyOf' failed; the nearest fails at '/0': got number, want string")
	require.Less(t, baseSteps+recordSteps-e.steps, 100)
}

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

func TestOrdinaryRecordsNeverRunOutOfSteps(t *testing.T) {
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
	e := newEvaluator(schema, len(text))
	require.NoError(t, e.document(schema.root, value))
	require.GreaterOrEqual(t, e.steps, recordSteps)
}

// numbered joins so many copies of a text, each with its number in place of any @.
func numbered(text string, count int) string {
	var copies []string
	for i := range count {
		copies = append(copies, strings.ReplaceAll(text, "@", fmt.Sprint(i)))
	}
	return strings.Join(copies, ",")
}

func TestLongListsInASchemaTakeRecordsOfAnyLength(t *testing.T) {
	const tagged = `{"properties":{"v":{"const":1},"kind":{"const":@}}}`
	for _, c := range []struct{ keyword, entry, item, stranger string }{
		{`"enum":[%s]`, numbered(`"c@"`, 8000), `"c7999"`, `"c8000"`},
		{`"enum":[%s]`, numbered(`@.5`, 8000), `7999.50`, `7999`},
		{`"oneOf":[%s]`, numbered(`{"const":@,"title":"a label"}`, 4000), `7`, `4000`},
		{`"anyOf":[%s]`, numbered(`{"enum":[@]}`, 2000), `1999`, `-1`},
		{`"oneOf":[%s]`, numbered(tagged, 1200), `{"v":1,"kind":7}`, `{"kind":-1}`},
		{`"oneOf":[%s]`, numbered(`{"required":["k@"]}`, 1000), `{"k7":1}`, `{}`},
		{`"anyOf":[%s]`, numbered(`{"pattern":"^[a-z]{1,99}-@$"}`, 400), `"abcdefgh-399"`, `"a"`},
		{`"patternProperties":{%s}`, numbered(`"_(min|max|mean)_of_@$":false`, 400), `{"name":1}`, `{"_min_of_7":1}`},
	} {
		var checker Checker
		schema := enforcing(`{"items":{` + fmt.Sprintf(c.keyword, c.entry) + `}}`)
		require.NoError(t, CheckSchema(schema), c.item)
		require.NoError(t, checker.Record(schema, withPayload(listOf(c.item, 1000))), c.item)
		require.ErrorContains(t, checker.Record(schema, withPayload(listOf(c.stranger, 1))), "at '/0", c.item)
	}
}

func TestOnlyWhatCanBeInPlayAtOnceCountsInAPattern(t *testing.T) {
	for text, wide := range map[string]bool{
		`^id-[0-9]{200}[a-z]{1,200}$`: false, `[a-z]{200}`: true, `^.*a{200}`: true, `^a{1,200}a{200}`: true,
	} {
		re, err := (&patternSet{maxSize: 10_000}).compile(text)
		require.NoError(t, err)
		require.Equal(t, wide, re.(*pattern).width >= 200, text)
	}
}

func TestARefusalStopsAtTheFirstViolation(t *testing.T) {
	schema, err := compile(`{"anyOf":[{"type":"null"},{"items":{"type":"string"}}]}`, newDefinitions)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(listOf("0", 10_000)))
	require.NoError(t, err)
	e := newEvaluator(schema, 0)
	require.EqualError(t, e.document(schema.root, value),
		"at '': 'anyOf' failed; the nearest fails at '/0': got number, want string")
	require.Less(t, recordSteps-e.steps, 100)
}

package schema

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

// generator writes small schemas and values from few names and numbers, so that they often meet.
type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) value(depth int) string {
	var parts []string
	switch choice := g.IntN(4); {
	case depth > 0 && choice == 0:
		for range g.IntN(4) {
			parts = append(parts, g.value(depth-1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case depth > 0 && choice < 3:
		for range g.IntN(4) {
			parts = append(parts, g.pick(`"a":`, `"b":`, `"ab":`)+g.value(depth-1))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return g.pick("null", "true", "false", "0", "-0", "1", "1.0", "10e-1", "1.5", "2", "-2", `""`, `"a"`, `"éb"`, `"("`)
}

// In a keyword, S stands for a schema, V for a value and N for a count.
var (
	assertions = strings.Fields(`
		"type":"object" "type":"array" "type":"integer" "type":["string","number"] "type":["null","boolean"]
		"const":V "enum":[V,"z"] "minimum":N "maximum":N "multipleOf":2 "multipleOf":0.5
		"exclusiveMinimum":N "exclusiveMaximum":N "minLength":N "maxLength":N "pattern":"^a" "format":"regex"
		"format":"date" "minItems":N "maxItems":N "uniqueItems":true "minProperties":N "maxProperties":N
		"required":["a"] "required":["b","a"] "dependentRequired":{"a":["b"]} "dependencies":{"b":["a"]}
		"$ref":"#" "$ref":"#/definitions/d" "$ref":"#/definitions/e"`)
	applicators = strings.Fields(`
		"properties":{"a":S} "properties":{"a":S,"b":S} "patternProperties":{"^a":S,"b$":S} "additionalProperties":S
		"propertyNames":S "dependentSchemas":{"a":S} "dependencies":{"a":S} "items":S "items":[S],"additionalItems":S
		"prefixItems":[S,S] "contains":S "contains":S,"minContains":N "contains":S,"maxContains":N "not":S
		"allOf":[S,S] "anyOf":[S,S] "oneOf":[S,S,S] "if":S,"then":S,"else":S "if":S "else":S
		"unevaluatedProperties":S "unevaluatedProperties":false "unevaluatedItems":S "unevaluatedItems":false`)
)

func (g generator) schema(depth int) string {
	if g.IntN(8) == 0 {
		return g.pick("true", "true", "false")
	}
	return "{" + g.keywords(depth) + "}"
}

func (g generator) keywords(depth int) string {
	var templates []string
	for range 1 + g.IntN(depth+1) {
		if depth > 0 && g.IntN(5) > 0 {
			templates = append(templates, g.pick(applicators...))
		} else {
			templates = append(templates, g.pick(assertions...))
		}
	}
	var text strings.Builder
	template := strings.Join(templates, ",")
	for i, c := range template {
		switch standsAlone := i > 0 && strings.ContainsRune(":[,", rune(template[i-1])); {
		case standsAlone && c == 'S':
			text.WriteString(g.schema(depth - 1))
		case standsAlone && c == 'V':
			text.WriteString(g.value(1))
		case standsAlone && c == 'N':
			text.WriteString(g.pick("0", "1", "2"))
		default:
			text.WriteRune(c)
		}
	}
	return text.String()
}

// requireSameVerdict returns it.
func requireSameVerdict(t *testing.T, schema compiled, definition, text string) bool {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	want, got := schema.root.Validate(value), newEvaluator(schema, len(text)).document(schema.root, value)
	if (want == nil) != (got == nil) {
		t.Fatalf("schema %s\nvalue %s\nthe library says %v\nthe evaluator says %v", definition, text, want, got)
	}
	return got == nil
}

func TestVerdictsAreTheLibrarys(t *testing.T) {
	drafts := []string{
		"http://json-schema.org/draft-04/schema#", "http://json-schema.org/draft-06/schema#",
		"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2019-09/schema",
		"https://json-schema.org/draft/2020-12/schema", "https://json-schema.org/draft/2020-12/schema",
	}
	verdicts := map[bool]int{}
	for seed := range uint64(3000) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		definition := fmt.Sprintf(`{"$schema":%q,"definitions":{"d":%s,"e":%s},%s}`,
			g.pick(drafts...), g.schema(1), g.schema(0), g.keywords(2))
		schema, err := compile(definition, newDefinitions)
		for i := 0; err == nil && i < 30; i++ { // not every draft allows every keyword
			verdicts[requireSameVerdict(t, schema, definition, g.value(2))]++
		}
	}
	require.Greater(t, min(verdicts[true], verdicts[false]), 10_000)
}

func TestIndexedAlternativesGetTheLibrarysVerdicts(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(500) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		tag := func() string {
			options := fmt.Sprintf(`{"enum":[%s,%s,%s]}`, g.value(0), g.value(0), g.value(1))
			return g.pick(`{"const":`+g.value(0)+`}`, options, `{"$ref":"#/definitions/d"}`)
		}
		var alternatives []string
		for range 4 {
			tagged := `"properties":{"a":` + tag() + `}`
			alternatives = append(alternatives, g.pick(tag(), g.schema(1), "{"+tagged+"}", "{"+tagged+"}",
				`{"allOf":[{`+tagged+`}]}`, `{"$ref":"#/definitions/e",`+tagged+`}`))
		}
		definition := fmt.Sprintf(`{"$schema":%q,"definitions":{"d":{"const":1},"e":%s},%q:[%s]}`,
			g.pick("http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"),
			g.schema(0), g.pick("oneOf", "anyOf"), strings.Join(alternatives, ","))
		schema, err := compile(definition, newDefinitions)
		for i := 0; err == nil && i < 30; i++ {
			verdicts[requireSameVerdict(t, schema, definition, g.pick(g.value(1), `{"a":`+g.value(0)+`}`))]++
		}
	}
	require.Greater(t, min(verdicts[true], verdicts[false]), 1000)
}

func TestADynamicReferenceLeadsToTheOutermostAnchor(t *testing.T) {
	for _, definition := range []string{
		`{"$id":"urn:strict","$dynamicAnchor":"node","$ref":"urn:tree","unevaluatedProperties":false,"$defs":{"tree":
			{"$id":"urn:tree","$dynamicAnchor":"node","properties":{"child":{"$dynamicRef":"#node"}}}}}`,
		`{"$schema":"https://json-schema.org/draft/2019-09/schema",
			"$id":"urn:strict","$recursiveAnchor":true,"$ref":"urn:tree","unevaluatedProperties":false,"$defs":{"tree":
			{"$id":"urn:tree","$recursiveAnchor":true,"properties":{"child":{"$recursiveRef":"#"}}}}}`,
	} {
		schema, err := compile(definition, newDefinitions)
		require.NoError(t, err)
		require.True(t, requireSameVerdict(t, schema, definition, `{"child":{"child":{}}}`))
		require.False(t, requireSameVerdict(t, schema, definition, `{"child":{"typo":{}}}`))
	}
}

func TestARecordMayItselfBeASchema(t *testing.T) {
	const definition = `{"$ref":"https://json-schema.org/draft/2020-12/schema"}`
	schema, err := compile(definition, newDefinitions)
	require.NoError(t, err)
	require.True(t, requireSameVerdict(t, schema, definition, `{"$anchor":"a","items":{"type":"string"}}`))
	require.False(t, requireSameVerdict(t, schema, definition, `{"items":{"type":"nonsense"}}`))
}

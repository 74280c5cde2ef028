package schema

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func withPattern(text string) api.Schema {
	quoted, _ := json.Marshal(text)
	return enforcing(`{"pattern":` + string(quoted) + `}`)
}

func requireMeaning(t *testing.T, text, fits, breaks string) {
	t.Helper()
	require.NoError(t, CheckSchema(withPattern(text)), text)
	re, err := (&patternSet{maxSize: math.MaxInt}).compile(text)
	require.NoError(t, err, text)
	require.True(t, re.MatchString(fits), "%s on %q", text, fits)
	require.False(t, re.MatchString(breaks), "%s on %q", text, breaks)
	require.Equal(t, text, re.String())
}

func TestAPatternMeansWhatECMA262Says(t *testing.T) {
	for _, c := range [][3]string{
		{`^[\u0020-\u007e]+$`, "plain", "blå"},
		{`^\ud83d\ude00\u{1F600}$`, "😀😀", "😀"},
		{`^\S+$`, "ab", "a\u00a0b"},
		{`^[^\S\n]$`, "\uFEFF", "\n"},
		{`^[\s-x]$`, "-", "a"},
		{`^a.b$`, "a😀b", "a\rb"},
		{`^[.(]\.$`, "(.", "?."},
		{`^[^]\cJ[\b]$`, "\n\n\b", "\n\nb"},
		{`^a[]?$`, "a", "ab"},
		{`^(?<år>\d+)\p{Script=Greek}\p{Letter}$`, "1αb", "1ab"},
		{`^(?!tmp-)`, "order-1", "tmp-1"},
		{`^(?=.*[A-Z])(?=.*\d).{8,}$`, "pässWord1", "password1"},
		{`^((?!ab).)*$`, "bbaa", "baab"},
		{`(?<![\d.])\d{3}\b`, "a 123", "1.123"},
		{`(?<=^é+)x(?=y(?!z)|$)`, "ééxy", "ééxyz"},
	} {
		requireMeaning(t, c[0], c[1], c[2])
	}
}

func TestAStoredPatternInGosDialectKeepsItsMeaning(t *testing.T) {
	for _, c := range [][3]string{
		{`(?is)^a.b$`, "A\nB", "AB"},
		{`\A[[:alpha:]]+\z`, "ab", "a]"},
		{`^\Q(.\E$`, "(.", "(a"},
		{`^[^]]+$`, "ab", "a]"},
		{`^[][]$`, "[", "a"},
		{`^(?P<n>\pL)\x{e5}\101$`, "aåA", "1åA"},
	} {
		requireMeaning(t, c[0], c[1], c[2])
	}
}

func TestAValidPatternThatCannotBeMatchedIsNotCalledInvalid(t *testing.T) {
	for text, want := range map[string]string{
		`(a)\1`: "a backreference is not supported", `a{1,2000}`: "more than 1000 is not supported",
		`\p{Emoji}`: `\p{Emoji} is not supported`, strings.Repeat("(?=a)", 17): "16 lookarounds is not supported",
		`(a`: "is not a JSON Schema", `a{3,2}`: "is not a JSON Schema", `a\`: "is not a JSON Schema",
	} {
		err := CheckSchema(withPattern(text))
		require.ErrorContains(t, err, want, text)
		require.NotEqual(t, strings.Contains(want, "supported"), strings.Contains(err.Error(), "not a JSON Schema"))
	}
}

// A matcher that backtracks would try 2^100000 ways.
func TestLookaroundsAreMatchedWithoutBacktracking(t *testing.T) {
	var c Checker
	err := c.Record(withPattern(`^((?=(a+)+b)a|a)*c`), withPayload(`"`+strings.Repeat("a", 100_000)+`"`))
	require.ErrorIs(t, err, api.SchemaViolation)
	require.NotContains(t, err.Error(), "too much work")
}

package shell

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// piped gives the scripts that an input runs, marked if they ask for JSON.
func piped(t *testing.T, input string) (scripts []string, err error) {
	s := Shell{Out: io.Discard, Remarks: io.Discard}
	s.Execute = func(_ context.Context, script string, asJSON bool) error {
		if asJSON {
			script = "json:" + script
		}
		scripts = append(scripts, strings.TrimSpace(script))
		if strings.Contains(script, "FAIL") {
			return errors.New("refused")
		}
		return nil
	}
	err = s.Pipe(t.Context(), strings.NewReader(input))
	return scripts, err
}

func TestInputRunsAtAnUnquotedSemicolon(t *testing.T) {
	for input, want := range map[string][]string{
		"A\r\nB;\r\nC":                 {"A\nB;", "C"},
		"A 'x;\ny'; -- why;\n":         {"A 'x;\ny'; -- why;"},
		"-- only this;\n;\n/* ; */\n":  nil,
		"A\n\\g\nB \\g\n":              {"A", "B ;"},
		"A 'x\\g\n';\n":                {"A 'x\\g\n';"},
		"A\n\\clear\nB;\n\\q\nC;\n":    {"B;"},
		"\\json\nA;\n\\json\nB;\n":     {"json:A;", "B;"},
		"DROP ROLE\nquit\n;\nexit\nA;": {"DROP ROLE\nquit\n;"},
	} {
		scripts, err := piped(t, input)
		require.NoError(t, err)
		require.Equal(t, want, scripts, "%q", input)
	}
}

func TestPipedInputStopsAtAFailureAndSaysWhere(t *testing.T) {
	scripts, err := piped(t, "A;\n\nFAIL\nnow;\nB;")
	require.EqualError(t, err, "counting from line 3 of the input: refused")
	require.Len(t, scripts, 2)

	_, err = piped(t, `\nope`)
	require.ErrorContains(t, err, `\help lists them`)
	unclosedQuote := "'" + strings.Repeat(strings.Repeat("x", 999)+"\n", 100)
	for _, endless := range []string{unclosedQuote, strings.Repeat("x", 100_000)} {
		_, err = piped(t, endless)
		require.ErrorIs(t, err, errTooLong)
	}
}

func TestCompletionKeepsTheTypistsCase(t *testing.T) {
	for before, want := range map[string]string{"CRE": "CREATE ", "create dom": "create domain ", `\j`: `\json`} {
		head, choices := (&Shell{}).complete(t.Context(), before)
		require.Len(t, choices, 1)
		require.Equal(t, want, head+choices[0])
	}
	_, choices := (&Shell{pending: "SHOW\n"}).complete(t.Context(), "FE")
	require.Equal(t, []string{"FEEDS "}, choices)
}

func TestHistoryBringsBackAStatementWithItsMeaning(t *testing.T) {
	require.Equal(t, []string{"CREATE FEED a.b COMMENT 'x  y';"},
		historyEntries("CREATE FEED a.b\n  COMMENT 'x  y';\n"))
	require.Equal(t, []string{"DROP -- FEED", "ROLE a;"}, historyEntries("DROP -- FEED\nROLE a;\n"))
}

package wcl

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/fuzztest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Any text is refused at a place in it, or gives commands that depend only on its words and survive the wire.
func FuzzParse(f *testing.F) {
	for script := range lowered {
		f.Add(script)
	}
	for _, script := range slices.Concat(Syntax(), documentedStatements(f)) {
		f.Add(script)
	}
	f.Add(strings.Repeat("SHOW FEEDS;", 50))
	f.Add("\uFEFFGET INDEX i PREFIX '', B64 'AA==', BYTES, -7, NULL RANGE TEXT min TO 'it''s\r\n' /* c */ AFTER ''")

	f.Fuzz(func(t *testing.T, script string) {
		var commands []api.Command
		var err error
		fuzztest.AllocatesInProportion(t, len(script), 512, func() { commands, err = Parse(script) })
		checkCompletion(t, script)
		if err != nil {
			checkFault(t, script, err)
			return
		}
		require.False(t, Unfinished(script+"\n;"))
		checkSameCommands(t, commands, script)
		for _, command := range commands {
			checkSurvivesTheWire(t, command)
		}
	})
}

func documentedStatements(f *testing.F) (statements []string) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(f, err)
	example := regexp.MustCompile("(?s)```sql(.*?)```")
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(f, err)
		for _, match := range example.FindAllStringSubmatch(string(text), -1) {
			statements = append(statements, strings.Split(match[1], ";")...)
		}
	}
	require.NotEmpty(f, statements)
	return statements
}

func checkCompletion(t *testing.T, script string) {
	completion := Complete(script)
	require.True(t, strings.HasSuffix(script, completion.Partial))
	for _, keyword := range completion.Keywords {
		require.True(t, strings.HasPrefix(keyword, strings.ToUpper(completion.Partial)), keyword)
	}
}

func checkFault(t *testing.T, script string, fault error) {
	var line int
	_, err := fmt.Sscanf(strings.TrimPrefix(fault.Error(), "WCL syntax error: "), "line %d", &line)
	require.NoError(t, err, "the fault has no place: %v", fault)
	require.Positive(t, line)
	require.LessOrEqual(t, line, 1+strings.Count(script, "\n")+strings.Count(script, "\r"))
	require.Less(t, len(fault.Error()), 2000, "a fault quotes only a little of the script")
}

// checkSameCommands writes the script in other ways that must mean the same.
func checkSameCommands(t *testing.T, want []api.Command, script string) {
	if 2*len(want) <= api.MaxStatements {
		twice, err := Parse(script + "\n;" + script)
		require.NoError(t, err)
		require.Equal(t, slices.Concat(want, want), twice, "a statement does not depend on those before it")
	}

	var quoted strings.Builder
	l := newLexer(script)
	for more := true; more; {
		next := l.next()
		if strings.Contains(next.text, "\r\n") {
			return // in quotes, that stands for a bare line feed
		}
		if next.afterEmpty {
			quoted.WriteString("'' ")
		}
		if next.kind == word {
			next.text = "'" + strings.ReplaceAll(next.text, "'", "''") + "'"
		}
		quoted.WriteString(next.text + " /* ; */ -- '\n")
		more = next.kind != endOfScript
	}
	got, err := Parse(quoted.String())
	require.NoError(t, err)
	require.Equal(t, want, got, "quotes and comments do not change what a word means")
}

func checkSurvivesTheWire(t *testing.T, command api.Command) {
	sent, err := json.Marshal(api.Tagged{Command: command})
	require.NoError(t, err)
	var received api.Tagged
	require.NoError(t, json.Unmarshal(sent, &received))
	require.IsType(t, command, received.Command)
	require.Equal(t, command.Validate() == nil, received.Validate() == nil)

	sentOn, err := json.Marshal(received)
	require.NoError(t, err)
	require.Equal(t, string(sent), string(sentOn))
}

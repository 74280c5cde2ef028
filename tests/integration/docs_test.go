package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// codeBlock matches a fenced example, and captures its language and its text.
var codeBlock = regexp.MustCompile("(?s)```(sql|sh)\n(.*?)\n```")

// readDocs is the text of the pages under docs/ that match the pattern.
func readDocs(t *testing.T, pattern string) (text string) {
	t.Helper()
	pages, err := filepath.Glob(filepath.Join("..", "..", "docs", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range pages {
		read, err := os.ReadFile(page)
		require.NoError(t, err)
		text += strings.ReplaceAll(string(read), "\r\n", "\n")
	}
	return text
}

func TestTheExamplesOfWCLRunAsWritten(t *testing.T) {
	tc := startCluster(t, nil)
	secrets := map[string]string{}
	pages := readDocs(t, "wcl.md") + readDocs(t, "security.md") + readDocs(t, "ranges.md") + readDocs(t, "pipes.md")
	pages += readDocs(t, "quotas.md") + readDocs(t, "totals.md") + readDocs(t, "expressions.md")
	pages += readDocs(t, "queries.md")
	blocks := codeBlock.FindAllStringSubmatch(pages, -1)
	require.Greater(t, len(blocks), 10)
	for _, block := range blocks {
		caller := tc
		for line := range strings.SplitSeq(block[2], "\n") {
			words := strings.Fields(line)
			switch key, switches := strings.CutPrefix(line, "-- With the key "); {
			case switches:
				caller = tc.withSecret(t, secrets[strings.TrimSuffix(key, ":")])
			case block[1] == "sql":
				caller.runExample(t, line)
			case strings.HasPrefix(line, "wwctl key issue "):
				secrets[words[3]] = strings.TrimSpace(tc.wwctl(t, "", words[1:]...).ok(t))
			}
		}
	}
}

func (tc testCluster) runExample(t *testing.T, line string) {
	t.Helper()
	execution, err := tc.Execute(t.Context(), line)
	if _, want, refused := strings.Cut(line, "-- refused: "); refused {
		require.ErrorContains(t, err, want, line)
		return
	}
	require.NoError(t, err, line)
	_, want, _ := strings.Cut(line, "-- gives: ")
	last := execution.Results[len(execution.Results)-1]
	require.Contains(t, last.Message+string(last.Data), want, line)
}

func TestTheManualNamesEveryRoute(t *testing.T) {
	text := readDocs(t, "*.md")
	for path := range oneRange(t).routes(t) {
		require.True(t, strings.Contains(text, path), "no page has the route %s", path)
	}
}

package wcl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDocsNameEveryKeyword(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	var docs strings.Builder
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		docs.Write(text)
	}
	for _, keyword := range Keywords() {
		require.True(t, strings.Contains(docs.String(), keyword), "no page has the keyword %s", keyword)
	}
}

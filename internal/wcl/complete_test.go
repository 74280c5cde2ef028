package wcl

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestCompletionOffersWhatTheGrammarAllows(t *testing.T) {
	for prefix, want := range map[string]Completion{
		"cre":                            {Partial: "cre", Keywords: []string{"CREATE"}},
		"nonsense; OPEN ":                {Keywords: []string{"WRITER"}},
		"DROP FEED ":                     {Keywords: []string{"IF"}, Names: api.ListFeeds},
		"CREATE WRITER w\n TO shop.o":    {Partial: "shop.o", Names: api.ListFeeds},
		"CREATE ROLE IF NOT ":            {Keywords: []string{"EXISTS"}},
		"grant read ":                    {Keywords: []string{"MANAGE", "ON", "READ", "WRITE"}},
		"GRANT READ,w":                   {Partial: "w", Keywords: []string{"WRITE"}},
		"SHOW FEEDS LIMIT 5 ":            {Keywords: []string{"AFTER"}},
		"SHOW NONSENSE ":                 {},
		"SHOW -- a comm":                 {},
		"CREATE DOMAIN a COMMENT 'open ": {},
	} {
		require.Equal(t, want, Complete(prefix), prefix)
	}
	require.Subset(t, Complete("").Keywords, []string{"CREATE", "SEAL", "SHOW"})
	require.Subset(t, Keywords(), []string{"CREATE", "EXISTS", "MANAGE", "NAMESPACE"})
}

func TestAShellWaitsForTheSemicolon(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, "-- note": false, "SHOW FEEDS;": false, "SHOW FEEDS; -- it's done": false,
		"SHOW FEEDS": true, "SHOW FEEDS -- ;": true, "DROP FEED 'a;": true, "SHOW FEEDS; /* ;": true,
	} {
		require.Equal(t, want, Unfinished(text), text)
	}
}

package wcl

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestStatementsLowerToTypedCommands(t *testing.T) {
	commands, err := Parse("\uFEFFcreate domain a;;\r\nCREATE SPACE 'b'; Create Feed a.feed;\n" +
		"CREATE WRITER w TO a.to; OPEN WRITER SESSION w; ALLOCATE WRITER SEQUENCE w EPOCH 1;" +
		"REVOKE WRITER SESSION w EPOCH 2; DESCRIBE FEED 'it''s; fine'; SHOW WRITERS; DROP WRITER w")
	require.NoError(t, err)
	require.Equal(t, []api.Command{
		api.CreateDomain{Name: "a"}, api.CreateSpace{Name: "b"}, api.CreateFeed{Name: "a.feed"},
		api.CreateWriter{Name: "w", Feed: "a.to"}, api.OpenWriterSession{Writer: "w"},
		api.AllocateWriterSequence{Writer: "w", SessionEpoch: 1}, api.RevokeWriterSession{Writer: "w", SessionEpoch: 2},
		api.Describe{Kind: api.KindFeed, Name: "it's; fine"}, api.Show{Kind: api.ListWriters}, api.Drop{Kind: api.KindWriter, Name: "w"},
	}, commands)
}

func TestFaultsAreLocated(t *testing.T) {
	for script, want := range map[string]string{
		"SHOW FEEDS;\n  CREATE WRITER w INTO f": `line 2, column 19: expected TO, but found "INTO"`,
		"CREATE DOMAIN":                         "line 1, column 14: expected IF or the name of a Domain, but the statement ends",
		"CREATE DOMAIN a b":                     `line 1, column 17: expected COMMENT, WITH or the end of the statement, but found "b"`,
		"DROP FEED 'a":                          "line 1, column 11: a quote is never closed",
		"REVOKE WRITER SESSION w EPOCH -1":      "expected a whole number",
	} {
		_, err := Parse(script)
		require.ErrorIs(t, err, api.SyntaxError, script)
		require.ErrorContains(t, err, want)
	}
	_, err := Parse("ERASE FEED a.b")
	require.ErrorIs(t, err, api.NotSupported)
}

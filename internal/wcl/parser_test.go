package wcl

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var lowered = map[string]api.Command{
	"create domain a":                api.CreateDomain{Name: "a"},
	"CREATE SPACE IF NOT EXISTS 'b'": api.CreateSpace{Name: "b", IfNotExists: true},
	"CREATE DOMAIN if":               api.CreateDomain{Name: "if"},
	"CREATE DOMAIN if COMMENT not":   api.CreateDomain{Name: "if", Comment: "not"},
	"Create Feed a.feed WITH k='', l = v": api.CreateFeed{
		Name: "a.feed", Properties: api.Properties{"k": "", "l": "v"},
	},
	"CREATE FEED '' a.f '' ENCRYPTED": api.CreateFeed{Name: "a.f", Encrypted: true},
	"ALTER FEED a.f COMMENT '' UNSET k, l SET m = ','": api.Alter{
		Kind: api.KindFeed, Name: "a.f", Comment: new(""), Set: api.Properties{"m": ","}, Unset: []string{"k", "l"},
	},
	"SEAL /* for; good */ FEED a.f -- it's over": api.SealFeed{Feed: "a.f"},
	"CREATE WRITER to TO a.to":                   api.CreateWriter{Name: "to", Feed: "a.to"},
	"OPEN WRITER SESSION w":                      api.OpenWriterSession{Writer: "w"},
	"ALLOCATE WRITER SEQUENCE w EPOCH 1":         api.AllocateWriterSequence{Writer: "w", SessionEpoch: 1},
	"REVOKE WRITER SESSION w EPOCH 2":            api.RevokeWriterSession{Writer: "w", SessionEpoch: 2},
	"DESCRIBE FEED 'it''s; -- fine'":             api.Describe{Kind: api.KindFeed, Name: "it's; -- fine"},
	"SHOW API KEYS AFTER k LIMIT 3":              api.Show{Kind: api.ListKeys, Limit: 3, After: "k"},
	"RENAME SPACE a TO b":                        api.Rename{Kind: api.KindSpace, Current: "a", New: "b"},
	"DROP ROLE IF EXISTS r":                      api.Drop{Kind: api.KindRole, Name: "r", IfExists: true},
	"DROP ROLE if":                               api.Drop{Kind: api.KindRole, Name: "if"},
	"GRANT read,write manage ON NAMESPACE a.* TO ROLE r": api.GrantAccess{
		Actions: []api.Action{api.Read, api.Write, api.Manage}, Namespace: "a.*", Role: "r", Effect: api.Allow,
	},
	"REVOKE WRITE ON NAMESPACE * FROM ROLE r": api.RevokeAccess{
		Actions: []api.Action{api.Write}, Namespace: "*", Role: "r", Effect: api.Allow,
	},
	"REVOKE DENY READ ON NAMESPACE a FROM ROLE r": api.RevokeAccess{
		Actions: []api.Action{api.Read}, Namespace: "a", Role: "r", Effect: api.Deny,
	},
	"EXPLAIN ACCESS FOR ROLE r ACTION READ ON FEED f": api.ExplainAccess{Role: "r", Action: api.Read, Feed: "f"},
	"ISSUE API KEY k ROLE r DIGEST 00ff EXPIRES AT 17": api.IssueKey{
		Name: "k", Role: "r", Digest: "00ff", ExpiresAt: new(int64(17)),
	},
}

func TestStatementsLowerToTypedCommands(t *testing.T) {
	for script, want := range lowered {
		commands, err := Parse(script)
		require.NoError(t, err, script)
		require.Equal(t, []api.Command{want}, commands, script)
	}
}

func TestAScriptSavedOnWindowsIsTheSame(t *testing.T) {
	script := "-- set-up\nCREATE DOMAIN a COMMENT 'two\nlines';;\nSHOW FEEDS\n"
	want, err := Parse(script)
	require.NoError(t, err)
	require.Len(t, want, 2)
	saved := "\uFEFF" + strings.ReplaceAll(script, "\n", "\r\n")
	got, err := Parse(saved + ";" + saved)
	require.NoError(t, err)
	require.Equal(t, append(want, want...), got)

	_, err = Parse("\uFEFFSHOW FEEDS;\r\n\r\nSHOW\r\n  x")
	require.ErrorContains(t, err, "line 4, column 3")
}

func TestFaultsAreLocated(t *testing.T) {
	for script, want := range map[string]string{
		"SHOW FEEDS;\n  CREATE WRITER w INTO f": `line 2, column 19: expected TO, but found "INTO"; ` +
			`write it as CREATE WRITER name TO feed`,

		"CREATE DOMAIN":         "line 1, column 14: expected IF or the name of a Domain, but the statement ends",
		"CREATE DOMAIN a b":     `line 1, column 17: expected COMMENT, WITH or the end of the statement, but found "b"`,
		"SHOW FEEDS SHOW ROLES": `column 12: expected LIMIT, AFTER or the end of the statement, but found "SHOW"`,

		"CREATE FEED a.f WITH k v":         `expected "=", but found "v"`,
		"DROP FEED 'a":                     "line 1, column 11: a quote is never closed",
		"SHOW FEEDS; /*/ DROP FEED a":      "line 1, column 13: a comment is never closed",
		"REVOKE WRITER SESSION w EPOCH -1": "expected a whole number",
		"SHOW FEEDS LIMIT 0":               "expected a whole number above zero",
	} {
		_, err := Parse(script)
		require.ErrorIs(t, err, api.SyntaxError, script)
		require.ErrorContains(t, err, want)
	}
	_, err := Parse("ERASE FEED a.b")
	require.ErrorIs(t, err, api.NotSupported)
	_, err = Parse(strings.Repeat("SHOW FEEDS;", api.MaxStatements+1))
	require.ErrorContains(t, err, "more than 10000 statements")
}

package catalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// fixture runs WCL on a State, as one caller at one time.
type fixture struct {
	testing.TB
	*State
	caller Caller
	now    int64
	// issuer is zero to run commands as Release 1 logged them.
	issuer uuid.UUID
	rules  Rules
}

func newFixture(t testing.TB, script string) fixture {
	d := fixture{TB: t, State: new(withNodes()), now: 100, issuer: uuid.New(), rules: CurrentRules}
	d.ok(script)
	return d
}

func (d fixture) run(script string) (result api.Result, err error) {
	commands, err := wcl.Parse(script)
	require.NoError(d, err)
	for _, command := range commands {
		result, err = d.execute(command)
		if err != nil {
			break
		}
	}
	return result, err
}

func (d fixture) execute(command api.Command) (api.Result, error) {
	if IsChange(command) {
		next, effect, err := Apply(*d.State, Proposal{
			Command:   api.Tagged{Command: command},
			Caller:    d.caller,
			Now:       d.now,
			Seed:      uuid.New(),
			Placement: [][]StoreID{stores},
			Issuer:    d.issuer,
			Rules:     d.rules,
		})
		*d.State = next
		return effect.Result, err
	}
	access, err := d.Access(d.caller, d.now)
	if err == nil {
		err = access.Check(command)
	}
	if err != nil {
		return api.Result{}, err
	}
	return access.Query(command)
}

func (d fixture) ok(script string) api.Result {
	d.Helper()
	result, err := d.run(script)
	require.NoError(d, err, script)
	return result
}

func (d fixture) refuses(code api.Code, scripts ...string) {
	d.Helper()
	for _, script := range scripts {
		before := d.Version
		_, err := d.run(script)
		require.ErrorIs(d, err, code, script)
		require.Equal(d, before, d.Version, script)
	}
}

func data[View any](d fixture, script string) (view View) {
	d.Helper()
	require.NoError(d, json.Unmarshal(d.ok(script).Data, &view))
	return view
}

func (d fixture) names(script string) string {
	d.Helper()
	var names []string
	for _, row := range data[[]api.Resource](d, script) {
		names = append(names, row.Name)
	}
	return strings.Join(names, " ")
}

func TestEveryCommandHasARule(t *testing.T) {
	for _, command := range api.AllCommands() {
		require.NotNil(t, operations[command.Tag()].permit, command.Tag())
	}
}

func TestRenameKeepsIdentityAndFreesTheName(t *testing.T) {
	d := newFixture(t, `CREATE DOMAIN a; CREATE DOMAIN b; CREATE FEED a.f; CREATE FEED b.taken; CREATE WRITER w TO a.f;
		OPEN WRITER SESSION w`)
	before := data[api.Feed](d, "DESCRIBE FEED a.f")
	d.refuses(api.NotAllowed, "RENAME DOMAIN a TO c")
	d.refuses(api.AlreadyExists, "RENAME FEED a.f TO b.taken")
	d.refuses(api.NotFound, "RENAME FEED a.f TO nowhere.f", "RENAME FEED a.none TO a.g")
	d.refuses(api.InvalidName, "RENAME FEED a.f TO a.F")

	after := data[api.Feed](d, "RENAME FEED a.f TO b.f")
	require.Equal(t, before.ID, after.ID)
	require.Equal(t, data[api.Domain](d, "DESCRIBE DOMAIN b").ID, after.DomainID)
	writer := data[api.Writer](d, "RENAME WRITER w TO v")
	require.Equal(t, "b.f", writer.Feed)
	require.True(t, writer.SessionActive)
	d.ok("RENAME DOMAIN a TO c; CREATE DOMAIN a; CREATE FEED a.f; CREATE FEED a.x.y; CREATE DOMAIN a.x")
	d.refuses(api.NotAllowed, "RENAME DOMAIN a.x TO z")
}

func TestConditionalStatementsChangeNothingTheSecondTime(t *testing.T) {
	script := `CREATE DOMAIN IF NOT EXISTS a; CREATE FEED IF NOT EXISTS a.f; CREATE FEED IF NOT EXISTS a.g;
		CREATE ROLE IF NOT EXISTS r;
		CREATE WRITER IF NOT EXISTS w TO a.f; DROP FEED IF EXISTS a.none`
	d := newFixture(t, script)
	before := d.Version
	require.JSONEq(t, "null", string(d.ok(script).Data))
	require.Equal(t, before, d.Version)
	d.refuses(api.NotAllowed, "CREATE WRITER IF NOT EXISTS w TO a.g", "DROP FEED IF EXISTS a.f")
}

func TestNotesAreKeptAndBounded(t *testing.T) {
	d := newFixture(t, "CREATE DOMAIN a; CREATE FEED a.f COMMENT first WITH owner = ops, tier = gold")
	earlier := *d.State
	feed := data[api.Feed](d, "ALTER FEED a.f SET owner = billing UNSET tier")
	require.Equal(t, "first", feed.Comment)
	require.Equal(t, api.Properties{"owner": "billing"}, feed.Properties)
	old, _ := earlier.Feed("a.f")
	require.Equal(t, api.Properties{"owner": "ops", "tier": "gold"}, old.Properties, "an earlier State never changes")

	half := strings.Repeat("x", api.MaxPropertyBytes/2)
	d.ok("ALTER DOMAIN a SET one = " + half)
	d.refuses(api.NotAllowed, "ALTER DOMAIN a SET two = "+half, "ALTER DOMAIN a COMMENT "+half, "ALTER DOMAIN a",
		"CREATE FEED a.g COMMENT "+half)
}

func TestPagesCoverAListingOnce(t *testing.T) {
	d := newFixture(t, `CREATE DOMAIN a; CREATE FEED a.b; CREATE FEED a.b.c; CREATE FEED a.c; CREATE FEED a.d;
		CREATE ROLE r`)
	for i := range 4 {
		d.ok(fmt.Sprintf("GRANT READ ON NAMESPACE n%d TO ROLE r", i))
		d.ok(fmt.Sprintf("ISSUE API KEY k ROLE r DIGEST %064d; REVOKE API KEY k", i))
	}
	for _, listing := range []string{"FEEDS", "GRANTS", "API KEYS"} {
		for limit := 1; limit <= 5; limit++ {
			var paged []json.RawMessage
			for after := ""; ; {
				script := fmt.Sprintf("SHOW %s LIMIT %d %s", listing, limit, after)
				rows := data[[]json.RawMessage](d, script)
				require.NotEmpty(t, rows, script)
				require.LessOrEqual(t, len(rows), limit)
				paged = append(paged, rows...)
				next := d.ok(script).Next
				after = "AFTER " + next
				if next == "" {
					break
				}
			}
			require.Len(t, paged, 4)
			require.Equal(t, data[[]json.RawMessage](d, "SHOW "+listing), paged)
		}
	}
}

func TestTheAuditTrailKeepsOnlyTheLatest(t *testing.T) {
	var s State
	for range MaxAuditEvents + 2 {
		s = Audited(s, uuid.Nil, Proposal{Command: api.Tagged{Command: api.SealFeed{Feed: "a.f"}}}, api.Result{}, nil)
	}
	require.Len(t, s.Audit, MaxAuditEvents)
	oldest := s.Audit.Before(5, 10)
	require.Len(t, oldest, 2)
	require.EqualValues(t, 4, oldest[0].Seq)
	require.Equal(t, "a.f", *oldest[0].Target)
}

package catalog

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const declareUsers = `CREATE READER r FROM shop.orders; CREATE WRITER w TO shop.orders;
	CREATE SUBSCRIPTION shop.s FROM shop.orders`

// uses gives the verdicts on using and on moving what declareUsers makes.
func (d fixture) uses() []error {
	a, err := d.Access(d.caller, d.now)
	require.NoError(d, err)
	return []error{
		a.UseReader("r"), a.UseWriter("w"), a.UseSubscription("shop.s"),
		a.Permit(api.SeekReader{Reader: "r"}), a.Permit(api.SeekSubscription{Name: "shop.s"}),
		a.Permit(api.ReleaseQuarantine{Subscription: "shop.s"}), a.Permit(api.OpenWriterSession{Writer: "w"}),
	}
}

func (d fixture) requireUses(want error) {
	d.Helper()
	for i, err := range d.uses() {
		require.ErrorIs(d, err, want, "use %d", i)
	}
}

func TestWhatARoleMakesIsForItAloneToUse(t *testing.T) {
	d := newFixture(t, cardFeeds)
	owner := d.as("owner", "GRANT MANAGE ON NAMESPACE shop.*")
	rival := d.as("rival", "GRANT MANAGE ON NAMESPACE shop.*")
	owner.ok(declareUsers)
	owner.requireUses(nil)
	d.as("root", "GRANT MANAGE ON NAMESPACE *").requireUses(nil)
	rival.requireUses(api.Unauthorized)
	rival.refuses(api.Unauthorized, "RENAME READER r TO x", "RENAME WRITER w TO x",
		"RENAME SUBSCRIPTION shop.s TO shop.x", "CREATE PIPE shop.p FROM SUBSCRIPTION shop.s TO FEED shop.out",
		"SET OWNER OF READER r TO ROLE rival", "SET OWNER OF SUBSCRIPTION shop.s TO NONE")
	require.Equal(t, "owner", data[api.Reader](rival, "DESCRIBE READER r").Owner)

	heir := d.as("heir", "GRANT READ, WRITE ON NAMESPACE shop.orders")
	owner.ok(`SET OWNER OF READER r TO ROLE heir; SET OWNER OF WRITER w TO ROLE heir;
		SET OWNER OF SUBSCRIPTION shop.s TO ROLE heir`)
	heir.requireUses(nil)
	owner.requireUses(api.Unauthorized)

	// Otherwise any key that reads a Feed could keep it from being dropped.
	rival.ok("DROP READER r; DROP WRITER w; DROP SUBSCRIPTION shop.s; DROP FEED shop.orders")
}

func TestWhatAnAdministratorDeclaresIsOpenToAnyKeyWithTheRightAtFirst(t *testing.T) {
	for _, issued := range []bool{false, true} {
		d := newFixture(t, cardFeeds)
		if issued {
			d.as("root", "GRANT MANAGE ON NAMESPACE *").ok(declareUsers)
		} else {
			d.ok(declareUsers)
		}
		d.as("app", "GRANT MANAGE ON NAMESPACE shop.*").requireUses(nil)
	}
}

func TestACopyStopsWithItsOwnersRightAndGoesOnWhenThatIsBack(t *testing.T) {
	newKey := "ISSUE API KEY next ROLE app DIGEST " + api.KeyDigest("next")
	for _, c := range []struct {
		loss, remedy string
		storeStops   bool
	}{
		{"REVOKE MANAGE ON NAMESPACE shop.* FROM ROLE app", "GRANT READ ON NAMESPACE shop.* TO ROLE app", true},
		{"DENY READ ON NAMESPACE shop.* TO ROLE app", "REVOKE DENY READ ON NAMESPACE shop.* FROM ROLE app", true},
		{"REVOKE API KEY app", newKey, true},
		{"DROP ROLE app", "SET OWNER OF PIPE shop.p TO NONE; SET OWNER OF STATESTORE shop.latest TO NONE", true},
		{"DENY WRITE ON NAMESPACE hub.* TO ROLE app", "REVOKE DENY WRITE ON NAMESPACE hub.* FROM ROLE app", false},
		{"DENY READ ON NAMESPACE shop.cards TO ROLE app", "SET OWNER OF PIPE shop.p TO NONE", false},
	} {
		d := newFixture(t, cardFeeds+"DEFINE STATESTORE shop.known FROM FEED shop.cards")
		app := d.as("app", "GRANT MANAGE ON NAMESPACE shop.*", "GRANT WRITE ON NAMESPACE hub.*")
		app.ok(`DEFINE STATESTORE shop.latest FROM FEED shop.orders;
			CREATE PIPE shop.p FROM FEED shop.orders TO FEED hub.events ENRICH STATESTORE shop.known BY KEY`)
		app.refuses(api.Unauthorized, "SET OWNER OF PIPE shop.p TO NONE", "SET OWNER OF STATESTORE shop.latest TO NONE")
		stopped := func() (pipe, store bool) {
			p, _ := d.Pipe("shop.p")
			view := data[api.StateStore](d, "DESCRIBE STATESTORE shop.latest")
			return d.PipeStopped(p, d.now) != nil, view.Stopped != ""
		}
		require.Equal(t, "false false", fmt.Sprint(stopped()))
		d.ok(c.loss)
		require.Equal(t, fmt.Sprint(true, c.storeStops), fmt.Sprint(stopped()), c.loss)
		d.ok(c.remedy)
		require.Equal(t, "false false", fmt.Sprint(stopped()), c.remedy)
	}
}

func TestACopyOutlastsItsKeyOnlyIfTheRoleHasAnother(t *testing.T) {
	d := newFixture(t, cardFeeds)
	d.as("app", "GRANT MANAGE ON NAMESPACE shop.*").ok("CREATE INDEX shop.i ON shop.orders FIELDS KEY")
	index, _ := d.Index("shop.i")
	const expired = 200
	require.ErrorIs(t, d.RowsetStopped(index, expired), api.RightLost)
	d.ok("ISSUE API KEY next ROLE app DIGEST " + api.KeyDigest("next") + "; REVOKE API KEY app")
	require.NoError(t, d.RowsetStopped(index, expired))
}

package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const manageShop = "GRANT MANAGE ON NAMESPACE shop.*"

// begin makes the first use of all that declareUsers makes.
func (d fixture) begin() (errs []error) {
	for _, command := range []api.Command{
		api.SetOwner{Kind: api.KindReader, Name: "r", FirstUse: true},
		api.SetOwner{Kind: api.KindSubscription, Name: "shop.s", FirstUse: true},
		api.OpenWriterSession{Writer: "w"},
	} {
		_, err := d.execute(command)
		errs = append(errs, err)
	}
	return errs
}

func TestTheFirstRoleToUseWhatAnAdministratorDeclaredOwnsIt(t *testing.T) {
	d := newFixture(t, cardFeeds+declareUsers)
	app, rival := d.as("app", manageShop), d.as("rival", manageShop)
	for _, err := range d.as("stranger").begin() {
		require.ErrorIs(t, err, api.Unauthorized)
	}
	for _, user := range []fixture{d, d.as("root", "GRANT MANAGE ON NAMESPACE *"), app, app} {
		require.Equal(t, make([]error, 3), user.begin())
	}
	for _, err := range rival.begin() {
		require.ErrorIs(t, err, api.Unauthorized)
		require.Contains(t, api.AsError(err).Remedy, "SET OWNER")
	}
	app.requireUses(nil)
	rival.requireUses(api.Unauthorized)
}

func TestWhatIsSharedIsNeverClaimed(t *testing.T) {
	onPurpose := newFixture(t, cardFeeds+declareUsers+`; SET OWNER OF READER r TO NONE;
		SET OWNER OF WRITER w TO NONE; SET OWNER OF SUBSCRIPTION shop.s TO NONE`)
	old := newFixture(t, cardFeeds)
	old.rules = 0
	old.ok(declareUsers)
	old.rules = CurrentRules
	for _, d := range []fixture{onPurpose, old} {
		require.Equal(t, make([]error, 3), d.as("app", manageShop).begin())
		d.as("rival", manageShop).requireUses(nil)
	}
}

func TestAPipeAndASessionSayWhatTheyClaim(t *testing.T) {
	d := newFixture(t, cardFeeds+declareUsers+`; CREATE SUBSCRIPTION shop.t FROM shop.orders;
		CREATE PIPE shop.given FROM SUBSCRIPTION shop.t TO FEED shop.out;
		CREATE PIPE shop.own FROM FEED shop.orders TO FEED shop.out`)
	app := d.as("app", manageShop)
	require.Contains(t, app.ok("OPEN WRITER SESSION w").Message, "gave Writer w to Role app")
	require.Contains(t, app.ok("CREATE PIPE shop.p FROM SUBSCRIPTION shop.s TO FEED shop.out").Message,
		"gave Subscription shop.s to Role app")
	d.ok("SET OWNER OF PIPE shop.given TO ROLE app")
	for _, name := range []string{"shop.s", "shop.t"} {
		require.Equal(t, "app", data[api.Subscription](d, "DESCRIBE SUBSCRIPTION "+name).Owner)
	}
	access, err := d.Access(app.caller, d.now)
	require.NoError(t, err)
	require.False(t, access.WouldClaim(api.KindSubscription, "shop.own"))
}

func TestOnlyAChangeOfOwnerToAReaderCanTakeARight(t *testing.T) {
	d := newFixture(t, cardFeeds+"CREATE ROLE app")
	differs := func(script string) bool {
		before := *d.State
		d.ok(script)
		return RightsDiffer(before, *d.State)
	}
	require.False(t, differs("CREATE READER r FROM shop.orders"))
	require.True(t, differs("SET OWNER OF READER r TO ROLE app"))
	require.False(t, differs("DROP READER r"))
}

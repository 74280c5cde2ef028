package catalog

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const ledgerAndScratch = `CREATE DOMAIN ledger; CREATE FEED ledger.entries; CREATE DOMAIN scratch;
	SET HISTORY POLICY ON DOMAIN scratch EXPIRE AFTER 2s`

func TestARenameBringsNoFeedUnderATighterHistoryPolicy(t *testing.T) {
	d := newFixture(t, ledgerAndScratch+`; CREATE FEED ledger.small.a; CREATE DOMAIN ledger.small;
		SET HISTORY POLICY ON DOMAIN ledger.small MAX RETAINED BYTES 1000`)
	_, err := d.run("RENAME FEED ledger.entries TO scratch.entries")
	require.ErrorContains(t, err, "History Policy of Domain scratch")
	d.refuses(api.NotAllowed, "RENAME FEED ledger.small.a TO ledger.small.b")
	d.ok("SET HISTORY POLICY ON DOMAIN ledger EXPIRE AFTER 7d")
	d.refuses(api.NotAllowed, "RENAME FEED ledger.entries TO scratch.entries")

	d.ok("SET HISTORY POLICY ON FEED ledger.entries EXPIRE AFTER 7d; RENAME FEED ledger.entries TO scratch.entries")
	d.ok("CREATE FEED scratch.notes; RENAME FEED scratch.notes TO ledger.notes")
}

func TestAFeedsOwnPolicyDoesNotGiveWayToATighterOneThatWouldDeleteAtOnce(t *testing.T) {
	d := newFixture(t, ledgerAndScratch+`; CREATE FEED scratch.kept;
		SET HISTORY POLICY ON FEED scratch.kept EXPIRE AFTER 7d`)
	d.now += int64(time.Minute)
	d.refuses(api.NotAllowed,
		"DROP HISTORY POLICY ON FEED scratch.kept",
		"SET HISTORY POLICY ON FEED scratch.kept MAX RETAINED BYTES 1000000")
	d.ok("SET HISTORY POLICY ON FEED scratch.kept EXPIRE AFTER 2000ms; DROP HISTORY POLICY ON FEED scratch.kept")
}

func TestAPipesOwnSubscriptionTakesNoOtherConsumer(t *testing.T) {
	for _, issuer := range []uuid.UUID{uuid.Nil, uuid.New()} {
		d := fixture{TB: t, State: new(withNodes()), issuer: issuer}
		d.ok(`CREATE DOMAIN shop; CREATE FEED shop.in; CREATE FEED shop.out;
			CREATE SUBSCRIPTION shop.shared FROM shop.in;
			CREATE PIPE shop.own FROM FEED shop.in TO FEED shop.out; RENAME SUBSCRIPTION shop.own TO shop.renamed;
			CREATE PIPE shop.guest FROM SUBSCRIPTION shop.shared TO FEED shop.out`)
		own, _ := d.Subscriptions.Named("shop.renamed")
		shared, _ := d.Subscriptions.Named("shop.shared")
		require.ErrorIs(t, d.CheckShared(own), api.NotAllowed)
		require.NoError(t, d.CheckShared(shared))
		d.issuer = uuid.New()
		d.refuses(api.NotAllowed, "CREATE PIPE shop.thief FROM SUBSCRIPTION shop.renamed TO FEED shop.out")
	}
}

func TestWhatRelease1LoggedReplaysAsItRan(t *testing.T) {
	d := fixture{TB: t, State: new(withNodes()), now: 100}
	d.ok(ledgerAndScratch + `; CREATE SUBSCRIPTION ledger.all FROM DOMAIN ledger; CREATE FEED scratch.out;
		RENAME FEED ledger.entries TO scratch.entries;
		CREATE PIPE scratch.a FROM FEED scratch.entries TO FEED scratch.out;
		CREATE PIPE scratch.b FROM SUBSCRIPTION scratch.a TO FEED scratch.out`)
	sub, _ := d.Subscriptions.Named("ledger.all")
	require.EqualValues(t, 100, d.SourcesOf(sub)[0].Until)
	require.Empty(t, d.PendingCutoffs())
}

func TestADomainDeliversAFeedThatLeftThroughItsEndOnceFenced(t *testing.T) {
	d := newFixture(t, `CREATE DOMAIN shop; CREATE DOMAIN attic; CREATE FEED shop.f;
		CREATE SUBSCRIPTION shop.all FROM DOMAIN shop`)
	before, _ := d.Feeds.Named("shop.f")
	d.ok("RENAME FEED shop.f TO attic.f")
	after, _ := d.Feeds.Named("attic.f")

	cutoffs := d.PendingCutoffs()
	require.Len(t, cutoffs, 1)
	require.Equal(t, d.AttachmentID(before), d.FenceFor(cutoffs[0]).Writer)
	require.NotEqual(t, d.AttachmentID(before), d.AttachmentID(after))

	cutoffs[0].At = 500
	*d.State = SetCutoff(*d.State, cutoffs[0])
	cutoffs[0].At = 900
	*d.State = SetCutoff(*d.State, cutoffs[0])
	sub, _ := d.Subscriptions.Named("shop.all")
	require.EqualValues(t, 500, d.SourcesOf(sub)[0].Until)
	require.Empty(t, d.PendingCutoffs())
}

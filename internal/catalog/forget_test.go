package catalog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// forgetAll makes changes until the tombstones that there are now have been forgotten.
func (d fixture) forgetAll() {
	for now := d.Change; d.Forgotten < now; {
		d.ok("ALTER DOMAIN shop COMMENT again")
	}
}

func rowsOf(s State) (rows int) {
	var all Delta
	for _, table := range pairs(&s, &all) {
		for after := Change(0); after != math.MaxUint64; rows++ {
			after = table.reach(after, 1)
		}
	}
	return rows
}

const (
	createEverything = `CREATE DOMAIN job; CREATE FEED job.in; CREATE FEED job.out;
		SET SCHEMA ON FEED job.in VALUE JSON;
		CREATE WRITER job TO job.in; OPEN WRITER SESSION job; CREATE READER job FROM job.in;
		DEFINE STATESTORE job.rows; CREATE INDEX job.bykey ON job.in FIELDS KEY;
		CREATE PIPE job.sum FROM FEED job.in WINDOW 1m SUM JSON total;
		CREATE ROLE job; GRANT READ ON NAMESPACE job.* TO ROLE job`
	dropEverything = `DROP ROLE job; DROP PIPE job.sum; DROP INDEX job.bykey; DROP STATESTORE job.rows;
		DROP READER job; DROP WRITER job; DROP FEED job.out; DROP FEED job.in; DROP DOMAIN job`
)

// resourceIDs lists those of all that a node may keep something of.
func resourceIDs(s State) (ids []uuid.UUID) {
	all := s.Delta(0, math.MaxInt)
	for _, row := range all.Feeds {
		ids = append(ids, row.ID)
	}
	for _, row := range slices.Concat(all.StateStores, all.Indexes) {
		ids = append(ids, row.ID)
	}
	return append(ids, all.Readers[0].ID, all.Subscriptions[0].ID, all.Pipes[0].ID)
}

func TestWhatIsDroppedLeavesNoRowButIsStillKnownForDropped(t *testing.T) {
	d := newFixture(t, "CREATE DOMAIN shop; CREATE FEED shop.orders")
	before := *d.State
	d.ok(createEverything + "; ISSUE API KEY job ROLE job DIGEST " + api.KeyDigest("job"))
	ids := resourceIDs(*d.State)
	d.ok("REVOKE API KEY job;" + dropEverything)
	d.forgetAll()

	require.Equal(t, rowsOf(before), rowsOf(*d.State))
	for _, id := range ids {
		require.Equal(t, !before.Feeds.Has(id), d.IsDropped(id))
	}
}

func TestACatalogThatHasLostAResourceNeverCallsItDropped(t *testing.T) {
	d := newFixture(t, "CREATE DOMAIN shop")
	backup := *d.State
	d.ok(createEverything)

	for name, state := range map[string]State{"empty": withNodes(), "rolled back": backup} {
		other := fixture{TB: t, State: &state, issuer: uuid.New()}
		other.ok("CREATE DOMAIN IF NOT EXISTS shop")
		for other.Change < d.Change {
			other.ok(createEverything + ";" + dropEverything)
		}
		other.ok("CREATE DOMAIN later")
		other.forgetAll()
		for _, id := range resourceIDs(*d.State) {
			require.False(t, other.IsDropped(id), name)
		}
	}
}

func TestDataFromRelease1KeepsItsTombstones(t *testing.T) {
	d := fixture{TB: t, State: new(withNodes())}
	d.ok("CREATE DOMAIN shop;" + createEverything)
	feed, _ := d.Feeds.Named("job.in")
	store, _ := d.StateStores.Named("job.rows")
	require.Equal(t, uuid.NewSHA1(store.ID, []byte("journal")), store.Feed)
	require.Zero(t, d.Issuers.Len())

	d.issuer = uuid.New()
	d.ok(dropEverything)
	d.forgetAll()
	for _, id := range []uuid.UUID{feed.ID, store.ID, store.Feed} {
		require.True(t, d.IsDropped(id))
	}
}

func TestNoSessionOfAForgottenNamesakeFits(t *testing.T) {
	d := newFixture(t, "CREATE DOMAIN shop;"+createEverything)
	d.ok("OPEN WRITER SESSION job;" + dropEverything)
	d.forgetAll()
	d.ok(createEverything + "; CREATE WRITER other TO job.in")

	writer, _ := d.Writers.Named("job")
	reader, _ := d.Readers.Named("job")
	other, _ := d.Writers.Named("other")
	require.EqualValues(t, 3, writer.Epoch)
	require.EqualValues(t, epochsPerReader, reader.EpochBase)
	require.Zero(t, other.Epoch)
}

func TestAForgottenFeedIsNoSourceOfTheDomainThatItLeft(t *testing.T) {
	d := newFixture(t, `CREATE DOMAIN shop; CREATE DOMAIN attic; CREATE FEED shop.old;
		CREATE SUBSCRIPTION shop.all FROM DOMAIN shop; RENAME FEED shop.old TO attic.old; DROP FEED attic.old`)
	d.forgetAll()
	sub, _ := d.Subscriptions.Named("shop.all")
	require.Empty(t, d.SourcesOf(sub))
}

// catchUp copies the source, which may move on between pages.
func catchUp(mirror State, source *State, pageRows int, between func()) State {
	for pages := NewCopy(mirror); ; between() {
		if state, complete := pages.Take(source.Delta(pages.Has().Change, pageRows)); complete {
			return state
		}
	}
}

func TestAMirrorEndsEqualToItsSourceHoweverFarBehind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	d, mirror := newFixture(t, "CREATE DOMAIN shop"), State{}
	change := func() {
		n := random.IntN(40)
		scripts := []string{
			"CREATE FEED shop.f%[1]d; CREATE READER r%[1]d FROM shop.f%[1]d",
			"DROP READER r%[1]d; DROP FEED shop.f%[1]d",
		}
		_, _ = d.run(fmt.Sprintf(scripts[random.IntN(2)], n)) // a refusal changes nothing
	}
	for round := range 12 {
		for range random.IntN(300) {
			change()
		}
		if round%4 == 1 {
			d.forgetAll()
		}
		// In some rounds a row that one page has brought is dropped and forgotten before the next.
		forgetOnce := round%4 == 2
		mirror = catchUp(mirror, d.State, 8, func() {
			for i := 0; i == 0 || forgetOnce && i < 200; i++ {
				change()
			}
			if forgetOnce {
				d.forgetAll()
			}
			forgetOnce = false
		})
		require.Equal(t, d.Delta(0, math.MaxInt), mirror.Delta(0, math.MaxInt), "round %d", round)
	}
}

func TestAMirrorThatKeepsUpForgetsToo(t *testing.T) {
	d, mirror := newFixture(t, "CREATE DOMAIN shop; CREATE FEED shop.orders"), State{}
	for d.Forgotten == 0 {
		d.ok("CREATE READER job FROM shop.orders; DROP READER job")
		mirror = catchUp(mirror, d.State, math.MaxInt, func() { require.Fail(t, "it started afresh") })
	}
	require.Equal(t, rowsOf(*d.State), rowsOf(mirror))
}

func TestAMirrorThatIsAheadOfARolledBackCatalogMissesNoneOfItsRows(t *testing.T) {
	d := newFixture(t, "CREATE DOMAIN shop; CREATE FEED shop.orders")
	restored := fixture{TB: t, State: new(*d.State), issuer: uuid.New()}
	d.ok(createEverything)
	for n := 0; restored.Change < d.Change+10; n++ {
		restored.ok(fmt.Sprintf("CREATE READER r%d FROM shop.orders", n))
	}
	mirror := catchUp(*d.State, restored.State, 8, func() {})
	require.Equal(t, restored.Delta(0, math.MaxInt), mirror.Delta(0, math.MaxInt))
}

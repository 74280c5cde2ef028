package replica

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
)

func TestANodeThatMissedATombstoneDeletesOnlyWhatWasDropped(t *testing.T) {
	c := catalogtest.New(t, "CREATE DOMAIN shop; CREATE FEED shop.kept")
	backup := c.State()
	c.Run("CREATE FEED shop.dropped; CREATE FEED shop.later")
	before, s := c.State(), quietSet(catalogtest.Stores[0])
	s.Follow(before, 0)
	hosted := func() (names []string) {
		for feed := range before.Feeds.All() {
			if s.byRange[before.RangesOf(feed.ID)[0].ID] != nil {
				names = append(names, feed.Name)
			}
		}
		return names
	}

	for _, lost := range []*catalogtest.Catalog{catalogtest.New(t, "CREATE DOMAIN shop"), catalogtest.From(t, backup)} {
		lost.Forget()
		s.Follow(lost.State(), 0)
		require.Equal(t, []string{"shop.dropped", "shop.kept", "shop.later"}, hosted())
	}

	c.Run("DROP FEED shop.dropped")
	c.Forget()
	s.Follow(c.State(), before.Change)
	require.Equal(t, []string{"shop.kept", "shop.later"}, hosted())
	require.Empty(t, s.gone)
}

package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAStoreInUseIsAlteredAndItsRowsExpire(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	tc.wcl(t, "DEFINE STATESTORE %[1]s.latest FROM FEED %[1]s", feed)
	tc.put(t, feed, content("a", `{"n":2.5}`))
	tc.put(t, feed, content("b", `{"n":2.50}`))
	manual := tc.newStore(t, "")
	must(manual.Put(ctx, "a", `{"n":2.5}`))(t)
	require.EqualValues(t, "2.5", must(manual.Add(ctx, "b", "n", "2.50"))(t))

	for _, store := range []textStore{manual, tc.textStore(feed + ".latest")} {
		key := api.NamedKey{Name: "n", Unique: true, Extractor: new(api.JSONField("n"))}
		_, err := tc.AlterStore(ctx, api.AlterStateStore{Name: store.Name(), AddKey: &key})
		require.ErrorIs(t, err, api.StoreConflict)
		require.ErrorContains(t, err, `"a" and "b" both have`)

		tc.wcl(t, "ALTER STATESTORE %s ADD KEY n = JSON n", store.Name())
		require.Equal(t, `a={"n":2.5} b={"n":2.50}`, formatRows(t, store.FindBy(ctx, "n", api.UntypedValue("2.5"))))

		before := must(tc.ReadChanges(ctx, api.ReadChanges{Store: store.Name(), NewOnly: true}))(t)
		tc.wcl(t, "ALTER STATESTORE %s SET EXPIRE 1ms", store.Name())
		require.Empty(t, formatRows(t, store.All(ctx)))
		request := api.ReadChanges{Store: store.Name(), After: before.NextCursor, WaitMillis: api.MaxWaitMillis}
		deleted := must(tc.ReadChanges(ctx, request))(t).Changes[0]
		require.Equal(t, api.ChangeDelete, deleted.Kind)
		require.JSONEq(t, `{"n":2.5}`, string(deleted.Previous))
	}
}

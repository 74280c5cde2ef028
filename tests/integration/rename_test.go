package integration

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestADomainDeliversAllThatWasAcknowledgedUnderAFeedsOldName(t *testing.T) {
	tc := manyRanges(t)
	feed := tc.newFeed(t)
	elsewhere := tc.newFeed(t)
	domain, _, _ := strings.Cut(feed, ".")
	tc.wcl(t, "CREATE SUBSCRIPTION %s.all FROM DOMAIN %[1]s", domain)

	var writing, begun sync.WaitGroup
	acknowledged := make([]uint64, 4)
	for i := range acknowledged {
		begun.Add(1)
		writing.Go(func() {
			begin := sync.OnceFunc(begun.Done)
			defer begin()
			for ; ; begin() {
				record := api.FeedAppend{Feed: feed, Content: api.Content{Key: []byte(uuid.NewString())}}
				if _, err := tc.AppendToFeed(t.Context(), record); err != nil {
					assert.ErrorIs(t, err, api.NotFound)
					return
				}
				acknowledged[i]++
			}
		})
	}
	begun.Wait()
	tc.wcl(t, "RENAME FEED %s TO %s.moved", feed, elsewhere)
	writing.Wait()
	tc.putAll(t, elsewhere+".moved", "later")

	total := acknowledged[0] + acknowledged[1] + acknowledged[2] + acknowledged[3]
	require.Equal(t, total, *must(tc.DescribeSubscription(t.Context(), domain+".all"))(t).Lag)
	require.ErrorContains(t, tc.Drop(t.Context(), api.KindFeed, elsewhere+".moved"), fmt.Sprint("deliver ", total))
	tc.wcl(t, "SEEK SUBSCRIPTION %s.all TO NOW ON FEED %s.moved; DROP FEED %[2]s.moved", domain, elsewhere)
}

func TestACursorFindsItsFeedThroughARenameForWhoeverMayReadThat(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	tc.putAll(t, feed, "first second")
	after := tc.readAll(t, feed)[0].Cursor
	tc.wcl(t, "RENAME FEED %s TO %[1]s.old; CREATE FEED %[1]s", feed)

	require.Equal(t, "second", payloads(must(tc.Fetch(ctx, api.Fetch{After: after}))(t).Records))
	require.Equal(t, "second", payloads(collect(t, tc.Records(ctx, api.StreamRead{After: after}))))
	_, err := tc.Fetch(ctx, api.Fetch{Feed: feed, After: after})
	require.ErrorIs(t, err, api.InvalidCursor)
	require.ErrorContains(t, err, feed+".old")

	key := tc.withRights(t, "READ ON NAMESPACE "+feed)
	_, err = key.Fetch(ctx, api.Fetch{After: after})
	require.ErrorIs(t, err, api.Unauthorized)
	_, err = key.Fetch(ctx, api.Fetch{Feed: feed, After: after})
	require.NotContains(t, err.Error(), feed+".old")
}

func TestAPipesOwnSubscriptionTakesNoMember(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	tc.wcl(t, "CREATE FEED %s.out; CREATE PIPE %[1]s.copy FROM FEED %[1]s TO FEED %[1]s.out", feed)
	_, err := tc.Join(t.Context(), feed+".copy")
	require.ErrorIs(t, err, api.NotAllowed)
	tc.wcl(t, "DROP PIPE %s.copy", feed)
}

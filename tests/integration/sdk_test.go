package integration

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// yields takes a call's two results, and gives its value to a test that it has not failed.
func yields[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func TestTypedMethodsTakeResourcesThroughTheirLives(t *testing.T) {
	b, ctx := oneRange(t), t.Context()
	name := fmt.Sprint("typed", names.Add(1))
	domain := yields(b.CreateDomain(ctx, api.CreateDomain{Name: name, Comment: "ours"}))(t)
	require.Equal(t, domain, yields(b.DescribeDomain(ctx, name))(t))
	require.Contains(t, yields(b.Domains(ctx))(t), domain)

	created := yields(b.CreateFeed(ctx, api.CreateFeed{Name: name + ".old"}))(t)
	require.NoError(t, b.Rename(ctx, api.KindFeed, name+".old", name+".new"))
	require.NoError(t, b.Alter(ctx, api.Alter{Kind: api.KindFeed, Name: name + ".new", Set: api.Properties{"owner": "us"}}))
	feed := yields(b.DescribeFeed(ctx, name+".new"))(t)
	require.Equal(t, created.ID, feed.ID)
	require.Equal(t, api.Properties{"owner": "us"}, feed.Properties)
	require.Contains(t, yields(b.Feeds(ctx))(t), feed)

	writer := yields(b.CreateWriter(ctx, api.CreateWriter{Name: name, Feed: feed.Name}))(t)
	require.Equal(t, writer, yields(b.DescribeWriter(ctx, name))(t))
	require.Contains(t, yields(b.Writers(ctx))(t), writer)
	require.ErrorIs(t, b.Drop(ctx, api.KindFeed, feed.Name), api.NotAllowed)

	yields(b.Apply(ctx, client.Plan{}.Drop(api.KindWriter, name).Drop(api.KindFeed, feed.Name).Drop(api.KindDomain, name)))(t)
	require.Equal(t, name, *yields(b.AuditEvents(ctx, 1))(t)[0].Target)
	require.NotEmpty(t, yields(b.Compatibility(ctx))(t).Nodes)
	require.NoError(t, b.CheckCompatible(ctx))
}

func TestTypedMethodsGiveAndTakeAccess(t *testing.T) {
	b, ctx := oneRange(t), t.Context()
	feed, name := b.newFeed(t), fmt.Sprint("app", names.Add(1))
	role := yields(b.CreateRole(ctx, api.CreateRole{Name: name}))(t)
	require.Equal(t, role, yields(b.DescribeRole(ctx, name))(t))
	require.Contains(t, yields(b.Roles(ctx))(t), role)
	rule := api.GrantAccess{Role: name, Namespace: feed, Actions: []api.Action{api.Write}}
	grant := yields(b.Grant(ctx, rule))(t)
	require.Contains(t, yields(b.Grants(ctx))(t), grant)
	require.False(t, yields(b.ExplainAccess(ctx, name, api.Read, feed))(t).Allowed)

	expiry := time.Now().Add(time.Hour)
	secret, key, err := b.IssueKey(ctx, name, name, expiry)
	require.NoError(t, err)
	require.Equal(t, expiry.UnixNano(), *key.ExpiresAt)
	app := yields(client.New(client.Config{Endpoints: b.endpoints, APIKey: secret}))(t)
	defer app.Close()
	w := yields(app.OpenWriter(ctx, feed, feed))(t)
	yields(w.Append(ctx, content("k", "allowed")))(t)

	require.Equal(t, 1, yields(b.Revoke(ctx, api.RevokeAccess(rule)))(t).GrantsChanged)
	_, err = w.Append(ctx, content("k", "refused"))
	require.ErrorIs(t, err, api.Unauthorized)
	require.NotNil(t, yields(b.RevokeKey(ctx, name))(t).RevokedAt)
}

func TestAFencedWriterWritesAgainOnlyOnceItReopens(t *testing.T) {
	b, ctx := oneRange(t), t.Context()
	feed, id := b.newFeed(t), uuid.New()
	first := yields(b.OpenWriter(ctx, feed, feed))(t)
	yields(first.AppendOnce(ctx, id, content("k", "a")))(t)
	second := yields(b.OpenWriter(ctx, feed, feed))(t)
	_, err := first.Append(ctx, content("k", "fenced"))
	require.ErrorIs(t, err, api.StaleEpoch)
	require.ErrorIs(t, first.Revoke(ctx), api.Refused)
	yields(second.AppendBatch(ctx, content("k", "b"), content("k", "c")))(t)

	require.NoError(t, first.Reopen(ctx))
	require.EqualValues(t, 3, first.Epoch())
	require.True(t, yields(first.AppendOnce(ctx, id, content("k", "a")))(t).Deduplicated)
	yields(first.Append(ctx, content("k", "d")))(t)
	require.NoError(t, first.Revoke(ctx))
	_, err = first.Append(ctx, content("k", "revoked"))
	require.ErrorIs(t, err, api.StaleEpoch)
	require.Equal(t, "a b c d", payloads(b.all(t, feed)))

	_, err = b.OpenWriter(ctx, feed, b.newFeed(t))
	require.ErrorIs(t, err, api.Refused, "the name is bound to another Feed")
}

func TestATypedFollowerGetsEveryRecordAndEndsAtTheSeal(t *testing.T) {
	onBoth(t, func(t *testing.T, b bed) {
		ctx := t.Context()
		feed := client.NewFeed(b.Client, b.newFeed(t), codec.JSON[int](), codec.String())
		entry := client.Entry[int, string]{RequestID: uuid.New(), Key: 1, Value: "one", EventTime: time.Unix(5, 0), Metadata: map[string][]byte{"m": {1}}}
		yields(feed.AppendEntry(ctx, entry))(t)
		require.True(t, yields(feed.AppendEntry(ctx, entry))(t).Deduplicated)

		var records []client.Record[int, string]
		for record, err := range feed.Follow(ctx, "") {
			require.NoError(t, err)
			if records = append(records, record); len(records) == 1 {
				p := b.newProducer(t, client.ProducerConfig{Feed: feed.Name()})
				last := yields(yields(p.Send(ctx, yields(feed.Message(2, "two"))(t)))(t).Wait(ctx))(t)
				require.Equal(t, &last.Cursor, yields(b.SealFeed(ctx, feed.Name()))(t).LastCursor)
			}
		}
		require.Len(t, records, 2)
		require.Equal(t, entry, client.Entry[int, string]{
			RequestID: entry.RequestID, Key: records[0].Key, Value: records[0].Value, EventTime: records[0].EventTime.Time().Local(), Metadata: records[0].Metadata,
		})
		require.Equal(t, "two", records[1].Value)
		_, err := feed.Append(ctx, 3, "late")
		require.True(t, errors.Is(err, api.FeedSealed) && errors.Is(err, api.Refused), err)
	})
}

func TestCursorAtFindsAnyTimeInAFeed(t *testing.T) {
	onBoth(t, func(t *testing.T, b bed) {
		feed := b.newFeed(t)
		since := func(when time.Time) string {
			return payloads(b.page(t, api.Fetch{Feed: feed, After: yields(b.CursorAt(t.Context(), feed, when))(t)}).Records)
		}
		require.Empty(t, since(time.Now()))
		for _, key := range []string{"a", "b", "c"} {
			b.put(t, feed, content(key, key))
		}
		records := b.all(t, feed)
		middle := records[1].IngestTime.Time()
		require.Equal(t, payloads(records), since(time.Time{}))
		require.Equal(t, payloads(records[1:]), since(middle))
		require.Equal(t, payloads(records[2:]), since(middle.Add(1)))
		require.Empty(t, since(middle.AddDate(1000, 0, 0)))
	})
}

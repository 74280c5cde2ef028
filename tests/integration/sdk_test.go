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

func TestTypedMethodsCreateAlterAndDropResources(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	name := fmt.Sprint("typed", names.Add(1))
	domain := must(tc.CreateDomain(ctx, api.CreateDomain{Name: name, Comment: "ours"}))(t)
	require.Equal(t, domain, must(tc.DescribeDomain(ctx, name))(t))
	require.Contains(t, must(tc.Domains(ctx))(t), domain)

	created := must(tc.CreateFeed(ctx, api.CreateFeed{Name: name + ".old"}))(t)
	require.NoError(t, tc.Rename(ctx, api.KindFeed, name+".old", name+".new"))
	alter := api.Alter{Kind: api.KindFeed, Name: name + ".new", Set: api.Properties{"owner": "us"}}
	require.NoError(t, tc.Alter(ctx, alter))
	feed := must(tc.DescribeFeed(ctx, name+".new"))(t)
	require.Equal(t, created.ID, feed.ID)
	require.Equal(t, api.Properties{"owner": "us"}, feed.Properties)
	require.Contains(t, must(tc.Feeds(ctx))(t), feed)

	writer := must(tc.CreateWriter(ctx, api.CreateWriter{Name: name, Feed: feed.Name}))(t)
	require.Equal(t, writer, must(tc.DescribeWriter(ctx, name))(t))
	require.Contains(t, must(tc.Writers(ctx))(t), writer)
	require.ErrorIs(t, tc.Drop(ctx, api.KindFeed, feed.Name), api.NotAllowed)

	dropAll := client.Plan{}.Drop(api.KindWriter, name).Drop(api.KindFeed, feed.Name).Drop(api.KindDomain, name)
	must(tc.Apply(ctx, dropAll))(t)
	require.Equal(t, name, *must(tc.AuditEvents(ctx, 1))(t)[0].Target)
	require.NotEmpty(t, must(tc.Compatibility(ctx))(t).Nodes)
	require.NoError(t, tc.CheckCompatible(ctx))
}

func TestTypedMethodsGiveAndTakeAccess(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	name := fmt.Sprint("app", names.Add(1))
	role := must(tc.CreateRole(ctx, api.CreateRole{Name: name}))(t)
	require.Equal(t, role, must(tc.DescribeRole(ctx, name))(t))
	require.Contains(t, must(tc.Roles(ctx))(t), role)
	rule := api.GrantAccess{Role: name, Namespace: feed, Actions: []api.Action{api.Write}}
	grant := must(tc.Grant(ctx, rule))(t)
	require.Contains(t, must(tc.Grants(ctx))(t), grant)
	require.False(t, must(tc.ExplainAccess(ctx, name, api.Read, feed))(t).Allowed)

	expiry := time.Now().Add(time.Hour)
	secret, key, err := tc.IssueKey(ctx, name, name, expiry)
	require.NoError(t, err)
	require.Equal(t, expiry.UnixNano(), *key.ExpiresAt)
	app := must(client.New(client.Config{Endpoints: tc.endpoints, APIKey: secret}))(t)
	defer app.Close()
	w := must(app.OpenWriter(ctx, feed, feed))(t)
	must(w.Append(ctx, content("k", "allowed")))(t)

	require.Equal(t, 1, must(tc.Revoke(ctx, api.RevokeAccess(rule)))(t).GrantsChanged)
	_, err = w.Append(ctx, content("k", "refused"))
	require.ErrorIs(t, err, api.Unauthorized)
	require.NotNil(t, must(tc.RevokeKey(ctx, name))(t).RevokedAt)
}

func TestAFencedWriterWritesAgainOnlyOnceItReopens(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	id := uuid.New()
	first := must(tc.OpenWriter(ctx, feed, feed))(t)
	must(first.AppendOnce(ctx, id, content("k", "a")))(t)
	second := must(tc.OpenWriter(ctx, feed, feed))(t)
	_, err := first.Append(ctx, content("k", "fenced"))
	require.ErrorIs(t, err, api.StaleEpoch)
	require.ErrorIs(t, first.Revoke(ctx), api.Refused)
	must(second.AppendBatch(ctx, content("k", "b"), content("k", "c")))(t)

	require.NoError(t, first.Reopen(ctx))
	require.EqualValues(t, 3, first.Epoch())
	require.True(t, must(first.AppendOnce(ctx, id, content("k", "a")))(t).Deduplicated)
	must(first.Append(ctx, content("k", "d")))(t)
	require.NoError(t, first.Revoke(ctx))
	_, err = first.Append(ctx, content("k", "revoked"))
	require.ErrorIs(t, err, api.StaleEpoch)
	require.Equal(t, "a b c d", payloads(tc.readAll(t, feed)))

	_, err = tc.OpenWriter(ctx, feed, tc.newFeed(t))
	require.ErrorIs(t, err, api.Refused, "the name is bound to another Feed")
}

func TestATypedFollowerGetsEveryRecordAndEndsAtTheSeal(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		ctx := t.Context()
		feed := client.NewFeed(tc.Client, tc.newFeed(t), codec.JSON[int](), codec.String())
		entry := client.Entry[int, string]{
			RequestID: uuid.New(),
			Key:       1,
			Value:     "one",
			EventTime: time.Unix(5, 0),
			Metadata:  map[string][]byte{"m": {1}},
		}
		must(feed.AppendEntry(ctx, entry))(t)
		require.True(t, must(feed.AppendEntry(ctx, entry))(t).Deduplicated)

		var records []client.Record[int, string]
		for record, err := range feed.Follow(ctx, "") {
			require.NoError(t, err)
			records = append(records, record)
			if len(records) == 1 {
				p := tc.newProducer(t, client.ProducerConfig{Feed: feed.Name()})
				last := must(must(p.Send(ctx, must(feed.Message(2, "two"))(t)))(t).Wait(ctx))(t)
				require.Equal(t, &last.Cursor, must(tc.SealFeed(ctx, feed.Name()))(t).LastCursor)
			}
		}
		require.Len(t, records, 2)
		require.Equal(t, entry, client.Entry[int, string]{
			RequestID: entry.RequestID,
			Key:       records[0].Key,
			Value:     records[0].Value,
			EventTime: records[0].EventTime.Time().Local(),
			Metadata:  records[0].Metadata,
		})
		require.Equal(t, "two", records[1].Value)
		_, err := feed.Append(ctx, 3, "late")
		require.True(t, errors.Is(err, api.FeedSealed) && errors.Is(err, api.Refused), err)
	})
}

func TestCursorAtFindsAnyTimeInAFeed(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newFeed(t)
		since := func(when time.Time) string {
			after := must(tc.CursorAt(t.Context(), feed, when))(t)
			return payloads(tc.fetchPage(t, api.Fetch{Feed: feed, After: after}).Records)
		}
		require.Empty(t, since(time.Now()))
		for _, key := range []string{"a", "b", "c"} {
			tc.put(t, feed, content(key, key))
		}
		records := tc.readAll(t, feed)
		middle := records[1].IngestTime.Time()
		require.Equal(t, payloads(records), since(time.Time{}))
		require.Equal(t, payloads(records[1:]), since(middle))
		require.Equal(t, payloads(records[2:]), since(middle.Add(1)))
		require.Empty(t, since(middle.AddDate(1000, 0, 0)))
	})
}

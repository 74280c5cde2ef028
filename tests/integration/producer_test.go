package integration

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func numbered(n int64) client.Message {
	return client.Message{Key: fmt.Append(nil, "key", n%37), Payload: fmt.Append(nil, n)}
}

// sendNumbered sends the numbers from up to but not including to, and flushes.
func sendNumbered(ctx context.Context, p *client.Producer, from, to int64, asOffsets bool) error {
	for n := from; n < to; n++ {
		m := numbered(n)
		if asOffsets {
			m.Offset = n
		}
		if _, err := p.Send(ctx, m); err != nil {
			return err
		}
	}
	_, err := p.Flush(ctx)
	return err
}

// requireKeyOrder checks that each producer's offsets rise within each key, which
// also means that none is there twice.
func requireKeyOrder(t *testing.T, records []api.Record) {
	t.Helper()
	type lane struct {
		producer uuid.UUID
		key      string
	}
	next := map[lane]uint64{}
	for _, record := range records {
		l := lane{record.ProducerID, string(record.Key)}
		require.GreaterOrEqual(t, record.Sequence, next[l], "key %s", l.key)
		next[l] = record.Sequence + 1
	}
}

func TestEachMessageLearnsItsCursor(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newFeed(t)
		p := tc.newProducer(t, client.ProducerConfig{Feed: feed})
		require.EqualValues(t, -1, p.LastSentOffset())
		require.EqualValues(t, -1, p.LastAcknowledgedOffset())

		var called []client.Result
		var pending []client.Pending
		for n := range int64(500) {
			m := numbered(n)
			m.OnDone = func(result client.Result, _ error) { called = append(called, result) }
			sent, err := p.Send(t.Context(), m)
			require.NoError(t, err)
			pending = append(pending, sent)
		}
		require.Equal(t, client.Flushed{Offset: 499}, <-p.FlushAsync())
		require.Len(t, called, 500)

		for _, record := range tc.readAll(t, feed) {
			want := client.Result{Offset: int64(record.Sequence), MessageID: record.MessageID, Cursor: record.Cursor}
			waited, err := pending[record.Sequence].Wait(t.Context())
			require.NoError(t, err)
			require.Equal(t, want, waited)
			require.Equal(t, want, called[record.Sequence])
		}
		p.Close()
		require.EqualValues(t, 499, p.LastAcknowledgedOffset())
		_, err := p.TrySend(numbered(0))
		require.ErrorIs(t, err, api.ProducerClosed)
	})
}

func TestANamedProducerIsExactlyOnceAcrossRestarts(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		cfg := client.ProducerConfig{Feed: tc.newFeed(t), Name: "ingest", BatchBytes: 1000}
		first := tc.newProducer(t, cfg)
		require.EqualValues(t, -1, first.ResumeAfter())
		require.NoError(t, sendNumbered(t.Context(), first, 0, 1000, true))

		cfg.BatchBytes = 1700 // so that the replay is cut differently
		second := tc.newProducer(t, cfg)
		require.LessOrEqual(t, second.ResumeAfter(), int64(999))
		require.ErrorIs(t, sendNumbered(t.Context(), first, 5000, 5001, true), api.StaleEpoch)
		require.EqualValues(t, 999, first.LastAcknowledgedOffset())

		require.NoError(t, sendNumbered(t.Context(), second, 0, 1500, true))
		require.NoError(t, sendNumbered(t.Context(), second, 1<<40, 1<<40+1, true))
		require.ErrorIs(t, sendNumbered(t.Context(), second, 7, 8, true), api.InvalidRequest)

		records := tc.readAll(t, cfg.Feed)
		require.Len(t, records, 1501)
		requireKeyOrder(t, records)
	})
}

func TestAFeedOfOneRangeResumesExactly(t *testing.T) {
	tc := oneRange(t)
	cfg := client.ProducerConfig{Feed: tc.newFeed(t), Name: "ingest", BatchBytes: 1000}
	require.NoError(t, sendNumbered(t.Context(), tc.newProducer(t, cfg), 10, 1000, true))
	p := tc.newProducer(t, cfg)
	require.EqualValues(t, 999, p.ResumeAfter())

	var replayed client.Result
	onDone := func(r client.Result, _ error) { replayed = r }
	_, err := p.Send(t.Context(), client.Message{Key: []byte("k"), Offset: 999, OnDone: onDone})
	require.NoError(t, err)
	_, err = p.Flush(t.Context())
	require.NoError(t, err)
	require.True(t, replayed.Deduplicated)
}

func TestACallbackCannotDeadlockItsProducer(t *testing.T) {
	tc := oneRange(t)
	p := tc.newProducer(t, client.ProducerConfig{Feed: tc.newFeed(t), BufferBytes: 1})
	failures := make(chan error, 4)
	m := numbered(0)
	m.OnDone = func(client.Result, error) {
		_, err := p.Flush(context.Background())
		failures <- err
		_, err = p.WaitAcknowledged(context.Background(), 5)
		failures <- err
		_, err = p.Send(context.Background(), numbered(1))
		failures <- err
		_, err = p.TrySend(numbered(1))
		p.Close()
		failures <- err
	}
	_, err := p.Send(t.Context(), m)
	require.NoError(t, err)
	for _, want := range []api.Code{api.BlockedCallback, api.BlockedCallback, api.BlockedCallback, api.BufferFull} {
		require.ErrorIs(t, <-failures, want)
	}
}

func TestAProducerFailsOnceItsFeedIsDropped(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	p := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	require.NoError(t, sendNumbered(t.Context(), p, 0, 1, false))
	tc.wcl(t, "DROP FEED %[1]s; CREATE FEED %[1]s", feed)

	require.ErrorIs(t, sendNumbered(t.Context(), p, 1, 2, false), api.NotFound)
	require.Empty(t, tc.readAll(t, feed))
	_, err := tc.NewProducer(t.Context(), client.ProducerConfig{Feed: "no.such"})
	require.ErrorIs(t, err, api.NotFound)
}

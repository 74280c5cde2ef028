package integration

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math"
	"net/http"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestARecordIsReadAsItWasWritten(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newWriter(t)
	for i, eventTime := range []api.Nanos{math.MinInt64, 0, math.MaxInt64} {
		sent := api.Content{
			Key:       []byte{0, 255},
			Payload:   []byte{},
			Metadata:  map[string][]byte{"é\"": {1}},
			EventTime: &eventTime,
		}
		result, err := tc.Append(t.Context(), api.WriterAppend{Writer: feed, SessionEpoch: 1, Content: sent})
		require.NoError(t, err)

		got := tc.fetchPage(t, api.Fetch{Feed: feed}).Records[i]
		read := api.Content{Key: got.Key, Payload: got.Payload, Metadata: got.Metadata, EventTime: &got.EventTime}
		require.Equal(t, sent, read)
		require.Equal(t, result.Cursor, got.Cursor)
		require.Equal(t, result.MessageID, got.MessageID)
		require.EqualValues(t, i+1, got.Sequence)
		require.Equal(t, "events", got.Source.FeedName)
	}
}

func TestConcurrentRetriesMakeOneRecord(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newWriter(t)
		records := make([]api.WriterAppend, 50)
		for i := range records {
			numbered := content(fmt.Sprint(i), fmt.Sprint(i))
			records[i] = api.WriterAppend{RequestID: uuid.New(), Writer: feed, SessionEpoch: 1, Content: numbered}
		}
		answers := make([]api.BatchResult, 6)
		failures := make([]error, 6)
		var retries sync.WaitGroup
		for i := range answers {
			retries.Go(func() { answers[i], failures[i] = tc.AppendBatch(t.Context(), records) })
		}
		retries.Wait()

		cursors := map[uuid.UUID]api.Cursor{}
		stored := tc.readAll(t, feed)
		for _, record := range stored {
			cursors[record.MessageID] = record.Cursor
		}
		require.Len(t, stored, len(records))
		firsts := 0
		for i, answer := range answers {
			require.NoError(t, failures[i])
			for _, result := range answer.Results {
				require.Equal(t, cursors[result.MessageID], result.Cursor)
				if !result.Deduplicated {
					firsts++
				}
			}
		}
		require.Equal(t, len(records), firsts)

		records[0].Payload = []byte("forged")
		_, err := tc.Append(t.Context(), records[0])
		require.ErrorIs(t, err, api.RequestConflict)
	})
}

func TestAnEndedSessionWritesNothingOnAnyRange(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newWriter(t)
		write := func(epoch uint64, key int) error {
			record := api.WriterAppend{Writer: feed, SessionEpoch: epoch, Content: content(fmt.Sprint(key), "x")}
			_, err := tc.Append(t.Context(), record)
			return err
		}
		tc.wcl(t, "OPEN WRITER SESSION %s", feed)
		for key := range 20 {
			require.ErrorIs(t, write(1, key), api.StaleEpoch)
		}
		require.ErrorIs(t, write(3, 0), api.StaleEpoch)
		require.NoError(t, write(2, 0))
		tc.wcl(t, "REVOKE WRITER SESSION %s EPOCH 2", feed)
		require.ErrorIs(t, write(2, 0), api.StaleEpoch)
		require.Len(t, tc.readAll(t, feed), 1)
	})
}

func TestABatchMayMixWriters(t *testing.T) {
	tc := oneRange(t)
	first := tc.newWriter(t)
	second := tc.newWriter(t)
	var records []api.WriterAppend
	for i, writer := range []string{first, first, second, first, "nobody", first} {
		record := api.WriterAppend{Writer: writer, SessionEpoch: 1, Content: content("k", fmt.Sprint(i))}
		records = append(records, record)
	}
	_, err := tc.AppendBatch(t.Context(), records)
	require.ErrorIs(t, err, api.NotFound)
	require.Equal(t, "0 1 3", payloads(tc.readAll(t, first)))
	require.Equal(t, "2", payloads(tc.readAll(t, second)))
}

func TestBinaryFramesGoInAndComeOut(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newWriter(t)
	body := append(wire.Encoder("FSA1").U16(uint16(len(feed))), feed...).UUID(uuid.New()).U64(1).U8(2)
	body = body.U32(1).U8('k').U32(1).U8('v')        // the key and the payload
	body = body.U16(1).U16(1).U32(1).U8('m').U8('n') // one entry of metadata
	batch := wire.Encoder{}.U32(1).U32(uint32(len(body))).Bytes(body).U32(crc32.ChecksumIEEE(body))
	answer := httpPost(t, tc.endpoints[0]+api.RouteWriterBatch, bytes.NewReader(batch), "Content-Type", api.MediaFrames)
	require.Equal(t, http.StatusOK, answer.status, "%s", answer.body)
	cursor := decodeJSON[api.BatchResult](t, answer.body).Results[0].Cursor

	page := httpGet(t, tc.endpoints[1]+api.RouteFeedRecords+"?feed="+feed, "Accept", api.MediaFrames)
	require.Equal(t, api.MediaFrames, page.media)
	require.True(t, bytes.HasPrefix(page.body, []byte("\x01\x00\x00\x00\x28\x00\x00\x00"+cursor)))
	require.True(t, bytes.HasSuffix(page.body[:len(page.body)-4], []byte("kv\x00\x01\x00\x00\x00\x01mn")))
}

func TestTheLargestRecordIsWrittenAndRead(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	payload := bytes.Repeat([]byte{0xAB}, api.MaxRecordBytes-70)
	oversized := api.Content{Key: []byte("k"), Payload: payload}
	_, err := tc.AppendToFeed(t.Context(), api.FeedAppend{Feed: feed, Content: oversized})
	require.ErrorIs(t, err, api.InvalidRequest)

	for range 2 {
		tc.put(t, feed, api.Content{Key: []byte("k"), Payload: payload[1:]})
	}
	page := tc.fetchPage(t, api.Fetch{Feed: feed})
	require.Len(t, page.Records, 1, "two do not fit one page")
	require.True(t, bytes.Equal(payload[1:], page.Records[0].Payload))
	require.Len(t, tc.readAll(t, feed), 2)
	tc.wcl(t, "DROP FEED %s", feed)
}

func TestARecreatedFeedInheritsNothingFromTheDroppedOne(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	record := api.FeedAppend{RequestID: uuid.New(), Feed: feed, Content: content("k", "old")}
	old, err := tc.AppendToFeed(t.Context(), record)
	require.NoError(t, err)

	tc.wcl(t, "DROP FEED %[1]s; CREATE FEED %[1]s", feed)
	require.Empty(t, tc.readAll(t, feed))
	_, err = tc.Fetch(t.Context(), api.Fetch{Feed: feed, After: old.Cursor})
	require.ErrorIs(t, err, api.InvalidCursor)
	again, err := tc.AppendToFeed(t.Context(), record)
	require.NoError(t, err)
	require.False(t, again.Deduplicated)
}

package client_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

func recordsFrame(first order.Stamp, payloads ...string) wire.Frame {
	var builder batch.Builder
	for i, payload := range payloads {
		builder.Add(batch.Record{Content: api.Content{Key: []byte("k"), Payload: []byte(payload)}}, uint32(i))
	}
	return batch.Stamped{First: first, Batch: builder.Finish()}.Frame(stream.KindRecords)
}

// streaming opens a read, sends the frames, and ends the response.
func streaming(frames ...wire.Frame) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		source, _ := json.Marshal(api.Source{FeedID: mockFeed})
		send(w, wire.NewFrame(stream.KindSource, source))
		send(w, frames...)
	}
}

var endFrame, sealedFrame = stream.EndFrame(false), stream.EndFrame(true)

func readAll(t *testing.T, c *client.Client, follow bool) (records []api.Record, err error) {
	for record, err := range c.Records(t.Context(), api.StreamRead{Feed: "a.b", Follow: follow}) {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}

func TestABrokenReadGoesOnFromItsLastRecord(t *testing.T) {
	handler, requests := script(streaming(recordsFrame(1, "a", "b")), streaming(recordsFrame(3, "c"), endFrame))
	records, err := readAll(t, connectTo(t, gateway(t, handler)), false)
	require.NoError(t, err)
	require.Len(t, records, 3)
	require.JSONEq(t, `{"feed":"a.b"}`, <-requests)
	require.JSONEq(t, `{"feed":"a.b","after":"`+string(records[1].Cursor)+`"}`, <-requests)
}

func TestAReadThatIsCutShortNeverPassesForAWholeOne(t *testing.T) {
	for _, follow := range []bool{false, true} {
		c := connect(t, client.Config{Endpoints: []string{gateway(t, streaming())}, RetryFor: 20 * time.Millisecond})
		_, err := readAll(t, c, follow)
		require.ErrorIs(t, err, api.TryAgain)
	}
}

func TestARefusalEndsAReadAfterItsRecords(t *testing.T) {
	dropped := stream.ErrorFrame(api.Errorf(api.NotFound, "dropped"))
	records, err := readAll(t, connectTo(t, gateway(t, streaming(recordsFrame(1, "a"), dropped))), true)
	require.Len(t, records, 1)
	require.ErrorIs(t, err, api.NotFound)
}

func TestAFollowerEndsOnlyAtASeal(t *testing.T) {
	handler, _ := script(streaming(recordsFrame(1, "a"), endFrame), streaming(recordsFrame(2, "b"), sealedFrame))
	records, err := readAll(t, connectTo(t, gateway(t, handler)), true)
	require.NoError(t, err)
	require.Len(t, records, 2)
}

func TestWaitingForRecordsDoesNotUseUpAFollowersPatience(t *testing.T) {
	const patience = 500 * time.Millisecond
	idle := func(w http.ResponseWriter, r *http.Request) {
		streaming()(w, r)
		<-time.After(2 * patience)
	}
	handler, _ := script(idle, streaming(recordsFrame(1, "a"), sealedFrame))
	c := connect(t, client.Config{Endpoints: []string{gateway(t, handler)}, RetryFor: patience})
	records, err := readAll(t, c, true)
	require.NoError(t, err)
	require.Len(t, records, 1)
}

func TestARecordThatCannotBeDecodedDoesNotEndTheRead(t *testing.T) {
	c := connectTo(t, gateway(t, streaming(recordsFrame(1, "1", "two", "3"), endFrame)))
	var numbers []int
	var undecoded []string
	for record, err := range client.NewFeed(c, "a.b", codec.String(), codec.JSON[int]()).Records(t.Context(), "") {
		if err == nil {
			numbers = append(numbers, record.Value)
			continue
		}
		var failure *client.DecodeError
		require.ErrorAs(t, err, &failure)
		require.Equal(t, record.Cursor, failure.Cursor)
		undecoded = append(undecoded, string(record.Payload))
	}
	require.Equal(t, []int{1, 3}, numbers)
	require.Equal(t, []string{"two"}, undecoded)
}

func TestAValueThatCannotBeEncodedIsNotSent(t *testing.T) {
	handler, requests := script(hangUp)
	functions := client.NewFeed(connectTo(t, gateway(t, handler)), "a.b", codec.String(), codec.JSON[func()]())
	_, err := functions.Append(t.Context(), "k", func() {})
	require.ErrorIs(t, err, api.Refused)
	require.Empty(t, requests)
}

package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestPrototypeStreamsFollowTheProtocol(t *testing.T) {
	tc := oneRange(t)
	stream := fmt.Sprint("/Shop/order_s-", names.Add(1))
	producer := uuid.New()
	turn := 0
	call := func(method, path, body string) response {
		turn++
		return rawRequest(t, method, tc.endpoints[turn%3]+path, strings.NewReader(body))
	}
	send := func(sequence int, fields string) response {
		body := fmt.Sprintf(`{"stream":%q,"producer_id":%q,"sequence":%d,%s}`, stream, producer, sequence, fields)
		return call(http.MethodPost, api.RouteStreamRecords, body)
	}
	const record = `"key_base64":"aw==","payload_base64":"dg=="`
	require.Equal(t, http.StatusNotFound, call(http.MethodGet, api.RouteStreamDescribe+"?name="+stream, "").status)
	require.Equal(t, http.StatusNotFound, call(http.MethodGet, api.RouteStreamRecords+"?stream="+stream, "").status)
	require.Equal(t, http.StatusBadRequest, call(http.MethodPost, api.RouteStreams, `{"name":"no/slash"}`).status)

	first := send(7, record+`,"timestamp_ms":1500,"headers_base64":{"h":"AQ=="}`)
	require.Equal(t, http.StatusCreated, first.status, "%s", first.body)
	second := decodeJSON[api.StreamAppended](t, send(8, record).body)
	for range 20 {
		other := api.StreamAppend{Stream: stream, ProducerID: uuid.New(), Content: content("k", "other")}
		answer := httpPost(t, tc.endpoints[0]+api.RouteStreamRecords, jsonOf(t, other)).status
		require.Equal(t, http.StatusCreated, answer)
	}
	second.Deduplicated = true
	require.Equal(t, second, decodeJSON[api.StreamAppended](t, send(8, record+`,"timestamp_ms":9`).body))
	conflicts := []response{
		send(8, `"key_base64":"aw==","payload_base64":""`),
		send(7, record),
		send(10, record),
	}
	for _, conflict := range conflicts {
		require.Equal(t, http.StatusConflict, conflict.status, "%s", conflict.body)
	}
	for _, bad := range []string{
		record + `,"timestamp_ms":1,"event_time_ns":"1"`,
		record + `,"timestamp_ms":9223372036855`,
		`"key_base64":""`,
	} {
		require.Equal(t, http.StatusBadRequest, send(9, bad).status, bad)
	}

	firstPage := call(http.MethodGet, api.RouteStreamRecords+"?limit=0&stream="+stream, "").body
	records := decodeJSON[[]api.Record](t, firstPage)
	require.Len(t, records, 1)
	require.EqualValues(t, 1500_000_000, records[0].EventTime)
	require.Equal(t, map[string][]byte{"h": {1}}, records[0].Metadata)
	require.Equal(t, api.Source{FeedName: stream[len("/Shop/"):], FullFeedName: stream}, records[0].Source)
	afterFirst := api.RouteStreamRecords + "?stream=" + stream + "&after=" + string(records[0].Cursor)
	rest := decodeJSON[[]api.Record](t, call(http.MethodGet, afterFirst, "").body)
	require.Equal(t, second.Cursor, rest[0].Cursor)

	want := api.Stream{Name: stream, Records: 22}
	created := call(http.MethodPost, api.RouteStreams, fmt.Sprintf(`{"name":%q}`, stream))
	require.Equal(t, http.StatusCreated, created.status)
	require.Equal(t, want, decodeJSON[api.Stream](t, created.body))
	require.Contains(t, decodeJSON[[]api.Stream](t, call(http.MethodGet, api.RouteStreams, "").body), want)
}

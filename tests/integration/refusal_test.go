package integration

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestBadRequestsAreRefusedByCauseAndWriteNothing(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newWriter(t)
	other := tc.newFeed(t)
	foreign := tc.put(t, other, content("k", "v")).Cursor
	record := func(fields string) string {
		return fmt.Sprintf(`{"request_id":%q,"writer":%q,"session_epoch":1,"key_base64":"aw==","payload_base64":"",%s}`,
			uuid.New(), feed, fields)
	}
	good := record(`"payload_base64":""`)

	for _, c := range []struct {
		route, body string
		code        api.Code
		cause       string
	}{
		{api.RouteWriterAppend, `{"writer":`, api.InvalidRequest, "JSON is not valid"},
		{api.RouteWriterAppend, good + "}", api.InvalidRequest, "JSON is not valid"},
		{api.RouteWriterAppend, "", api.InvalidRequest, "JSON is not valid"},
		{api.RouteWriterAppend, `{"x":` + strings.Repeat("[", 8<<20), api.InvalidRequest, "objects and arrays"},
		{api.RouteWriterAppend, record(`"payload_base64":"a-b"`),
			api.InvalidRequest, "payload_base64 is not valid base64"},
		{api.RouteWriterAppend, record(`"metadata_base64":{"m":"a"}`),
			api.InvalidRequest, "metadata_base64.m is not valid base64"},
		{api.RouteWriterAppend, strings.ReplaceAll(good, "payload_base64", "payload"),
			api.InvalidRequest, "payload_base64 is missing"},
		{api.RouteWriterAppend, record(`"key_base64":""`), api.InvalidRequest, "key is empty"},
		{api.RouteWriterAppend, record(`"event_time_ns":"9223372036854775808"`), api.InvalidRequest, "nanoseconds"},
		{api.RouteWriterAppend, record(`"session_epoch":"one"`), api.InvalidRequest, "session_epoch"},
		{api.RouteWriterAppend, record(`"request_id":"7"`), api.InvalidRequest, "not a UUID"},
		{api.RouteWriterAppend, record(`"writer":"nobody"`), api.NotFound, "Writer nobody"},
		{api.RouteFeedAppend, record(`"feed":"no.such"`), api.InvalidRequest, "writer_session_id is missing"},
		{api.RouteWriterBatch, `{"records":[]}`, api.InvalidRequest, "0 records"},
		{api.RouteWriterBatch, `{"records":[` + strings.Repeat(good+",", 1000) + good + `]}`,
			api.InvalidRequest, "1001 records"},
		{api.RouteWriterBatch, `{"records":[` + good + "," + record(`"payload_base64":"!"`) + `]}`,
			api.InvalidRequest, "records[1]: payload_base64"},
		{api.RouteWriterBatch, strings.Repeat(" ", 96<<20+1), api.TooLarge, "too large"},
		{api.RouteTemporaryFetch, `{"feed":"no.such"}`, api.NotFound, "Feed no.such"},
		{api.RouteTemporaryFetch, fmt.Sprintf(`{"feed":%q,"after":%q}`, feed, foreign),
			api.InvalidCursor, "another Feed"},
		{api.RouteTemporaryFetch, fmt.Sprintf(`{"feed":%q,"after":"c41"}`, feed), api.InvalidCursor, "not a Cursor"},
		{api.RouteTemporaryFetch, fmt.Sprintf(`{"feed":%q,"after":%q,"new_only":true}`, other, foreign),
			api.InvalidRequest, "new_only"},
		{api.RouteProducerStream, "", api.InvalidRequest, "HTTP/2"},
		{api.RouteWCL, `{"script":" ; "}`, api.InvalidRequest, "0 statements"},
		{api.RouteWCL, `{"script":"SHOW FEEDS; DROP FEED no.such; SHOW FEEDS"}`,
			api.NotFound, "statement 2 of 3 failed (statement 1 was applied)"},
		{api.RouteCommands, `{"commands":[null]}`, api.NotSupported, "not supported"},
		{api.RouteCommands, `{"commands":[{"command":"erase_feed"}]}`, api.NotSupported, "erase_feed"},
		{"/v1/nowhere", "", api.UnknownRoute, "no route"},
	} {
		answer := httpPost(t, tc.endpoints[0]+c.route, strings.NewReader(c.body))
		refusal := decodeJSON[*api.Error](t, answer.body)
		require.Equal(t, c.code, refusal.Code, "%.100s: %v", c.body, refusal)
		require.Equal(t, c.code.Status(), answer.status)
		require.Contains(t, refusal.Cause, c.cause)
		require.NotEmpty(t, refusal.Remedy)
	}

	unmeasured := io.MultiReader(strings.NewReader(strings.Repeat(" ", 5<<20)))
	require.Equal(t, http.StatusRequestEntityTooLarge, httpPost(t, tc.endpoints[0]+api.RouteWCL, unmeasured).status)
	for _, authorization := range []string{"", "Bearer wrong"} {
		url := tc.endpoints[0] + api.RouteWriterAppend
		answer := httpPost(t, url, strings.NewReader(good), "Authorization", authorization).status
		require.Equal(t, http.StatusUnauthorized, answer)
	}
	require.Empty(t, tc.readAll(t, feed))
}

func TestAnOverloadedGatewayAnswers503AndRecovers(t *testing.T) {
	tc := startCluster(t, func(_ int, s *cluster.Services) { s.Gateway.MemoryBytes = 4 << 20 })
	url := tc.endpoints[0] + api.RouteWriterAppend
	large := api.Content{Key: []byte("k"), Payload: make([]byte, 600<<10)}
	record := api.WriterAppend{RequestID: uuid.New(), Writer: tc.newWriter(t), SessionEpoch: 1, Content: large}
	status := func(want int) func() error {
		return func() error {
			if answer := httpPost(t, url, jsonOf(t, record)); answer.status != want {
				return fmt.Errorf("status %d: %s", answer.status, answer.body)
			}
			return nil
		}
	}

	// An upload that never finishes holds most of the gateway's memory.
	stalled, upload := io.Pipe()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, stalled)
	require.NoError(t, err)
	request.ContentLength = 3 << 20
	request.Header.Set("Authorization", "Bearer "+api.DevelopmentKey)
	go func() {
		if answer, err := http.DefaultClient.Do(request); err == nil {
			_ = answer.Body.Close()
		}
	}()
	_, err = upload.Write(bytes.Repeat([]byte(" "), 64<<10))
	require.NoError(t, err)
	eventually(t, func() error {
		if feedback := tc.pressure(t, record.Writer); feedback.Pressure < 0.75 {
			return fmt.Errorf("the pressure is %v", feedback.Pressure)
		}
		return nil
	})

	require.NoError(t, status(http.StatusServiceUnavailable)())
	require.NoError(t, upload.Close())
	eventually(t, status(http.StatusOK))
}

// pressure is what the first gateway tells a small append.
func (tc testCluster) pressure(t *testing.T, writer string) api.Feedback {
	small := api.WriterAppend{RequestID: uuid.New(), Writer: writer, SessionEpoch: 1, Content: content("k", "")}
	answer := httpPost(t, tc.endpoints[0]+api.RouteWriterAppend, jsonOf(t, small)).body
	return decodeJSON[api.AppendResult](t, answer).Feedback
}

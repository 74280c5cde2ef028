package httpapi

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/stream"
)

func TestAProxyIsToldNotToHoldTheAcknowledgementsOfPostedBatches(t *testing.T) {
	answer := httptest.NewRecorder()
	c := &call{w: &download{ResponseWriter: answer}, response: http.NewResponseController(answer)}
	request := producerRequest{producerStream{call: c}}
	require.NoError(t, request.Accept())
	require.False(t, answer.Flushed, "a refusal can still have its own status")
	require.NoError(t, request.Ack(stream.Ack{}))
	require.True(t, answer.Flushed)
	require.Equal(t, "no", answer.Header().Get("X-Accel-Buffering"))
}

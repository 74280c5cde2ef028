package client_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

func TestAFollowerStaysWithItsFeedThroughARename(t *testing.T) {
	renamed := func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.Write([]byte(`{"error":"resource not found","code":"resource.not_found","outcome":"refused"}`))
	}
	handler, requests := script(streaming(), renamed, streaming(recordsFrame(1, "a"), sealedFrame))
	records, err := readAll(t, connectTo(t, gateway(t, handler)), true)
	require.NoError(t, err)
	require.Len(t, records, 1)

	start := string(order.Position{}.Cursor(mockFeed))
	require.JSONEq(t, `{"feed":"a.b","follow":true}`, <-requests)
	require.JSONEq(t, `{"feed":"a.b","follow":true,"after":"`+start+`"}`, <-requests)
	require.JSONEq(t, `{"feed":"","follow":true,"after":"`+start+`"}`, <-requests)
}

package httpapi

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
)

func TestAPageIsSentWholeWhetherOrNotThereIsMemoryToHoldIt(t *testing.T) {
	records := slices.Repeat([]api.Record{{Payload: make([]byte, writeBytes)}}, 20)
	page := core.Records{Count: len(records), All: slices.Values(records)}
	encode := func(w io.Writer) error { return jsonBetween("[", page, "]").writeTo(w) }
	var want bytes.Buffer
	require.NoError(t, encode(&want))

	for total, isShort := range map[int64]bool{4 << 20: true, 64 << 20: false} {
		budget := memory.NewBudget("the gateway", "requests", total)
		require.NoError(t, budget.Lease(uuid.New()).TryTake(2<<20))
		whole := &heldBody{reserve: budget.Lease(uuid.New()).TryTake, encode: encode}
		require.NoError(t, encode(whole))
		require.Equal(t, isShort, whole.dropped)
		require.Equal(t, want.Len(), whole.size)
		var got bytes.Buffer
		require.NoError(t, whole.sendTo(&got))
		require.True(t, bytes.Equal(want.Bytes(), got.Bytes()))
	}
}

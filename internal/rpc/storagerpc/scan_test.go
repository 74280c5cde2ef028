package storagerpc

import (
	"bytes"
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// recording serves one scan, and gives any caller the bytes of that response.
type recording struct {
	rpc.Server
	response []byte
}

func (r *recording) HandleDownload(_ string, handle rpc.Responder) {
	var response bytes.Buffer
	handle(context.Background(), []byte("{}"), &response)
	r.response = response.Bytes()
}

func (r *recording) Download(context.Context, string, string, []byte) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(r.response)), nil
}

// recordScan records a scan that gives two batches, and then ends as it is told to.
func recordScan(next uint64, failure error) *recording {
	r := &recording{}
	ServeScan(r, func(_ context.Context, _ Scan, emit func(batch.Stamped) error) (uint64, error) {
		for stamp := range order.Stamp(2) {
			var b batch.Builder
			b.Add(batch.Record{Content: api.Content{Key: []byte("key")}}, 0)
			if err := emit(batch.Stamped{First: 1 + stamp, Batch: b.Finish()}); err != nil {
				return 0, err
			}
		}
		return next, failure
	})
	return r
}

func TestAPortionThatIsCutAnywhereIsNeverTakenForWhole(t *testing.T) {
	whole := recordScan(7, nil)
	got, err := Scan{}.Call(t.Context(), whole, "node")
	require.NoError(t, err)
	require.Len(t, got.Batches, 2)
	require.EqualValues(t, 7, got.Next)

	for length := range len(whole.response) {
		part, err := Scan{}.Call(t.Context(), &recording{response: whole.response[:length]}, "node")
		require.ErrorAs(t, err, new(*rpc.UnreachableError), "cut after %d bytes", length)
		require.Zero(t, part.Next)
		require.Subset(t, got.Batches, part.Batches)
	}
}

func TestAPortionThatFailsKeepsItsBatchesAndItsCause(t *testing.T) {
	got, err := Scan{}.Call(t.Context(), recordScan(0, api.Errorf(api.Damaged, "a bad block")), "node")
	require.ErrorIs(t, err, api.Damaged)
	require.Len(t, got.Batches, 2)
}

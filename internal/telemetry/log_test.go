package telemetry

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
)

func TestALineNamesItsSpanInEitherFormat(t *testing.T) {
	traced := tracing.Under(t.Context(), "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	for format, want := range map[string]string{
		"text": `node=a trace_id=0af7651916cd43dd8448eb211c80319c span_id=b7ad6b7169203331`,
		"json": `"node":"a","trace_id":"0af7651916cd43dd8448eb211c80319c","span_id":"b7ad6b7169203331"}`,
	} {
		var out bytes.Buffer
		log, err := NewLogger(&out, "info", format)
		require.NoError(t, err)
		log.Info("plain")
		require.NotContains(t, out.String(), "trace_id")
		log.With("node", "a").InfoContext(traced, "traced")
		require.Contains(t, out.String(), want)
	}
	_, err := NewLogger(nil, "info", "xml")
	require.ErrorContains(t, err, "use text or json")
}

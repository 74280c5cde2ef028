package entry

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestTraceOfAgreesWithParse(t *testing.T) {
	for _, trace := range []api.Traceparent{"", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"} {
		e := Entry{Kind: Seal, Acked: -1, Before: Totals{Records: 300, Bytes: 1 << 40}, Trace: trace}
		raw := &raftpb.Entry{Data: e.Append(nil)}
		parsed, err := Parse(raw)
		require.NoError(t, err)
		require.Equal(t, trace, parsed.Trace)
		require.Equal(t, trace, TraceOf(raw))
	}
	require.Empty(t, TraceOf(&raftpb.Entry{}))
}

package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestPagesEndWithinTheRoomOfTheirReaderAndMissNothing(t *testing.T) {
	const rows, room = 300, 16 << 10
	for _, payloadBytes := range []int{1, 1000} {
		n := newNode(t, Definition{Manual: true})
		for i := range rows {
			n.mutate(one(put(fmt.Sprint("key-", i), strings.Repeat("x", payloadBytes))))
		}
		for _, at := range []Place{{}, {Sequence: n.Sequence, snapshot: true}} {
			read := 0
			for caughtUp := false; !caughtUp; {
				page, err := n.Changes(at, api.MaxRows, nil, room)
				require.NoError(t, err)
				require.LessOrEqual(t, indexrpc.ChangesSize(page), room)
				read += len(page.Changes)
				caughtUp = page.CaughtUp
				_, at, _ = parseCursor(page.NextCursor)
			}
			require.Equal(t, rows, read)
		}

		q := indexrpc.RowQuery{Selections: []indexrpc.Selection{{Limit: api.MaxRows}}}
		require.Equal(t, q.Selections, q.Within(room).Selections, "its caller cannot go on from a short page")
		q.MaxBytes = api.MaxRowsBytes
		q = q.Within(room)
		read := 0
		for more := true; more; {
			pages, err := n.Select(q, nil)
			require.NoError(t, err)
			require.LessOrEqual(t, indexrpc.RowsSize(indexrpc.Rows{Pages: pages}), room)
			read += len(pages[0].Rows)
			more = pages[0].More
			q.Selections[0].Span = scalar.After(pages[0].Last)
		}
		require.Equal(t, rows, read)
	}
}

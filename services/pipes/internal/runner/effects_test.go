package runner

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

func TestAnEntrysRowsGoToTheStoreInRisingSteps(t *testing.T) {
	f := newFixture(t, "WINDOW 1m BY KEY COUNT")
	e := journal.Entry{Checkpoint: journal.Checkpoint{Number: 3}}
	for i := range api.MaxRows {
		e.Rows = append(e.Rows, journal.Row{Key: fmt.Append(nil, i)})
	}
	deleted := []byte("gone")
	e.Rows = append(e.Rows, journal.Row{Key: deleted, Delete: true})
	require.NoError(t, f.open(1).storeRows(t.Context(), e))

	require.Len(t, f.rows.mutations, 2)
	require.EqualValues(t, 3<<partBits, f.rows.mutations[0].Step)
	require.Len(t, f.rows.mutations[0].Ops, api.MaxRows)
	require.Equal(t, mutation.Mutation{
		Series: f.pipe.ID, Step: 3<<partBits + 1, Ops: []mutation.Op{{Kind: mutation.Delete, Key: deleted}},
	}, f.rows.mutations[1])
}

// clearedLater is a store that has a row when it is first read, and none afterwards.
type clearedLater struct {
	Rows
	reads uint64
}

func (c *clearedLater) Read(context.Context, catalog.Rowset, indexrpc.RowQuery) (indexrpc.Rows, error) {
	c.reads++
	page := indexrpc.RowPage{}
	if c.reads == 1 {
		page.Rows = []indexrpc.Row{{Key: []byte("total")}}
	}
	return indexrpc.Rows{Progress: indexrpc.Progress{Sequence: c.reads}, Pages: []indexrpc.RowPage{page}}, nil
}

func TestANewPipeWaitsForItsStoreToBeEmpty(t *testing.T) {
	s := newFixture(t, "COMPUTE n = COUNT").open(1)
	s.Rows = &clearedLater{}
	first, err := s.recover(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 2, first.StoreSequence)
}

func TestALookupIsAnsweredOnlyByWhatTheStoreSaid(t *testing.T) {
	f := newFixture(t, forward+" ENRICH STATESTORE shop.customers BY JSON id")
	s := f.open(1)
	f.rows.answer = indexrpc.Rows{
		Progress: indexrpc.Progress{Sequence: 9},
		// The last page ran out of bytes before its first row, which is not a miss.
		Pages: []indexrpc.RowPage{{Rows: []indexrpc.Row{{Payload: []byte("Ann")}}}, {}, {More: true}},
	}
	lookups := make([]operate.Lookup, 3)
	require.NoError(t, s.lookUp(t.Context(), lookups))
	require.Equal(t, []operate.Lookup{
		{Answered: true, Found: true, Payload: []byte("Ann"), Sequence: 9}, {Answered: true, Sequence: 9}, {},
	}, lookups)

	require.True(t, f.rows.asked.Call.Strict, "by default it waits for every row that has been acknowledged")

	f.rows.answer.Progress.Partial = true
	require.ErrorIs(t, s.lookUp(t.Context(), lookups), api.StoreUnavailable, "a store that is building lacks rows")
}

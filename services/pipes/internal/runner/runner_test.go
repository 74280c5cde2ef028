package runner

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// entry writes one record, and leaves so many of its Take.
func entry(number order.Offset, take uint64, left int) journal.Entry {
	e := journal.Entry{Checkpoint: journal.Checkpoint{Number: number, Take: take, Left: left}}
	e.Outputs[journal.Output] = batchOf(fmt.Sprint("output ", number))
	e.Written[journal.Output] = number
	return e
}

func TestAJournalEntryIsConditionalOnTheOneBefore(t *testing.T) {
	open := newFixture(t, forward).open
	require.NoError(t, open(1).commit(t.Context(), entry(1, 1, 0)))
	require.ErrorIs(t, open(1).commit(t.Context(), entry(3, 3, 0)), api.ProducerDisorder)
	require.NoError(t, open(1).commit(t.Context(), entry(2, 2, 0)))
}

func TestASessionCommitsNothingOnceItsSuccessorHasReadTheJournal(t *testing.T) {
	open := newFixture(t, forward).open
	first, second := open(1), open(2)
	require.ErrorIs(t, first.commit(t.Context(), entry(1, 1, 0)), api.StaleEpoch)
	require.Empty(t, first.committed, "it would be carried out")
	require.NoError(t, second.commit(t.Context(), entry(1, 1, 0)))
}

func TestTheSubscriptionHearsOfATakeOnlyOnceAllOfItIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward)
		s := f.open(1)
		go func() { _ = s.carryOut(t.Context()) }()
		go func() { _ = s.settle(t.Context()) }()
		toldAfter := func(e journal.Entry) uint64 {
			require.NoError(t, s.commit(t.Context(), e))
			time.Sleep(time.Minute) // on synctest's clock
			f.feeds.mu.Lock()
			defer f.feeds.mu.Unlock()
			return f.feeds.unwritten
		}

		require.EqualValues(t, 1, toldAfter(entry(1, 1, 5)))
		require.EqualValues(t, 2, toldAfter(entry(2, 1, 0)))
		require.False(t, s.Report().Unsettled)
		f.feeds.sealed = s.pipe.Output
		require.EqualValues(t, 2, toldAfter(entry(3, 2, 0)))
		require.Equal(t, api.PipeBlocked, s.Report().State)
	})
}

func TestAFailureIsLoggedUnlessThePipeTurnsOutToBeDropped(t *testing.T) {
	for _, dropped := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, forward)
			var logged strings.Builder
			r := New(Dependencies{Catalog: f.catalog, Log: slog.New(slog.NewTextHandler(&logged, nil))}, f.pipe)
			r.recordAttempt(t.Context(), starting, api.NotFound)
			if dropped {
				f.catalog.Run("DROP PIPE shop.pipe")
			}
			time.Sleep(warnAfter) // on synctest's clock
			synctest.Wait()
			require.Equal(t, !dropped, strings.Contains(logged.String(), "cannot go on"))
		})
	}
}

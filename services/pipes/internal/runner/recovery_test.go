package runner

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// takeOf is a Take of the source's records through a stamp.
func (f *fixture) takeOf(number uint64, through order.Stamp) *storagerpc.Take {
	span := storagerpc.RecordSpan{Feed: f.source, Windows: order.EveryWindow(), Through: through}
	span.Wanted = &frontier.Frontier{}
	return &storagerpc.Take{Number: number, Records: int(through), Spans: []storagerpc.RecordSpan{span}}
}

func TestASuccessorWritesWhatWasCommittedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward)
		require.NoError(t, f.open(1).commit(t.Context(), entry(1, 1, 0)))
		require.Empty(t, f.feeds.payloads(f.pipe.Output))
		for _, epoch := range []order.Epoch{2, 3} {
			f.start(epoch)
			synctest.Wait()
			require.Equal(t, []string{"output 1"}, f.feeds.payloads(f.pipe.Output))
		}
	})
}

func TestASuccessorFinishesTheLastTake(t *testing.T) {
	for name, c := range map[string]struct {
		// journaled is the Take that the journal mentions, of which left records remain after the first.
		journaled uint64
		left      int
		expired   order.Stamp
		want      []string
		gaps      uint64
	}{
		"one that was never journaled": {journaled: 1, want: []string{"a", "b", "c"}},
		"one that was begun":           {journaled: 2, left: 2, want: []string{"b", "c"}},
		"one that was finished":        {journaled: 2},
		"one whose start has expired":  {journaled: 1, expired: 1, want: []string{"b", "c"}, gaps: 1},
		"one whose rest has expired":   {journaled: 2, left: 2, expired: 2, want: []string{"c"}, gaps: 1},
		"one whose used part expired":  {journaled: 2, left: 2, expired: 1, want: []string{"b", "c"}},
	} {
		f := newFixture(t, forward)
		for i, payload := range []string{"a", "b", "c", "not taken"} {
			f.feeds.put(f.source, order.Stamp(i+1), payload)
		}
		f.feeds.expired[f.source] = c.expired
		last := entry(1, c.journaled, c.left)
		last.Reached = journal.Place{Feed: f.source, Position: f.feeds.records[f.source][0].Position(0)}
		require.NoError(t, f.open(1).commit(t.Context(), last))

		successor := f.open(2)
		successor.progress.Subscription.Taker.Take = f.takeOf(2, 3)
		p, err := successor.unfinishedPage(t.Context())
		require.NoError(t, err)
		require.Equal(t, c.want, payloadsOf(p.inputs), name)
		require.Equal(t, c.gaps, successor.checkpoint.Counts.Gaps, name)
		require.Equal(t, len(c.want), successor.Report().Pending, name)
	}
}

func TestAWindowSurvivesTheTrimmingOfItsJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "WINDOW 1m BY JSON g COUNT")
		s := f.start(1)
		for group := range 3 {
			run := &operate.Run{Feed: f.source}
			run.Stamped = batch.Stamped{First: order.Stamp(group + 1), Batch: batchOf(fmt.Sprintf(`{"g":%d}`, group))}
			require.NoError(t, s.work(t.Context(), page{inputs: []operate.Input{{Run: run}}}))
		}
		s.journalSize.bytes = 2 * journalSlack
		require.NoError(t, s.compact(t.Context()))
		synctest.Wait()
		require.EqualValues(t, 2, f.feeds.expired[f.pipe.Journal()])
		require.Len(t, f.rows.mutations, 3, "a snapshot writes nothing to the store")

		successor := f.open(2)
		rows, _ := successor.chain.Size()
		require.Equal(t, 3, rows)
		require.Equal(t, s.checkpoint, successor.checkpoint)
	})
}

func TestTimeThatPassesWithoutEffectIsNotJournaled(t *testing.T) {
	f := newFixture(t, "WINDOW 1m COUNT")
	s := f.open(1)
	require.NoError(t, s.work(t.Context(), page{closed: 50}))
	require.EqualValues(t, 50, s.checkpoint.Time.Clock)
	require.Empty(t, f.feeds.payloads(f.pipe.Journal()))
}

func TestAFailureIsShownAndRepeatedUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, forward).open(1)
		var shown []string
		require.NoError(t, s.retry(t.Context(), "trying", func() error {
			shown = append(shown, s.Report().Problem)
			if len(shown) < 3 {
				return errors.New("no answer")
			}
			return nil
		}))
		require.Equal(t, []string{"", "trying: no answer", "trying: no answer"}, shown)
		require.Empty(t, s.Report().Problem)
		require.EqualValues(t, 2, s.Report().Telemetry.Failed)
	})
}

func TestAHeldOrPausedPipeTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward)
		s := f.open(1)
		s.Hold()
		require.False(t, s.reserve(5))
		time.Sleep(holdFor) // on synctest's clock
		require.True(t, s.reserve(5))
		f.catalog.Run("PAUSE PIPE shop.pipe")
		require.False(t, s.reserve(5))
		require.Equal(t, 5, s.Report().Pending)
	})
}

package runner

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// run changes the catalog, and gives later sessions the Pipe's new row.
func (f *fixture) run(script string) {
	f.catalog.Run(script)
	f.pipe, _ = f.catalog.State().Pipes.Get(f.pipe.ID)
}

func (f *fixture) feed(name string) uuid.UUID {
	feed, err := f.catalog.State().Feed(name)
	require.NoError(f.t, err)
	return feed.ID
}

// pageOf adds records of one key to the source, and returns them.
func (f *fixture) pageOf(payloads ...string) (p page) {
	for _, payload := range payloads {
		f.feeds.put(f.source, f.feeds.end(f.source)+1, payload)
		held := f.feeds.records[f.source]
		p.inputs = append(p.inputs, operate.Input{Run: &operate.Run{Feed: f.source, Stamped: held[len(held)-1]}})
	}
	return p
}

// retryStep has a new session do the next step of a retry with at most one record, and die before carrying it out.
// It reports whether there was such a step.
func (f *fixture) retryStep(epoch order.Epoch) bool {
	s, last := f.recover(epoch)
	ctx, kill := context.WithCancel(f.t.Context())
	s.committed <- last
	go func() { _ = s.carryOut(ctx) }()
	synctest.Wait()
	kill()
	synctest.Wait()
	if !s.retryIsDue() {
		return false
	}
	p, err := s.rejectsPage(f.t.Context())
	require.NoError(f.t, err)
	p.inputs = p.inputs[:min(len(p.inputs), 1)]
	require.True(f.t, s.reserveRejects(p))
	require.NoError(f.t, s.work(f.t.Context(), p))
	return true
}

// retryAll finishes a retry that is killed after every commit, and returns the counts.
func (f *fixture) retryAll(epoch order.Epoch) api.PipeCounts {
	for last := epoch + 20; f.retryStep(epoch); epoch++ {
		require.Less(f.t, epoch, last, "the retry does not end")
	}
	counts := f.open(epoch).checkpoint.Counts
	counts.LastSkip = ""
	return counts
}

func TestARetryTakesEachRejectOnceThoughEverySessionDies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward+" SELECT 'number(payload.n)'")
		const first, third = `{"n":"?","m":1}`, `{"n":"?","m":3}`
		require.NoError(t, f.open(1).work(t.Context(), f.pageOf(first, `{"n":2}`, "junk", third)))
		f.run("CREATE OR REPLACE PIPE shop.pipe FROM FEED shop.in TO FEED shop.out SELECT 'payload.m';" +
			"RETRY PIPE shop.pipe")

		require.Equal(t, api.PipeCounts{
			Consumed: 4, Used: 3, Written: 3, Rejected: 1, Unreadable: 1, Retryable: 1, Retried: 3,
		}, f.retryAll(2))
		require.Equal(t, []string{"2", "1", "3"}, f.feeds.payloads(f.pipe.Output))
		require.Equal(t, []string{first, "junk", third, "junk"}, f.feeds.payloads(f.feed("shop.pipe.rejects")))

		f.run("RETRY PIPE shop.pipe")
		require.EqualValues(t, 4, f.retryAll(30).Retried, "the second takes only what the first has left")
		require.Len(t, f.feeds.payloads(f.pipe.Output), 3)
	})
}

func TestOnlyAForcedRetryTakesAStoreBackToAnOlderValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "TO FEED shop.people SELECT 'number(payload.n)'")
		require.NoError(t, f.open(1).work(t.Context(), f.pageOf("older", `{"n":2}`)))
		f.run("CREATE OR REPLACE PIPE shop.pipe FROM FEED shop.in TO FEED shop.people; RETRY PIPE shop.pipe")
		require.EqualValues(t, 1, f.retryAll(2).Refused)
		require.Equal(t, []string{"2"}, f.feeds.payloads(f.pipe.Output))

		f.run("RETRY PIPE shop.pipe FORCE")
		require.Zero(t, f.retryAll(30).Rejected)
		require.Equal(t, []string{"2", "older"}, f.feeds.payloads(f.pipe.Output))
	})
}

func TestOnlyAForcedRetryCountsARecordThatCameAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "WHERE 'number(payload.n) > 0' COMPUTE n = COUNT")
		s, p := f.open(1), f.pageOf(`{"n":1}`, `{"n":"?"}`)
		p.inputs = append(p.inputs, p.inputs...)
		require.NoError(t, s.work(t.Context(), p))

		f.run("CREATE OR REPLACE PIPE shop.pipe FROM FEED shop.in COMPUTE n = COUNT")
		for _, epoch := range []order.Epoch{2, 30} {
			f.run("RETRY PIPE shop.pipe")
			counts := f.retryAll(epoch)
			require.EqualValues(t, 2, counts.Used)
			require.EqualValues(t, 2, counts.Rejected)
		}
		f.run("RETRY PIPE shop.pipe FORCE")
		require.EqualValues(t, 4, f.retryAll(60).Used)
	})
}

func TestRejectsThatHaveExpiredStayCountedButAreNoLongerRetryable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward+" SELECT 'number(payload.n)'")
		require.NoError(t, f.open(1).work(t.Context(), f.pageOf("gone", "kept")))
		f.feeds.expired[f.feed("shop.pipe.rejects")] = 1
		f.run("CREATE OR REPLACE PIPE shop.pipe FROM FEED shop.in TO FEED shop.out; RETRY PIPE shop.pipe")
		want := api.PipeCounts{Consumed: 2, Used: 1, Written: 1, Rejected: 1, Unreadable: 1, Retried: 1}
		require.Equal(t, want, f.retryAll(2))
	})
}

func TestAReplacementWritesWhatTheFormerOutputCouldNotTake(t *testing.T) {
	const replace = "CREATE OR REPLACE PIPE shop.pipe FROM FEED shop.in TO FEED shop.people;"
	for name, c := range map[string]struct {
		script string
		// told is what the Subscription has as the first Take that is unwritten.
		told uint64
		want []string
	}{
		"a sealed one":                  {"SEAL FEED shop.out;" + replace, 1, []string{"held", "next"}},
		"one that was sealed later":     {replace + "SEAL FEED shop.out", 1, []string{"held", "next"}},
		"a dropped one":                 {replace + "DROP FEED shop.out", 1, []string{"held", "next"}},
		"a dropped one that had it all": {replace + "DROP FEED shop.out", 2, []string{"next"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, forward)
			first := f.open(1)
			first.checkpoint.Take = 1
			require.NoError(t, first.work(t.Context(), f.pageOf("held")))
			f.feeds.sealed = f.pipe.Output
			f.run(c.script)
			f.feeds.marks[f.pipe.Output] = 0 // as if it had been the quarantine Feed

			s, last := f.recover(2)
			s.settlement.told = c.told
			s.committed <- last
			go func() { _ = s.carryOut(t.Context()) }()
			require.NoError(t, s.work(t.Context(), f.pageOf("next")))
			synctest.Wait()
			require.Equal(t, c.want, f.feeds.payloads(f.pipe.Output), name)
			require.Equal(t, f.pipe.Output, s.checkpoint.To[journal.Output])
		})
	}
}

// resume has a successor carry out the last Entry, although its Subscription has been told that every Take is written.
func (f *fixture) resume(epoch order.Epoch) {
	s, last := f.recover(epoch)
	s.settlement.told = last.Take + 1
	s.committed <- last
	go func() { _ = s.carryOut(f.t.Context()) }()
	synctest.Wait()
}

func TestARetriedRecordOutlivesTheOutputThatItWasMeantFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward+" SELECT 'number(payload.n)'")
		require.NoError(t, f.open(1).work(t.Context(), f.pageOf("junk")))
		f.run("CREATE OR REPLACE PIPE shop.pipe FROM FEED shop.in TO FEED shop.out; RETRY PIPE shop.pipe")
		require.True(t, f.retryStep(2))
		f.run("CREATE OR REPLACE PIPE shop.pipe FROM FEED shop.in TO FEED shop.people; DROP FEED shop.out")
		f.resume(3)
		require.Equal(t, []string{"junk"}, f.feeds.payloads(f.pipe.Output))
	})
}

func TestAWindowThatTimeClosedGoesToTheNewOutputUnlessTheOldHadIt(t *testing.T) {
	const window = "WINDOW 1m WATERMARK 1s COUNT EMIT TO FEED "
	for _, written := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, window+"shop.out")
			if !written {
				f.feeds.sealed = f.pipe.Output
			}
			ctx, kill := context.WithCancel(t.Context())
			s, last := f.recover(1)
			s.committed <- last
			go func() { _ = s.carryOut(ctx) }()
			require.NoError(t, s.work(ctx, f.pageOf("{}")))
			go func() { _ = s.work(ctx, page{closed: order.Stamp(time.Hour)}) }()
			synctest.Wait()
			kill()
			synctest.Wait()
			old := f.feeds.payloads(f.pipe.Output)
			require.Equal(t, written, len(old) > 0)

			f.run("CREATE OR REPLACE PIPE shop.pipe FROM FEED shop.in " + window + "shop.people; DROP FEED shop.out")
			f.resume(2)
			require.Len(t, f.feeds.payloads(f.pipe.Output), 1-len(old))
		})
	}
}

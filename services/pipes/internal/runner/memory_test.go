package runner

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

const mebibyte = 1 << 20

// within opens a session on a worker that has so much memory for pages, and as much for decoding.
func (f *fixture) within(bytes int64) *session {
	s := f.open(1)
	s.Pages = memory.NewBudget("the worker", "records", bytes)
	s.Decoding = memory.NewBudget("the worker", "decoding", bytes)
	s.Schemas = &schema.Checker{}
	s.beginPage()
	return s
}

func inputOf(payload string) []operate.Input {
	return []operate.Input{{Run: &operate.Run{Stamped: batch.Stamped{First: 1, Batch: batchOf(payload)}}}}
}

// watchedFeeds tells of each look at a source, and never answers it.
type watchedFeeds struct {
	Feeds
	asked chan struct{}
}

func (f watchedFeeds) HorizonAt(ctx context.Context, _ uuid.UUID, _ order.Stamp) (feeds.Horizon, error) {
	f.asked <- struct{}{}
	<-ctx.Done()
	return feeds.Horizon{}, ctx.Err()
}

func TestABlockedPipeReadsNothingUntilItCanWriteAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward)
		f.feeds.sealed = f.pipe.Output
		s := f.open(1)
		asked := make(chan struct{}, 1)
		s.Feeds = watchedFeeds{f.feeds, asked}
		go func() { _ = s.carryOut(t.Context()) }()
		require.NoError(t, s.commit(t.Context(), entry(1, 1, 0)))
		synctest.Wait()
		go func() { _, _ = s.fetch(t.Context()) }()
		time.Sleep(time.Minute) // on synctest's clock
		require.Empty(t, asked)

		f.feeds.mu.Lock()
		f.feeds.sealed = uuid.Nil
		f.feeds.mu.Unlock()
		time.Sleep(time.Minute)
		require.Len(t, asked, 1)
		require.Len(t, s.carried, 1, "the next Entry can be committed")
	})
}

func TestTheMemoryOfAPipeIsItsDomains(t *testing.T) {
	f := newFixture(t, forward)
	shop, _ := f.catalog.State().Domains.Named("shop")
	require.Equal(t, shop.ID, f.within(mebibyte).pageMemory.Owner())
}

func TestATakeIsChargedOnlyForThePartOfABatchThatItKeeps(t *testing.T) {
	f := newFixture(t, forward)
	var b batch.Builder
	for i := range uint32(16) {
		b.Add(batch.Record{Content: api.Content{Key: []byte("k"), Payload: make([]byte, mebibyte)}}, i)
	}
	f.feeds.records[f.source] = []batch.Stamped{{First: 1, Batch: b.Finish()}}
	s := f.within(1 << 30)
	require.Equal(t, 4, f.plan(s, f.source).take.Records)
	require.InDelta(t, pageCopies*maxTakeBytes, s.pageMemory.Held(), mebibyte)
}

func TestATakeEndsWhereItsMemoryDoesAndSkipsNoEarlierRecord(t *testing.T) {
	for name, c := range map[string]struct{ stamps, want []order.Stamp }{
		"the earliest are read first": {[]order.Stamp{10, 20, 30, 40, 50}, []order.Stamp{10, 20}},
		"the earliest are read last":  {[]order.Stamp{50, 40, 30, 20, 10}, []order.Stamp{10}},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, forward)
			var sources []uuid.UUID
			for i, stamp := range c.stamps {
				sources = append(sources, uuid.New())
				f.feeds.put(sources[i], stamp, string(make([]byte, mebibyte)))
			}
			s := f.within(64 * mebibyte)
			require.NoError(t, s.Pages.Lease(uuid.New()).Take(t.Context(), 40*mebibyte))
			require.NoError(t, s.Pages.Lease(uuid.New()).Take(t.Context(), 10*mebibyte))
			plan := f.plan(s, sources...)
			require.Equal(t, c.want, endsOf(plan), name)
			require.True(t, plan.more, name)
		})
	}
}

// chargedRows takes memory for each answer, as a Router does.
type chargedRows struct{ *fakeRows }

func (r chargedRows) Read(ctx context.Context, _ catalog.Rowset, _ indexrpc.RowQuery) (indexrpc.Rows, error) {
	return r.answer, memory.From(ctx).Take(ctx, indexrpc.RowsSize(r.answer))
}

func TestRowsAreCountedForAsLongAsTheyAreInUse(t *testing.T) {
	f := newFixture(t, forward+" ENRICH STATESTORE shop.customers BY KEY")
	f.rows.answer.Found = []*indexrpc.Row{{Payload: make([]byte, mebibyte)}}
	s := f.within(64 * mebibyte)
	s.Rows = chargedRows{f.rows}
	var inUse float64
	step := operate.NewStep(s.checkpoint, operate.Setting{Admit: func(journal.Outlet, api.Content) error {
		inUse = s.Decoding.Pressure()
		return nil
	}})
	require.NoError(t, s.operate(t.Context(), step, inputOf("{}"), 0))
	require.Greater(t, inUse, 1.0/64)
	require.Zero(t, s.Decoding.Pressure())
}

const arraySchema = ` VALUE JSONSCHEMA DEFINITION '{"type":"array"}' ENFORCED`

var largeArray = "[" + strings.Repeat("0,", smallRecordBytes) + "0]"

func TestOnlyTheSchemaOfItsOwnOutletMakesAPipeDecode(t *testing.T) {
	f := newFixture(t, forward)
	s := f.open(1)
	f.catalog.Run("SET SCHEMA ON FEED shop.people" + arraySchema)
	require.Zero(t, s.decodingBytes(inputOf(largeArray), nil))
	f.catalog.Run("SET SCHEMA ON FEED shop.out" + arraySchema)
	require.Positive(t, s.decodingBytes(inputOf(largeArray), nil))
}

func TestAPassingLackOfMemoryCostsNoRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward)
		f.catalog.Run("SET SCHEMA ON FEED shop.out" + arraySchema)
		s := f.within(4 * mebibyte)
		other := s.Decoding.Lease(uuid.New())
		require.NoError(t, other.Take(t.Context(), 3*mebibyte))
		time.AfterFunc(time.Minute, other.Release)

		began := time.Now()
		step := s.newStep()
		require.NoError(t, s.operate(t.Context(), step, inputOf(largeArray), 0))
		require.GreaterOrEqual(t, time.Since(began), time.Minute)
		require.Equal(t, api.PipeCounts{Consumed: 1, Used: 1, Written: 1}, step.Finish().Counts)
	})
}

package runner

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var twoKilobytes = strings.Repeat("x", 2000)

func (f *fixture) underQuota(limits string) *session {
	f.catalog.Run("SET QUOTA ON DOMAIN shop " + limits)
	s := f.open(1)
	s.Quotas = quota.NewLimiter(f.catalog.State)
	return s
}

func (s *session) writeOne(t *testing.T, offset order.Offset) error {
	send := stream.Send{Base: offset, Batch: batchOf(twoKilobytes)}
	return s.writeOutputs(t.Context(), s.pipe.Output, claims{}, send)
}

func TestAPipeWritesNoFasterThanItsOutputsQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, forward).underQuota("WRITE BYTES 100")
		began := time.Now()
		for offset := range order.Offset(4) {
			require.NoError(t, s.writeOne(t, offset))
		}
		require.InDelta(t, 60, time.Since(began).Seconds(), 3)
	})
}

func TestAPipeReadsNoFasterThanItsSourcesQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, forward)
		for stamp := range order.Stamp(5) {
			f.feeds.put(f.source, stamp+1, twoKilobytes)
		}
		s := f.underQuota("READ BYTES 100")
		began := time.Now()
		for range 4 {
			plan := f.plan(s, f.source)
			require.Equal(t, 1, plan.take.Records)
			s.chargeTake(plan)
		}
		require.InDelta(t, 60, time.Since(began).Seconds(), 3)
	})
}

func TestAPipeOnlyDeletesInAFullDomain(t *testing.T) {
	f := newFixture(t, "WINDOW 1m COUNT")
	s := f.underQuota("STORED BYTES 1000")
	out, _ := f.catalog.State().Feeds.Named("shop.out")
	s.pipe.Output = out.ID
	mutate := func(kind mutation.Kind) error {
		return s.mutate(t.Context(), s.store(), mutation.Mutation{Ops: []mutation.Op{{Kind: kind}}})
	}
	require.NoError(t, s.writeOne(t, 0))
	require.ErrorIs(t, s.writeOne(t, 1), api.QuotaExceeded)
	require.ErrorIs(t, mutate(mutation.Put), api.QuotaExceeded)
	require.NoError(t, mutate(mutation.Delete))
}

package feeds

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func stampedIn(span order.Span, first order.Stamp, count int, random *rand.Rand) batch.Stamped {
	var b batch.Builder
	for b.Len() < count {
		if key := fmt.Append(nil, random.Int()); span.Holds(order.WindowOf(key)) {
			b.Add(batch.Record{Content: api.Content{Key: key}}, uint32(b.Len()))
		}
	}
	return batch.Stamped{First: first, Batch: b.Finish()}
}

func sourceOf(batches []batch.Stamped, end error) source {
	s := source{next: func() (next batch.Stamped, err error) {
		if len(batches) == 0 {
			return next, end
		}
		next, batches = batches[0], batches[1:]
		return next, nil
	}}
	if len(batches) > 0 {
		s.after = batches[0].First - 1
	}
	return s
}

func positionsOf(batches ...batch.Stamped) (positions []order.Position) {
	for _, records := range batches {
		for i := range records.Len() {
			positions = append(positions, records.Position(i))
		}
	}
	return positions
}

func TestMergingIsSortingByPosition(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var sources []source
		var want, got []order.Position
		for _, span := range order.Divide(1 + random.IntN(6)) {
			var batches []batch.Stamped
			for stamp := order.Stamp(1); random.IntN(5) > 0; stamp = batches[len(batches)-1].End().Stamp + 1 {
				batches = append(batches, stampedIn(span, stamp+order.Stamp(random.IntN(8)), 1+random.IntN(6), random))
			}
			sources = append(sources, sourceOf(batches, nil))
			want = append(want, positionsOf(batches...)...)
		}
		for records, err := range merge(sources) {
			require.NoError(t, err)
			got = append(got, positionsOf(records)...)
		}
		slices.SortFunc(want, order.Position.Compare)
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func TestAFailedRangeEndsTheMergeWithoutAGap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	spans := order.Divide(2)
	broken := errors.New("broken")
	early, late := stampedIn(spans[0], 10, 3, random), stampedIn(spans[1], 20, 3, random)

	var got []batch.Stamped
	var failure error
	sources := []source{sourceOf([]batch.Stamped{early}, broken), sourceOf([]batch.Stamped{late}, nil)}
	for records, err := range merge(sources) {
		failure = err
		if err == nil {
			got = append(got, records)
		}
	}
	require.ErrorIs(t, failure, broken)
	require.Equal(t, []batch.Stamped{early}, got, "the failed range may have had more before the other's batch")
}

package placement

import (
	"math/rand/v2"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
)

// A Feed may pass its byte limit by 1/slack before it is trimmed, so that one
// which stands at the limit is not surveyed each round.
const slack = 16

// retain applies a Feed's History Policy, and drops the ranges that it has emptied.
func (r *round) retain(feed catalog.Feed, ranges []catalog.Range) {
	var expired order.Stamp
	for _, row := range ranges {
		if s := r.ranges[row.ID]; s != nil && row.End == nil {
			expired = max(expired, s.Head.Expired)
		}
	}
	keep := r.state.RetentionOf(feed)
	expiry := Expiry{Feed: feed.ID}
	cutoff := r.ingestTime.Add(-keep.Age)
	var bytes uint64
	for _, row := range ranges {
		switch s := r.ranges[row.ID]; {
		case s == nil:
		case row.End != nil && (row.End.Last <= expired || row.End.Index == 0):
			if r.steady(row) && !r.full() && !slices.ContainsFunc(row.Parents, r.exists) {
				r.step(row, catalog.Step{Expired: true})
			}
		default:
			bytes += s.Bytes
			if keep.Age > 0 && s.Oldest != 0 && s.Oldest <= cutoff {
				expiry.Through = cutoff
			}
		}
	}
	if keep.Bytes > 0 && bytes > keep.Bytes+keep.Bytes/slack {
		expiry.MaxBytes = keep.Bytes
	}
	if expiry.Through != 0 || expiry.MaxBytes != 0 {
		r.plan.Expiries = append(r.plan.Expiries, expiry)
	}
}

// shuffleExpiries gives every Feed that is due the same chance, since only so many are served each round.
func (r *round) shuffleExpiries() {
	due := r.plan.Expiries
	rand.New(rand.NewPCG(uint64(r.seed.ID()), 0)).Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
}

func (r *round) exists(rng uuid.UUID) bool {
	row, _ := r.state.Ranges.Get(rng)
	return !row.Dropped
}

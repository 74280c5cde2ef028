package observe

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Records counts a Feed's records, as the furthest replica of each range has them.
func (s Service) Records(ctx context.Context, feed catalog.Feed) (total uint64, err error) {
	// A Horizon shows that each range has an owner which has applied all that was acknowledged.
	if _, err := s.Router.Horizon(ctx, feed.ID); err != nil {
		return 0, err
	}
	for rng := range s.Catalog.State().Ranges.Under(feed.ID) {
		var most uint64
		for _, report := range s.Router.Reports(ctx, rng) {
			most = max(most, report.Records)
		}
		total += most
	}
	return total, nil
}

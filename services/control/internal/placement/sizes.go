package placement

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Sizes sums what one copy of each Domain's Feeds keeps. It reports false early in a term, when owners may not
// have reported yet.
func (p *Planner) Sizes(state catalog.State, domains []uuid.UUID, now time.Time) (map[uuid.UUID]uint64, bool) {
	sizes := make(map[uuid.UUID]uint64, len(domains))
	for _, domain := range domains {
		for feed := range state.Feeds.Under(domain) {
			for row := range state.Ranges.Under(feed.ID) {
				if s := p.ranges[row.ID]; s != nil {
					sizes[domain] += s.Bytes
				}
			}
		}
	}
	return sizes, now.Sub(p.began) >= liveFor
}

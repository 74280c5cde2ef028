package placement

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Candidate is a registered storage node.
type Candidate struct {
	catalog.Node
	Live bool
}

// NewFeed picks the stores for each of a Feed's ranges, preferred owner first. It
// scatters them by hash, over as many failure domains as it can, and uses a silent
// node only to make up the number. It returns nil if there are too few nodes.
func NewFeed(feed uuid.UUID, ranges int, candidates []Candidate) [][]catalog.StoreID {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool { return c.Draining })
	if len(candidates) < catalog.Copies {
		return nil
	}
	placement := make([][]catalog.StoreID, ranges)
	for i := range placement {
		draws := make(map[catalog.StoreID][]byte, len(candidates))
		left := slices.Clone(candidates)
		for _, c := range candidates {
			draw := uuid.NewSHA1(feed, append(c.ID[:], byte(i)))
			draws[c.ID] = draw[:]
		}
		used := map[string]int{}
		cost := func(c Candidate) int {
			if !c.Live {
				return catalog.Copies + used[c.FailureDomain]
			}
			return used[c.FailureDomain]
		}
		for range catalog.Copies {
			slices.SortFunc(left, func(a, b Candidate) int {
				return cmp.Or(cost(a)-cost(b), bytes.Compare(draws[a.ID], draws[b.ID]))
			})
			if left[0].FailureDomain != "" {
				used[left[0].FailureDomain]++
			}
			placement[i] = append(placement[i], left[0].ID)
			left = left[1:]
		}
	}
	return placement
}

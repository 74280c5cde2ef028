// Package placement decides where ranges should live.
//
// The package touches no clock, disk or socket.
package placement

import (
	"bytes"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Candidate is a registered storage node.
type Candidate struct {
	Store catalog.StoreID
	Live  bool
}

// NewFeed picks the stores for each of a Feed's ranges, preferred owner first. It
// scatters them by hash, and uses a silent node only to make up the number. It
// returns nil if there are too few nodes.
func NewFeed(feed uuid.UUID, ranges int, candidates []Candidate) [][]catalog.StoreID {
	if len(candidates) < catalog.Copies {
		return nil
	}
	placement := make([][]catalog.StoreID, ranges)
	for i := range placement {
		ranks := make(map[catalog.StoreID][]byte, len(candidates))
		for _, c := range candidates {
			draw := uuid.NewSHA1(feed, append(c.Store[:], byte(i)))
			if draw[0] = 1; c.Live {
				draw[0] = 0
			}
			ranks[c.Store] = draw[:]
			placement[i] = append(placement[i], c.Store)
		}
		slices.SortFunc(placement[i], func(a, b catalog.StoreID) int { return bytes.Compare(ranks[a], ranks[b]) })
		placement[i] = placement[i][:catalog.Copies]
	}
	return placement
}

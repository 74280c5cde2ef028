package catalog

import (
	"slices"

	"github.com/google/uuid"
)

// reassignHolders gives every Rowset its full number of holders, and moves no copy that it need not.
func (s *State) reassignHolders() {
	for r := range s.RowsetsSince(0) {
		if held := s.withHolders(r); !r.Dropped && !slices.Equal(held.Holders, r.Holders) {
			s.putRowset(held)
		}
	}
}

// ranked names the nodes that may hold a Rowset, in an order that each Rowset draws for itself.
// A node that joins or leaves changes the order of no others.
func (s State) ranked(r Rowset) (names []string) {
	nodes := slices.DeleteFunc(slices.Collect(s.IndexNodes.All()), func(n IndexNode) bool { return n.Draining })
	if len(nodes) < Copies {
		nodes = slices.Collect(s.IndexNodes.All())
	}
	slices.SortFunc(nodes, func(a, b IndexNode) int {
		return CompareIDs(uuid.NewSHA1(r.ID, a.ID[:]), uuid.NewSHA1(r.ID, b.ID[:]))
	})
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}

// withHolders returns the Rowset without holders that are gone, and with others in their place.
func (s State) withHolders(r Rowset) Rowset {
	ranked := s.ranked(r)
	r.Holders = slices.DeleteFunc(slices.Clone(r.Holders), func(name string) bool {
		return !slices.Contains(ranked, name)
	})
	for _, name := range ranked {
		if len(r.Holders) < Copies && !slices.Contains(r.Holders, name) {
			r.Holders = append(r.Holders, name)
		}
	}
	return r
}

// Spread is a Rowset's holders after one step towards those that it would be given now. A step
// swaps one holder, and puts the newcomer last, since calls go to the first. The last step sorts them.
func (s State) Spread(r Rowset) []string {
	if s.IndexNodes.Len() <= Copies {
		return r.Holders
	}
	due := s.ranked(r)[:Copies]
	leaver := slices.IndexFunc(r.Holders, func(name string) bool { return !slices.Contains(due, name) })
	if leaver < 0 {
		return due
	}
	newcomer := due[slices.IndexFunc(due, func(name string) bool { return !slices.Contains(r.Holders, name) })]
	return append(slices.Delete(slices.Clone(r.Holders), leaver, leaver+1), newcomer)
}

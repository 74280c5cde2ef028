package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Drain answers INSPECT DRAIN.
func (s Service) Drain(ctx context.Context, state catalog.State, name string) (api.Result, error) {
	node, err := state.Node(name)
	if err != nil {
		return api.Result{}, err
	}
	nodes, err := s.pool(ctx, state)
	if err != nil {
		return api.Result{}, err
	}
	held := state.HeldBy(node.ID)
	drain := api.Drain{
		Node: name, Draining: node.Draining, Replicas: len(held), Moves: []api.Move{}, Unplannable: []string{},
		SafeToRemove: len(held) == 0, ReadyToRetire: len(held) == 0 && node.Draining,
	}
	for _, n := range nodes {
		drain.StoragePool = append(drain.StoragePool, n.eligibility())
	}
	var leaving, staying []catalog.Range
	for _, rng := range held {
		if slices.Contains(rng.Leaving, node.ID) {
			leaving = append(leaving, rng)
		} else {
			staying = append(staying, rng)
		}
	}
	if !node.Draining {
		staying = nil
	}
	drain.Unplannable = append(drain.Unplannable, nodes.shortages(staying)...)
	for _, rng := range s.sample(ctx, state, slices.Concat(leaving, staying)) {
		if slices.Contains(rng.Leaving, node.ID) {
			drain.Moves = append(drain.Moves, rng.move(node.ID))
		}
		if fault := rng.fault(); fault != "" {
			drain.Unplannable = append(drain.Unplannable, fault)
		} else if len(rng.Leaving) == 0 && nodes.tooSmall(rng) {
			reason := fmt.Sprintf("no other node has room for %s, of %d MiB", rng.title(), rng.bytes()>>20)
			drain.Unplannable = append(drain.Unplannable, reason)
		}
	}
	return catalog.NewResult("INSPECT DRAIN", drain, "storage node %s %s", name, summary(drain, len(leaving))), nil
}

func summary(d api.Drain, moving int) string {
	switch {
	case d.ReadyToRetire:
		return "holds nothing, and is ready to retire"
	case !d.Draining:
		return fmt.Sprintf("is not draining, and holds %d replicas", d.Replicas)
	case len(d.Unplannable) > 0:
		return fmt.Sprintf("holds %d replicas, and its drain is held up: %s", d.Replicas, d.Unplannable[0])
	}
	var copied, bytes uint64
	for _, move := range d.Moves {
		copied += move.CopiedBytes
		bytes += move.Bytes
	}
	return fmt.Sprintf("holds %d replicas, of which %d are moving: %d of %d bytes have been copied",
		d.Replicas, moving, copied, bytes)
}

// shortages says, for the ranges that no node can take a replica of, why not.
func (p pool) shortages(ranges []catalog.Range) (reasons []string) {
	counts := map[string]int{}
	for _, rng := range ranges {
		if reason := p.shortage(rng); reason != "" {
			counts[reason]++
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, fmt.Sprintf("%d of its replicas have nowhere to go: %s", counts[reason], reason))
	}
	return reasons
}

// tooSmall reports that there are nodes which could take a replica, but none of this size.
func (p pool) tooSmall(rng surveyed) bool {
	fits := func(n poolNode) bool {
		hasRoom := n.heartbeat.FreeBytes >= catalog.ReserveBytes+rng.bytes()
		return hasRoom && n.eligibility().Eligible && !slices.Contains(rng.Stores, n.ID)
	}
	return p.shortage(rng.Range) == "" && !slices.ContainsFunc(p, fits)
}

func (r surveyed) bytes() (most uint64) {
	for _, report := range r.reports {
		most = max(most, report.Bytes)
	}
	return most
}

// shortage says why no node can take a further replica of the range. It is empty if one can.
func (p pool) shortage(rng catalog.Range) string {
	var unfit []string
	for _, n := range p {
		switch {
		case n.Retired || slices.Contains(rng.Stores, n.ID):
		case n.eligibility().Eligible:
			return ""
		default:
			unfit = append(unfit, n.whyIneligible())
		}
	}
	if unfit == nil {
		return fmt.Sprintf("each range needs %d nodes, and there are too few others; start another storage node",
			catalog.Copies)
	}
	return strings.Join(unfit, ", and ") + "; put that right, or start another storage node"
}

// whyIneligible says why a node that is not eligible is not.
func (n poolNode) whyIneligible() string {
	switch {
	case n.Draining:
		return n.Name + " is draining"
	case n.silent:
		return n.Name + " does not answer"
	}
	freeMiB := n.heartbeat.FreeBytes >> 20
	return fmt.Sprintf("%s has %d MiB of disk free and needs %d", n.Name, freeMiB, catalog.ReserveBytes>>20)
}

// ReshapeBlocker says what keeps ranges of one Feed from splitting or merging.
func (s Service) ReshapeBlocker(ctx context.Context, state catalog.State, ranges []catalog.Range) string {
	sampled := s.sample(ctx, state, ranges)
	for _, rng := range sampled {
		if fault := rng.fault(); fault != "" {
			return fault
		}
	}
	for _, rng := range sampled {
		if len(rng.Leaving) > 0 {
			move := rng.move(rng.Leaving[0])
			return fmt.Sprintf("%s is moving off %s first, and %d of %d bytes have been copied",
				rng.title(), move.From, move.CopiedBytes, move.Bytes)
		}
	}
	nodes, _ := s.pool(ctx, state) // without them, the last reason below is all that is known
	for _, n := range nodes {
		isOnNode := func(r catalog.Range) bool { return slices.Contains(r.Stores, n.ID) }
		if !n.eligibility().Eligible && slices.ContainsFunc(ranges, isOnNode) {
			return "neighbours must come onto the same nodes to merge, and " + n.whyIneligible()
		}
	}
	return "their owners have not yet reported to control"
}

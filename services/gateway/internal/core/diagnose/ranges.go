package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// rangeFault is some ranges that share a fault, and the nodes that are to blame.
type rangeFault struct {
	ranges       int
	feeds, nodes map[string]bool
}

// rangesWhere gathers the ranges that are at fault, with those of their nodes that are not sound.
func (c topology) rangesWhere(atFault func(Range) bool, sound func(*node) bool) rangeFault {
	h := rangeFault{feeds: map[string]bool{}, nodes: map[string]bool{}}
	for _, rng := range c.Ranges {
		if !atFault(rng) {
			continue
		}
		h.ranges++
		h.feeds[rng.Feed] = true
		for _, name := range rng.Nodes {
			if !sound(c.nodes[name]) {
				h.nodes[name] = true
			}
		}
	}
	return h
}

func (h rangeFault) nodeList() string { return list(slices.Sorted(maps.Keys(h.nodes))) }

// contents names what the ranges hold.
func (h rangeFault) contents() string {
	const own = "the Riverbed's own, for consumers, stores and Pipes"
	feeds := slices.DeleteFunc(slices.Sorted(maps.Keys(h.feeds)), func(name string) bool { return name == "" })
	if len(feeds) == 0 {
		return "They are " + own + "."
	}
	text := fmt.Sprintf("They hold %s %s", plural(len(feeds), "Feed", "Feeds"), list(feeds))
	if h.feeds[""] {
		text += "; some are " + own
	}
	return text + "."
}

// quorumFindings tell of the ranges that refuse requests.
func (c topology) quorumFindings() (found []api.Finding) {
	if h := c.rangesWhere(func(r Range) bool { return r.Lost }, (*node).serves); h.ranges > 0 {
		found = append(found, api.Finding{
			Code: api.FoundRangesLost, Condition: api.Failing,
			What: fmt.Sprintf("At least %s lost two of three copies", count(h.ranges, "range has", "ranges have")),
			Why:  "Two of their nodes came back without their data. " + h.contents(),
			Doing: "They refuse appends and reads, and are never served empty. " +
				"Going on from one copy may lose records, so that is left to you.",
			Remedy: "Put the old data directories back if you can. " +
				"If not, run `wwctl recover --all`, which first says what may be lost.",
		})
	}
	if h := c.rangesWhere(c.lacksQuorum, (*node).serves); h.ranges > 0 {
		found = append(found, api.Finding{
			Code: api.FoundNoQuorum, Condition: api.Failing,
			What: fmt.Sprintf("%d of %s no majority, and cannot be written or read",
				h.ranges, count(len(c.Ranges), "range has", "ranges have")),
			Why: fmt.Sprintf("Each needs two of its three copies, and storage on %s is out of service. %s",
				h.nodeList(), h.contents()),
			Doing: "Their requests get 503, and are safe to send again. " +
				"They resume by themselves once a second copy is back.",
			Remedy: fmt.Sprintf("Bring back storage on %s.", h.nodeList()),
		})
	}
	if h := c.rangesWhere(c.lacksRoom, (*node).takesAppends); h.ranges > 0 {
		found = append(found, api.Finding{
			Code: api.FoundDiskFull, Condition: api.Failing,
			What: fmt.Sprintf("%d of %s appends for lack of disk space",
				h.ranges, count(len(c.Ranges), "range refuses", "ranges refuse")),
			Why: fmt.Sprintf("Each needs room on two of its three nodes, and %s cannot give it. %s",
				h.nodeList(), h.contents()),
			Doing: "Appends get 503 storage.disk_full, and resume by themselves once there is room. " +
				"Reads and drops work.",
			Remedy: "Free some space, drop a Feed, or limit one with `wwctl history set`.",
		})
	}
	return found
}

package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// chart is the Facts laid out by node.
type chart struct {
	Facts
	nodes map[string]*node
}

// node is all the services that share a name.
type node struct {
	api.NodeStanding
	storage StorageNode
	// beats are those that control has heard lately.
	beats map[controlrpc.Service]controlrpc.Member
}

func chartOf(f Facts) chart {
	c := chart{Facts: f, nodes: map[string]*node{}}
	c.node(f.Gateway).Gateway = api.ServiceUp
	if f.Roll != nil {
		c.hear(*f.Roll)
	}
	for _, s := range f.Storage {
		n := c.node(s.Name)
		beat := n.beats[controlrpc.Storage]
		n.storage, n.FailureDomain = s, s.FailureDomain
		n.StoredBytes, n.FreeBytes, n.DiskBytes = s.BytesOnDisk, beat.FreeBytes, beat.DiskBytes
		beat.Stuck = beat.Stuck || s.OldCopy // it too tells its peers that it is not live
		n.Storage = stateOf(s.Silence, beat, s.Draining, s.RangesBehind)
	}
	for name, silence := range f.Index {
		n := c.node(name)
		n.Index = stateOf(silence, n.beats[controlrpc.Index], false, n.beats[controlrpc.Index].Usage.Filling)
	}
	for _, rng := range f.Ranges {
		for _, name := range rng.Nodes {
			c.node(name).Replicas++
		}
	}
	return c
}

func (c chart) node(name string) *node {
	if c.nodes[name] == nil {
		c.nodes[name] = &node{NodeStanding: api.NodeStanding{Node: name}, beats: map[controlrpc.Service]controlrpc.Member{}}
	}
	return c.nodes[name]
}

func (c chart) hear(roll controlrpc.LiveMembers) {
	for _, voter := range roll.Voters {
		switch n := c.node(voter.Name); {
		case voter.Name == c.Leader:
			n.Control = api.ServiceLeading
		case !voter.Running:
			n.Control = api.ServiceDown
		case !voter.Votes:
			n.Control = api.ServiceCatchingUp
		default:
			n.Control = api.ServiceUp
		}
	}
	for _, member := range slices.Concat(roll.Members, roll.VoterDisks) {
		n := c.node(member.Node)
		switch n.beats[member.Service] = member; member.Service {
		case controlrpc.Gateway:
			n.Gateway = api.ServiceUp
		case controlrpc.Pipes:
			n.Pipes = api.ServiceUp
		}
	}
}

// stateOf judges a service that has a disk. Its beat is zero if none was heard.
func stateOf(silence error, beat controlrpc.Member, draining bool, behind int) api.ServiceState {
	switch {
	case beat.Stuck:
		return api.ServiceStuck
	case silence != nil:
		return api.ServiceDown
	case beat.DiskFull():
		return api.ServiceFull
	case draining:
		return api.ServiceDraining
	case behind > 0:
		return api.ServiceCatchingUp
	}
	return api.ServiceUp
}

// serves says that the node's replicas answer and vote.
func (n *node) serves() bool { return n.Storage != api.ServiceDown && n.Storage != api.ServiceStuck }

// takesAppends says that they also have room.
func (n *node) takesAppends() bool { return n.serves() && n.Storage != api.ServiceFull }

// replicas counts those of a range whose nodes pass the test.
func (c chart) replicas(rng Range, test func(*node) bool) (n int) {
	for _, name := range rng.Nodes {
		if test(c.nodes[name]) {
			n++
		}
	}
	return n
}

// hasMajority says whether most of a range's nodes pass the test.
func (c chart) hasMajority(rng Range, test func(*node) bool) bool {
	return 2*c.replicas(rng, test) > len(rng.Nodes)
}

// lacksRoom says that a range could be written but for full disks. One is not enough, since an owner without room hands over.
func (c chart) lacksRoom(rng Range) bool {
	return c.hasMajority(rng, (*node).serves) && !c.hasMajority(rng, (*node).takesAppends)
}

func (c chart) conditionOf(rng Range) api.Condition {
	switch {
	case rng.Lost || !c.hasMajority(rng, (*node).serves) || c.lacksRoom(rng):
		return api.Failing
	case c.replicas(rng, (*node).takesAppends) < len(rng.Nodes):
		return api.Degraded
	}
	return api.Healthy
}

func (c chart) byName() []*node {
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *node) int { return cmp.Compare(a.Node, b.Node) })
}

func (c chart) standings() (standings []api.NodeStanding) {
	for _, n := range c.byName() {
		standings = append(standings, n.NodeStanding)
	}
	return standings
}

func (c chart) replicaSets() []api.ReplicaSet {
	sets, places := []api.ReplicaSet{}, map[string]int{}
	for _, rng := range c.Ranges {
		nodes, condition := slices.Clone(rng.Nodes), c.conditionOf(rng)
		slices.Sort(nodes[1:])
		key := strings.Join(nodes, "\x00") + "\x00" + string(condition)
		if _, known := places[key]; !known {
			places[key], sets = len(sets), append(sets, api.ReplicaSet{Nodes: nodes, Condition: condition})
		}
		sets[places[key]].Ranges++
	}
	slices.SortFunc(sets, func(a, b api.ReplicaSet) int {
		return cmp.Or(worseFirst(a.Condition, b.Condition), cmp.Compare(b.Ranges, a.Ranges), slices.Compare(a.Nodes, b.Nodes))
	})
	return sets[:min(len(sets), maxReplicaSets)]
}

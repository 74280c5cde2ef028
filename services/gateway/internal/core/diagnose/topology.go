package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// topology is the Facts laid out by node.
type topology struct {
	Facts
	nodes map[string]*node
}

// node is all the services that share a name.
type node struct {
	api.NodeStanding
	storage StorageNode
	// heartbeats are those that control has heard lately.
	heartbeats map[controlrpc.Service]controlrpc.Member
}

func topologyOf(f Facts) topology {
	c := topology{Facts: f, nodes: map[string]*node{}}
	c.node(f.Gateway).Gateway = api.ServiceUp
	if f.Live != nil {
		c.addLiveMembers(*f.Live)
	}
	for _, s := range f.Storage {
		n := c.node(s.Name)
		heartbeat := n.heartbeats[controlrpc.Storage]
		n.storage = s
		n.FailureDomain = s.FailureDomain
		n.StoredBytes = s.BytesOnDisk
		n.FreeBytes, n.DiskBytes = heartbeat.FreeBytes, heartbeat.DiskBytes
		heartbeat.Stuck = heartbeat.Stuck || s.OldCopy // it too tells its peers that it is not live
		n.Storage = stateOf(s.Err, heartbeat, s.Draining, s.RangesBehind)
	}
	for name, err := range f.Index {
		n := c.node(name)
		heartbeat := n.heartbeats[controlrpc.Index]
		n.Index = stateOf(err, heartbeat, false, heartbeat.Usage.Filling)
	}
	for _, rng := range f.Ranges {
		for _, name := range rng.Nodes {
			c.node(name).Replicas++
		}
	}
	return c
}

// node finds the node of that name, or adds it.
func (c topology) node(name string) *node {
	if c.nodes[name] == nil {
		c.nodes[name] = &node{
			NodeStanding: api.NodeStanding{Node: name}, heartbeats: map[controlrpc.Service]controlrpc.Member{},
		}
	}
	return c.nodes[name]
}

func (c topology) addLiveMembers(live controlrpc.LiveMembers) {
	for _, voter := range live.Voters {
		n := c.node(voter.Name)
		switch {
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
	for _, member := range slices.Concat(live.Members, live.VoterDisks) {
		n := c.node(member.Node)
		n.heartbeats[member.Service] = member
		switch member.Service {
		case controlrpc.Gateway:
			n.Gateway = api.ServiceUp
		case controlrpc.Pipes:
			n.Pipes = api.ServiceUp
		}
	}
}

// stateOf judges a service that has a disk. Its heartbeat is zero if none was heard.
func stateOf(err error, heartbeat controlrpc.Member, draining bool, behind int) api.ServiceState {
	switch {
	case heartbeat.Stuck:
		return api.ServiceStuck
	case err != nil:
		return api.ServiceDown
	case heartbeat.DiskFull():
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
func (c topology) replicas(rng Range, test func(*node) bool) (n int) {
	for _, name := range rng.Nodes {
		if test(c.nodes[name]) {
			n++
		}
	}
	return n
}

// hasMajority says whether most of a range's nodes pass the test.
func (c topology) hasMajority(rng Range, test func(*node) bool) bool {
	return 2*c.replicas(rng, test) > len(rng.Nodes)
}

// lacksQuorum says that too few of a range's replicas answer for it to be read or written.
func (c topology) lacksQuorum(rng Range) bool { return !c.hasMajority(rng, (*node).serves) }

// lacksRoom says that a range could be written but for full disks. One is not enough,
// since an owner without room hands over.
func (c topology) lacksRoom(rng Range) bool {
	return c.hasMajority(rng, (*node).serves) && !c.hasMajority(rng, (*node).takesAppends)
}

func (c topology) conditionOf(rng Range) api.Condition {
	switch {
	case rng.Lost || c.lacksQuorum(rng) || c.lacksRoom(rng):
		return api.Failing
	case c.replicas(rng, (*node).takesAppends) < len(rng.Nodes):
		return api.Degraded
	}
	return api.Healthy
}

func (c topology) byName() []*node {
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *node) int { return cmp.Compare(a.Node, b.Node) })
}

func (c topology) standings() (standings []api.NodeStanding) {
	for _, n := range c.byName() {
		standings = append(standings, n.NodeStanding)
	}
	return standings
}

// replicaSets groups the ranges that have the same owner, the same followers and the same condition.
func (c topology) replicaSets() []api.ReplicaSet {
	sets := []api.ReplicaSet{}
	places := map[string]int{}
	for _, rng := range c.Ranges {
		nodes := slices.Clone(rng.Nodes)
		slices.Sort(nodes[1:])
		condition := c.conditionOf(rng)
		key := strings.Join(nodes, "\x00") + "\x00" + string(condition)
		if _, known := places[key]; !known {
			places[key] = len(sets)
			sets = append(sets, api.ReplicaSet{Nodes: nodes, Condition: condition})
		}
		sets[places[key]].Ranges++
	}
	slices.SortFunc(sets, func(a, b api.ReplicaSet) int {
		return cmp.Or(
			worseFirst(a.Condition, b.Condition), cmp.Compare(b.Ranges, a.Ranges), slices.Compare(a.Nodes, b.Nodes),
		)
	})
	return sets[:min(len(sets), maxReplicaSets)]
}

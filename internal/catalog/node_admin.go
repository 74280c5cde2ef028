package catalog

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// ReserveBytes of free disk are needed to be given a replica.
const ReserveBytes = 1 << 30

// nodeOperations are what an operator can do to a storage node.
var nodeOperations = []operation{
	change(adminOnly, (*State).drain),
	change(adminOnly, (*State).undrain),
	change(adminOnly, (*State).retire),
	change(adminOnly, (*State).admit),
	change(adminOnly, (*State).reportCapacity),
	gatewayCommand(adminOnly[api.InspectDrain]),
}

// Node finds a storage node that is in service, or says that there is none.
func (s State) Node(name string) (Node, error) {
	node, ok := s.Nodes.Named(name)
	if !ok {
		return node, api.Errorf(api.NotFound, "resource not found: Storage Node %.80q", name).
			WithRemedy("see what there is with SHOW STORAGE NODES; a node registers itself when it starts")
	}
	return node, nil
}

// HeldBy lists the ranges that may have a replica on a store. A store stops being
// a holder only once the range has three caught-up voters without it.
func (s State) HeldBy(store StoreID) (held []Range) {
	for r := range s.Ranges.Since(0) {
		if !r.Dropped && slices.Contains(r.Holders(), store) {
			held = append(held, r)
		}
	}
	return held
}

func (s *State) drain(_ Proposal, c api.DrainStorageNode) (Effect, error) {
	node, err := s.Node(c.Node)
	if err != nil {
		return Effect{}, err
	}
	if !node.Draining {
		node.Draining = true
		s.putNode(node)
	}
	next := "follow it with INSPECT DRAIN FOR STORAGE NODE " + c.Node
	inService := slices.DeleteFunc(slices.Collect(s.Nodes.All()), func(n Node) bool { return n.Draining })
	if len(inService) < Copies {
		next = fmt.Sprintf("until %d other nodes are in service it cannot finish, and no Feed can be created", Copies)
	}
	return done("DRAIN STORAGE NODE", node.state(), "draining storage node %s; %s", c.Node, next)
}

func (s *State) undrain(_ Proposal, c api.UndrainStorageNode) (Effect, error) {
	node, err := s.Node(c.Node)
	if err != nil {
		return Effect{}, err
	}
	if !node.Draining {
		return Effect{}, api.Errorf(api.NotFound, "resource not found: a drain of Storage Node %s", c.Node).
			WithRemedy("nothing needs doing: it takes replicas already")
	}
	node.Draining = false
	s.putNode(node)
	return done("UNDRAIN STORAGE NODE", node.state(), "storage node %s takes replicas again", c.Node)
}

func (s *State) retire(_ Proposal, c api.RetireStorageNode) (Effect, error) {
	node, err := s.Node(c.Node)
	if err != nil {
		return Effect{}, err
	}
	if held := len(s.HeldBy(node.ID)); held > 0 {
		return Effect{}, api.Disallow("storage node %s still holds replicas of %d ranges", c.Node, held).
			WithRemedy("run DRAIN STORAGE NODE %[1]s, "+
				"and wait until INSPECT DRAIN FOR STORAGE NODE %[1]s says ready_to_retire", c.Node)
	}
	node.Dropped = true
	node.Retired = true
	node.Draining = false
	s.putNode(node)
	const message = "retired storage node %s; stop it, and delete its data directory"
	return done("RETIRE STORAGE NODE", node.state(), message, c.Node)
}

// admit lifts a retirement, whereupon the node registers itself. For a node in
// service it only checks the address.
func (s *State) admit(p Proposal, c api.RegisterStorageNode) (Effect, error) {
	endpoint, err := url.Parse(c.Endpoint)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return Effect{}, api.Disallow("%.80q is not an http or https URL", c.Endpoint).
			WithRemedy("give the endpoint that SHOW STORAGE NODES lists")
	}
	node, err := s.Node(c.Node)
	message := "storage node %s has registered itself already"
	if retired, ok := s.lastRetired(c.Node); err != nil && ok {
		node = retired
		err = nil
		message = "storage node %s may join again, and does if it is running"
		node.Retired = false
		node.CreatedAt = p.Now
		s.putNode(node)
	}
	if err != nil {
		return Effect{}, err
	}
	if endpoint.Host != node.Addr {
		return Effect{}, api.Disallow("storage node %s is at %s", c.Node, node.Endpoint()).
			WithRemedy("give that URL; to move the node, restart it with another --advertise-addr")
	}
	return done("REGISTER STORAGE NODE", api.NodeRegistration{
		Node:         c.Node,
		Endpoint:     node.Endpoint(),
		RegisteredAt: node.CreatedAt,
		CertPins:     []string{},
		Capabilities: api.Capabilities{Storage: true},
	}, message, c.Node)
}

func (s State) lastRetired(name string) (last Node, found bool) {
	for node := range s.Nodes.Since(0) {
		if node.Retired && node.Name == name && node.CreatedAt >= last.CreatedAt {
			last = node
			found = true
		}
	}
	return last, found
}

func (s *State) reportCapacity(p Proposal, c api.ReportNodeCapacity) (Effect, error) {
	node, err := s.Node(c.Node)
	if err != nil {
		return Effect{}, err
	}
	if domain := c.Capacity.FailureDomain; domain != "" && domain != node.FailureDomain {
		return Effect{}, api.Disallow("storage node %s says that its failure domain is %q", c.Node, node.FailureDomain).
			WithRemedy("restart it with another --failure-domain")
	}
	node.MemoryBytes = c.Capacity.MemoryBytes
	node.NetworkMbps = c.Capacity.NetworkMbps
	s.putNode(node)
	report := api.CapacityReport{
		Capacity:        node.Declared(),
		ReportedAt:      p.Now,
		ProtocolVersion: c.ProtocolVersion,
		Build:           c.Build,
	}
	const message = "noted the memory and network of storage node %s, which measures its own cores and disk"
	return done("REPORT STORAGE NODE CAPACITY", report, message, c.Node)
}

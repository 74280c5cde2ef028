package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A disk is low once it has less than lowDiskFactor times its minimum free.
const lowDiskFactor = 4

// findings tell of each node's own faults.
func (c topology) findings() (found []api.Finding) {
	allServed := !slices.ContainsFunc(c.Ranges, func(r Range) bool { return r.Lost || c.lacksQuorum(r) })
	for _, n := range c.byName() {
		own := slices.Concat(c.down(n), n.stuck(), n.oldCopy(), n.fork(), n.disks(), n.draining())
		if allServed { // or else a node's replicas wait for a majority, and have nothing to catch up with
			own = append(own, n.catchingUp()...)
		}
		for _, finding := range own {
			finding.Kind, finding.Name = api.KindNode, n.Node
			found = append(found, finding)
		}
	}
	return found
}

// in names the node's services that are in a state.
func (n *node) in(state api.ServiceState) (services []string) {
	for i, s := range []api.ServiceState{n.Control, n.Storage, n.Index} {
		if s == state {
			services = append(services, []string{"control", "storage", "index"}[i])
		}
	}
	return services
}

func (c topology) down(n *node) []api.Finding {
	services := n.in(api.ServiceDown)
	if services == nil {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundNodeDown, Condition: api.Degraded,
		What: fmt.Sprintf("Node %s is down", n.Node),
		Why: fmt.Sprintf("Its %s %s not answer: stopped, frozen or cut off.",
			list(services), plural(len(services), "service does", "services do")),
		Remedy: "Start it again, or mend its network. It catches up by itself.",
	}
	if n.runsAnything() {
		finding.What = fmt.Sprintf("Node %s has lost its %s %s",
			n.Node, list(services), plural(len(services), "service", "services"))
	}
	var doing []string
	if n.Storage == api.ServiceDown {
		doing = append(doing, c.storageFallback(n))
		if _, heard := n.heartbeats[controlrpc.Storage]; heard {
			finding.Why += " Control heard from its storage moments ago, " +
				"so it has only just gone, or only this gateway cannot reach it."
		}
		if n.Replicas == 0 && len(services) == 1 {
			finding.Condition = api.Healthy
		}
		finding.Remedy += fmt.Sprintf(" If it is gone for good, start another node and run `wwctl node drain %s`.",
			n.Node)
	}
	if n.Control == api.ServiceDown && c.Leader != "" {
		doing = append(doing, fmt.Sprintf("Control goes on under %s.", c.Leader))
	}
	if n.Index == api.ServiceDown {
		doing = append(doing, c.indexFallback(&finding))
	}
	finding.Doing = strings.Join(doing, " ")
	if doing == nil {
		finding.Doing = "The other voters wait for it."
	}
	return []api.Finding{finding}
}

// runsAnything reports whether any of the node's services is running.
func (n *node) runsAnything() bool {
	running := func(s api.ServiceState) bool { return s != "" && s != api.ServiceDown }
	return slices.ContainsFunc([]api.ServiceState{n.Gateway, n.Pipes, n.Control, n.Storage, n.Index}, running)
}

// storageFallback says how the Riverbed makes up for a storage node that is down.
func (c topology) storageFallback(down *node) string {
	served, placeable := 0, 0
	for _, rng := range c.Ranges {
		if !slices.Contains(rng.Nodes, down.Node) || c.lacksQuorum(rng) {
			continue
		}
		served++
		couldTakeIt := func(s StorageNode) bool {
			return !s.Draining && c.nodes[s.Name].takesAppends() && !slices.Contains(rng.Nodes, s.Name)
		}
		if slices.ContainsFunc(c.Storage, couldTakeIt) {
			placeable++
		}
	}
	text := fmt.Sprintf("%d of its %s served by their two other copies, with none to spare.",
		served, count(down.Replicas, "range is", "ranges are"))
	switch {
	case down.Replicas == 0:
		return "It holds no replica."
	case served == 0:
		return "None of its ranges can be served."
	case placeable == 0:
		return text + " There is no other node to rebuild them on."
	}
	return text + " Control rebuilds them on other nodes once it has been silent for --dead-after."
}

// indexFallback says the same of an index node, and makes the Finding worse if nothing makes up for it.
func (c topology) indexFallback(finding *api.Finding) string {
	unserved := 0
	for _, r := range c.Rowsets {
		if len(r.Copies) == 0 {
			unserved++
		}
	}
	if unserved == 0 {
		return "Stores and Indexes are served by their other copies."
	}
	finding.Condition = api.Failing
	return count(unserved, "store or Index has", "stores and Indexes have") + " no copy left that answers."
}

func (n *node) stuck() []api.Finding {
	if n.Storage != api.ServiceStuck || n.storage.OldCopy {
		return nil
	}
	return []api.Finding{{
		Code: api.FoundDiskStuck, Condition: api.Degraded,
		What:   fmt.Sprintf("Storage on %s is stuck", n.Node),
		Why:    "A write to its disk, or its own work, has not finished for over a second.",
		Doing:  "It tells its peers that it is not live, so its ranges fail over to them.",
		Remedy: "Check the machine's disk and its load. The node rejoins by itself once the write ends.",
	}}
}

func (n *node) disks() []api.Finding {
	return slices.Concat(n.disk(controlrpc.Storage), n.disk(controlrpc.Index), n.disk(controlrpc.Control))
}

func (n *node) disk(service controlrpc.Service) []api.Finding {
	heartbeat := n.heartbeats[service]
	refused := "appends"
	remedy := "Free some space on it, drop a Feed, or limit one with `wwctl history set`."
	flag := " (--min-free-bytes)"
	switch service {
	case controlrpc.Index:
		refused = "rows"
		remedy = "Free some space on it, or drop a StateStore or an Index."
	case controlrpc.Control:
		refused = "catalog changes"
		remedy = "Free some space on it. DROP and REVOKE still work."
		flag = ""
	}
	finding := api.Finding{
		Why: fmt.Sprintf("It has %s free of %s, and takes no %s below %s%s.",
			humanize.IBytes(heartbeat.FreeBytes), humanize.IBytes(heartbeat.DiskBytes),
			refused, humanize.IBytes(heartbeat.MinFreeBytes), flag),
		Remedy: remedy,
	}
	switch {
	case heartbeat.DiskFull():
		finding.Code, finding.Condition = api.FoundDiskFull, api.Degraded
		finding.What = fmt.Sprintf("The %s disk of %s is full", service, n.Node)
		finding.Doing = fmt.Sprintf("It still serves reads, and takes %s again by itself once there is room.", refused)
	case heartbeat.FreeBytes/lowDiskFactor < heartbeat.MinFreeBytes:
		finding.Code, finding.Condition = api.FoundDiskLow, api.Healthy
		finding.What = fmt.Sprintf("The %s disk of %s is nearly full", service, n.Node)
		finding.Doing = "Nothing is refused yet."
	default:
		return nil
	}
	return []api.Finding{finding}
}

func (n *node) draining() []api.Finding {
	if n.Storage != api.ServiceDraining {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundNodeDraining, Condition: api.Healthy,
		What:   fmt.Sprintf("Storage on %s is draining", n.Node),
		Why:    "An operator or the autoscaler is taking it out.",
		Doing:  "Its replicas move to other nodes, if there are any to take them.",
		Remedy: fmt.Sprintf("Follow it with `wwctl node inspect %s`, which says when it is ready to retire.", n.Node),
	}
	return []api.Finding{finding}
}

func (n *node) catchingUp() []api.Finding {
	services := n.in(api.ServiceCatchingUp)
	if services == nil {
		return nil
	}
	var why []string
	if n.Control == api.ServiceCatchingUp {
		why = append(why, "Its control voter does not vote yet.")
	}
	if n.Storage == api.ServiceCatchingUp {
		why = append(why, fmt.Sprintf("%d of its replicas cannot help to commit yet.", n.storage.RangesBehind))
	}
	if n.Index == api.ServiceCatchingUp {
		filling := n.heartbeats[controlrpc.Index].Usage.Filling
		why = append(why, fmt.Sprintf("%d of its copies of stores and Indexes are not complete.", filling))
	}
	finding := api.Finding{
		Code: api.FoundNodeCatchingUp, Condition: api.Degraded,
		What:   fmt.Sprintf("Node %s is catching up", n.Node),
		Why:    strings.Join(why, " ") + " That follows a restart, a failover, a move or a new definition.",
		Doing:  "It is fetching what it lacks from its peers.",
		Remedy: "Wait, and stop no other node meanwhile. If the number does not fall, check its network and its log.",
	}
	if n.Storage != api.ServiceCatchingUp { // a new voter or a new Index takes nothing away
		finding.Condition = api.Healthy
	}
	return []api.Finding{finding}
}

package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

// inventory says who runs, how hard they work, and whether any of them could be spared.
func (p *placer) inventory(ctx context.Context, _ rpc.Nothing) (controlrpc.Inventory, error) {
	state, err := p.term.Read()
	if err != nil {
		return controlrpc.Inventory{}, err
	}
	c := controlrpc.Inventory{
		Instances: p.instances(state), Term: p.term.Number(), At: time.Now(), Progress: p.term.Scaling().Services,
	}
	traffic, _ := p.traffic(ctx, controlrpc.DemandRequest{}) // it cannot fail
	for _, appended := range traffic.Appended {
		c.AppendedBytes += appended.Bytes
	}
	faults := make([]string, len(c.Instances))
	var asking sync.WaitGroup
	for i := range c.Instances {
		switch instance := &c.Instances[i]; {
		case !instance.Registered:
		case instance.Service == controlrpc.Storage:
			asking.Go(func() { faults[i] = p.examineStorage(ctx, state, instance) })
		case instance.Service == controlrpc.Index:
			faults[i] = examineIndex(instance)
		}
	}
	asking.Wait()
	for _, voter := range p.group() {
		if !voter.Running || !voter.Votes {
			faults = append(faults, fmt.Sprintf("control voter %s is silent or catching up", voter.Name))
		}
	}
	c.Degraded = cmp.Or(faults...)
	return c, nil
}

// instances joins the roster with the catalog's nodes.
func (l leader) instances(state catalog.State) (all []controlrpc.Instance) {
	indexOf := func(service controlrpc.Service, name string) int {
		return slices.IndexFunc(all, func(i controlrpc.Instance) bool { return i.Service == service && i.Node == name })
	}
	// A member that has just restarted is present twice, the later one last.
	for _, seen := range slices.Backward(l.present()) {
		if indexOf(seen.Service, seen.Node) < 0 {
			all = append(all, controlrpc.Instance{Member: seen.Member, Running: true})
		}
	}
	register := func(service controlrpc.Service, name string, draining bool) {
		at := indexOf(service, name)
		if at < 0 {
			at = len(all)
			all = append(all, controlrpc.Instance{Member: controlrpc.Member{Service: service, Node: name}})
		}
		all[at].Registered = true
		all[at].Draining = draining
	}
	for node := range state.Nodes.All() {
		register(controlrpc.Storage, node.Name, node.Draining)
	}
	for node := range state.IndexNodes.All() {
		register(controlrpc.Index, node.Name, node.Draining)
	}
	return all
}

// examineStorage completes a node's row, and says what is wrong with the node.
func (l leader) examineStorage(ctx context.Context, state catalog.State, i *controlrpc.Instance) (fault string) {
	node, _ := state.Nodes.Named(i.Node)
	unused := len(state.HeldBy(node.ID)) == 0
	i.SafeToRemove = unused && !i.Running
	if i.SafeToRemove {
		return ""
	}
	holding, err := l.storage.Holding(ctx, node.ID)
	if unused {
		// It may have replicas that a recovered catalog has forgotten.
		i.SafeToRemove = err == nil && holding.StreamCount == 0
		return ""
	}
	if err != nil || !i.Running {
		return fmt.Sprintf("storage node %s does not answer", i.Node)
	}
	// Whatever else is on the disk, another node would not take it away.
	i.Usage.Fill = float64(holding.BytesOnDisk) / float64(max(holding.BytesOnDisk+i.FreeBytes, 1))
	if holding.RangesBehind > 0 {
		return fmt.Sprintf("storage node %s has replicas that are catching up", i.Node)
	}
	return shortOfDisk(i)
}

func examineIndex(i *controlrpc.Instance) (fault string) {
	i.SafeToRemove = i.Running && i.Usage.Copies == 0
	switch {
	case !i.Running && !i.Draining:
		return fmt.Sprintf("index node %s does not answer", i.Node)
	case i.Usage.Filling > 0:
		return fmt.Sprintf("index node %s has copies that are filling", i.Node)
	}
	return shortOfDisk(i)
}

func shortOfDisk(i *controlrpc.Instance) (fault string) {
	if i.DiskFull() && !i.Draining {
		return fmt.Sprintf("the disk of %s node %s is full", i.Service, i.Node)
	}
	return ""
}

package plan

import (
	"cmp"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

func (r Rules) adding(p scaling.Progress, v View) (scaling.Progress, Decision) {
	// Only the instance that was just asked for is let back in. An operator may have retired any other.
	returned, isBack := v.find(func(i controlrpc.Instance) bool {
		return i.Running && i.Retired && i.Usage.Host == v.Last
	})
	switch c := p.Change; {
	case v.Size != c.From && v.Size != c.To:
		return r.finish("someone else has changed the size")
	case v.Size == c.To && r.serving(v) >= c.To:
		return r.finish("the new instance has joined")
	case c.Samples > r.StartTimeout && v.Size == c.To && v.neverJoined():
		// Left there, it would hold up every later removal.
		p.Change = scaling.Change{From: c.To, To: c.From, Host: v.Last, Cleared: true}
		return p, decide(Remove, "the new instance has not joined in time, and is taken back")
	case c.Samples > r.StartTimeout:
		return r.finish("the new instance has not joined in time; see why in its log")
	case v.Size == c.To && isBack:
		p.Change.Node = returned.Node
		return p, decide(Readmit, "%s has come back on the volume that was drained", returned.Node)
	case v.Size == c.From:
		return p, decide(Add, "the platform has not added the instance yet")
	}
	return p, decide(Hold, "waiting for the new instance to join")
}

// neverJoined reports that the platform's last instance can be none of the Riverbed's nodes.
func (v View) neverJoined() bool {
	_, silent := v.find(func(i controlrpc.Instance) bool { return !i.Running })
	return v.Degraded == "" && !silent && !v.runsOn(v.Last)
}

// stopping removes a stateless instance. It outlasts a degraded Riverbed, since an
// instance that was stopped but not removed would hold up every later removal.
func (r Rules) stopping(p scaling.Progress, v View) (scaling.Progress, Decision) {
	c := p.Change
	switch stopped := c.Host != "" && !v.runsOn(c.Host); {
	case v.Size != c.From || v.Last != c.Host || c.Samples > r.StartTimeout:
		return r.finish(fmt.Sprintf("the platform has %d instances", v.Size))
	case v.Degraded != "" && !stopped:
		return p, decide(Hold, "the instance stays while %s", v.Degraded)
	}
	return p, decide(Remove, "the platform has not removed the instance yet")
}

func (r Rules) draining(p scaling.Progress, v View) (scaling.Progress, Decision) {
	c := p.Change
	candidate, _ := v.find(func(i controlrpc.Instance) bool { return i.Node == c.Node })
	stopped := c.Cleared && !candidate.Running
	// Someone may have added an instance since, even on the same host.
	gone := v.Size < c.From && v.Last != c.Host || stopped && (v.Last != c.Host || v.runsOn(c.Host))
	switch {
	case gone && candidate.Running:
		return p, decide(Hold, "waiting for %s to stop", c.Node)
	case gone && candidate.Registered && v.Size >= r.MinNodes: // below that, its data has nowhere to go
		return p, decide(Retire, "the platform has removed %s", c.Node)
	case gone:
		return r.finish(cmp.Or(c.Node, c.Host) + " is gone")
	case stopped:
		return p, decide(Remove, "%s has been stopped, but not yet removed", cmp.Or(c.Node, c.Host))
	}
	if v.Measured && v.Pressure >= r.ScaleOutThreshold {
		p.Counters.High++
	} else if v.Measured {
		p.Counters.High = 0
	}
	why := r.cancelReason(p, v)
	// A node that may take data again must be found safe afresh.
	p.Change.Cleared = c.Cleared && why == "" && candidate.Draining && candidate.SafeToRemove
	switch {
	case why != "" && candidate.Draining:
		// The reason to cancel must hold at the next sample too, when this drain has ended.
		p.Change.Samples = max(c.Samples, r.DrainTimeout)
		return p, Decision{Undrain, why}
	case why != "":
		return r.finish(c.Node + " stays")
	case candidate.Registered && !candidate.Draining:
		return p, decide(Drain, "%s is not draining yet", c.Node)
	case v.Degraded != "":
		return p, decide(Hold, "%s stays while %s", c.Node, v.Degraded)
	case candidate.Registered && !candidate.SafeToRemove:
		return p, decide(Hold, "%s is not safe to remove yet", c.Node)
	}
	p.Change.Cleared = true
	return p, decide(Remove, "%s is safe to remove", c.Node)
}

// cancelReason says why a drain should be called off, if it should.
func (r Rules) cancelReason(p scaling.Progress, v View) string {
	switch c := p.Change; {
	case v.Size != c.From || v.Last != c.Host:
		return "someone else has changed which instance the platform would remove"
	case c.To < r.MinNodes:
		return fmt.Sprintf("the minimum is now %d", r.MinNodes)
	case p.Counters.High >= r.ScaleOutSamples && v.Size <= r.MaxNodes:
		return "pressure is high again"
	case c.Samples > r.DrainTimeout:
		return "the drain has not finished in time"
	}
	return ""
}

// Drained reports whether a Change's node had given up all of its data when it was stopped.
func (v View) Drained(c scaling.Change) bool {
	node, _ := v.find(func(i controlrpc.Instance) bool { return i.Node == c.Node })
	return c.Cleared && node.Draining && !node.Running
}

// finish ends the change. The cooldown counts from here.
func (r Rules) finish(reason string) (scaling.Progress, Decision) {
	return scaling.Progress{Counters: scaling.Counters{Cooldown: r.CooldownSamples}}, Decision{Hold, reason}
}

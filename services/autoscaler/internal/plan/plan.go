// Package plan decides what the autoscaler does next about one service.
//
// A node is removed only if it is the one that the platform will take, has been
// drained, and says that it is safe to remove, and never while the Riverbed is
// degraded. The caller keeps the new Progress before it acts, and each Action is
// safe to repeat, so an autoscaler may die at any moment.
//
// The package touches no clock, disk or socket.
package plan

import (
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Rules are a service's settings. Their times are in samples.
type Rules struct {
	api.ScalingPolicy
	// Drains says that the service's instances hold data.
	Drains bool
	// A change is given up after StartPatience or DrainPatience.
	StartTimeout, DrainTimeout int
}

// View is one sample of a service.
type View struct {
	// Pressure means nothing unless it was Measured.
	Pressure float64
	Measured bool
	// Size is how many instances the platform has, and Last is the host that it would remove.
	Size int
	Last string

	Instances []controlrpc.Instance
	Degraded  string
}

// Action is something to do to the Change's node, or to the service.
type Action string

// The actions.
const (
	Hold    Action = "hold"
	Add     Action = "add"
	Drain   Action = "drain"
	Undrain Action = "undrain"
	Remove  Action = "remove"
	Retire  Action = "retire"
	Readmit Action = "readmit"
)

// Decision is an Action and why it is taken.
type Decision struct {
	Action Action
	Reason string
}

func decide(action Action, format string, args ...any) Decision {
	return Decision{action, fmt.Sprintf(format, args...)}
}

// Next takes a sample.
func Next(r Rules, p scaling.Progress, v View) (scaling.Progress, Decision) {
	if p.Change == (scaling.Change{}) {
		return r.consider(p, v)
	}
	p.Change.Samples++
	if p.Change.To > p.Change.From {
		return r.adding(p, v)
	}
	if r.Drains {
		return r.draining(p, v)
	}
	return r.stopping(p, v)
}

// Settled reports whether the service is within its bounds, with no change under way.
func (r Rules) Settled(p scaling.Progress, v View) bool {
	return p.Change == (scaling.Change{}) && v.Size >= r.MinNodes && v.Size <= r.MaxNodes && r.serving(v) >= v.Size
}

// consider begins a change if one is called for.
func (r Rules) consider(p scaling.Progress, v View) (scaling.Progress, Decision) {
	candidate, obstacle := r.removalCandidate(v)
	var d api.ScalingDecision
	switch {
	case v.Size < r.MinNodes:
		d = api.ScalingDecision{Action: api.ScaleOut, Reason: fmt.Sprintf("the minimum is %d", r.MinNodes)}
	case v.Size > r.MaxNodes:
		d = api.ScalingDecision{Action: api.ScaleIn, Reason: fmt.Sprintf("the maximum is %d", r.MaxNodes)}
	case !v.Measured:
		return p, decide(Hold, "pressure is not known yet")
	default:
		// Step is told that a node is removable, so that a blocked removal keeps its count.
		var counters scaling.Counters
		sample := api.ScalingSample{Policy: r.ScalingPolicy, Pressure: v.Pressure, RemovableNodes: 1}
		counters, d = scaling.Step(p.Counters, sample, v.Size)
		if d.Action != api.ScaleIn || obstacle == "" {
			p.Counters = counters
		}
	}
	switch {
	case d.Action == api.ScaleOut:
		return scaling.Progress{Change: scaling.Change{From: v.Size, To: v.Size + 1}}, Decision{Add, d.Reason}
	case d.Action != api.ScaleIn:
		return p, Decision{Hold, d.Reason}
	case obstacle != "":
		return p, decide(Hold, "%s, but %s", d.Reason, obstacle)
	}
	removal := scaling.Change{From: v.Size, To: v.Size - 1, Host: v.Last}
	if !r.Drains {
		return scaling.Progress{Change: removal}, Decision{Remove, d.Reason}
	}
	removal.Node = candidate.Node
	return scaling.Progress{Change: removal}, Decision{Drain, d.Reason}
}

// removalCandidate is the instance that the platform would remove, or why none may be.
func (r Rules) removalCandidate(v View) (candidate controlrpc.Instance, obstacle string) {
	if v.Degraded != "" {
		return candidate, "the Riverbed is degraded: " + v.Degraded
	}
	if r.serving(v) < v.Size {
		return candidate, fmt.Sprintf("only %d of the platform's %d instances are in service", r.serving(v), v.Size)
	}
	if !r.Drains {
		return candidate, ""
	}
	if other, ok := v.find(func(i controlrpc.Instance) bool { return i.Draining }); ok {
		return candidate, fmt.Sprintf("someone else is draining %s", other.Node)
	}
	candidate, ok := v.find(func(i controlrpc.Instance) bool {
		return i.Running && i.Registered && i.Usage.Host == v.Last
	})
	if !ok {
		return candidate, fmt.Sprintf("the platform would remove %s, where no node of this Riverbed runs", v.Last)
	}
	return candidate, ""
}

func (r Rules) serving(v View) (n int) {
	for _, i := range v.Instances {
		if i.Running && (i.Registered || !r.Drains) {
			n++
		}
	}
	return n
}

func (v View) runsOn(host string) bool {
	return slices.ContainsFunc(v.Instances, func(i controlrpc.Instance) bool {
		return i.Running && i.Usage.Host == host
	})
}

func (v View) find(match func(controlrpc.Instance) bool) (controlrpc.Instance, bool) {
	if at := slices.IndexFunc(v.Instances, match); at >= 0 {
		return v.Instances[at], true
	}
	return controlrpc.Instance{}, false
}

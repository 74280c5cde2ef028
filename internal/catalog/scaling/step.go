// Package scaling decides, one sample of pressure at a time, whether a service needs
// an instance more or less. The autoscaler and the recommend route share it.
//
// The package touches no clock, disk or socket.
package scaling

import (
	"fmt"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Counters are all that one sample passes on to the next.
type Counters struct {
	// High and Low count the samples in a row that were so.
	High int `json:"high,omitempty"`
	Low  int `json:"low,omitempty"`
	// Cooldown counts those still to be passed over.
	Cooldown int `json:"cooldown,omitempty"`
}

// Step takes a sample of a service that has n instances.
func Step(c Counters, s api.ScalingSample, n int) (Counters, api.ScalingDecision) {
	p := s.Policy
	say := func(action api.ScalingAction, format string, args ...any) api.ScalingDecision {
		return api.ScalingDecision{Action: action, Pressure: s.Pressure, Reason: fmt.Sprintf(format, args...)}
	}
	scale := func(d api.ScalingDecision, to int) (Counters, api.ScalingDecision) {
		d.CurrentNodes, d.TargetNodes = n, to
		return Counters{Cooldown: p.CooldownSamples}, d
	}
	switch high, low := s.Pressure >= p.ScaleOutThreshold, s.Pressure <= p.ScaleInThreshold; {
	case c.Cooldown > 0:
		return Counters{Cooldown: c.Cooldown - 1}, say(api.ScaleHold, "cooldown after the last change")
	case high && c.High+1 < p.ScaleOutSamples:
		return Counters{High: c.High + 1}, say(api.ScaleHold, "pressure is high, but not yet for %d samples", p.ScaleOutSamples)
	case high && n >= p.MaxNodes:
		return Counters{}, say(api.ScaleHold, "pressure is high, but the maximum is %d", p.MaxNodes)
	case high:
		return scale(say(api.ScaleOut, "pressure was %g or more for %d samples", p.ScaleOutThreshold, p.ScaleOutSamples), n+1)
	case !low:
		return Counters{}, say(api.ScaleHold, "pressure is between the thresholds")
	case c.Low+1 < p.ScaleInSamples:
		return Counters{Low: c.Low + 1}, say(api.ScaleHold, "pressure is low, but not yet for %d samples", p.ScaleInSamples)
	case n <= p.MinNodes:
		return Counters{}, say(api.ScaleHold, "pressure is low, but the minimum is %d", p.MinNodes)
	case s.RemovableNodes == 0:
		return Counters{}, say(api.ScaleInBlocked, "pressure is low, but no node is removable")
	}
	return scale(say(api.ScaleIn, "pressure was %g or less for %d samples", p.ScaleInThreshold, p.ScaleInSamples), n-1)
}

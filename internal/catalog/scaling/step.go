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
	decide := func(action api.ScalingAction, format string, args ...any) api.ScalingDecision {
		return api.ScalingDecision{Action: action, Pressure: s.Pressure, Reason: fmt.Sprintf(format, args...)}
	}
	hold := func(format string, args ...any) api.ScalingDecision { return decide(api.ScaleHold, format, args...) }
	resize := func(to int, d api.ScalingDecision) (Counters, api.ScalingDecision) {
		d.CurrentNodes = n
		d.TargetNodes = to
		return Counters{Cooldown: p.CooldownSamples}, d
	}
	high := s.Pressure >= p.ScaleOutThreshold
	low := s.Pressure <= p.ScaleInThreshold
	switch {
	case c.Cooldown > 0:
		return Counters{Cooldown: c.Cooldown - 1}, hold("cooldown after the last change")
	case high && c.High+1 < p.ScaleOutSamples:
		return Counters{High: c.High + 1}, hold("pressure is high, but not yet for %d samples", p.ScaleOutSamples)
	case high && n >= p.MaxNodes:
		return Counters{}, hold("pressure is high, but the maximum is %d", p.MaxNodes)
	case high:
		const reason = "pressure was %g or more for %d samples"
		return resize(n+1, decide(api.ScaleOut, reason, p.ScaleOutThreshold, p.ScaleOutSamples))
	case !low:
		return Counters{}, hold("pressure is between the thresholds")
	case c.Low+1 < p.ScaleInSamples:
		return Counters{Low: c.Low + 1}, hold("pressure is low, but not yet for %d samples", p.ScaleInSamples)
	case n <= p.MinNodes:
		return Counters{}, hold("pressure is low, but the minimum is %d", p.MinNodes)
	case s.RemovableNodes == 0:
		return Counters{}, decide(api.ScaleInBlocked, "pressure is low, but no node is removable")
	}
	const reason = "pressure was %g or less for %d samples"
	return resize(n-1, decide(api.ScaleIn, reason, p.ScaleInThreshold, p.ScaleInSamples))
}

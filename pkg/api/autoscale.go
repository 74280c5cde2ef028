package api

import "encoding/json"

// RouteRecommend takes one sample of pressure, and says whether to scale.
const RouteRecommend = "/v1/cluster/autoscale/recommend"

// ScalingPolicy says when to add or remove an instance. Its times are in samples.
type ScalingPolicy struct {
	MinNodes int `json:"min_nodes"`
	MaxNodes int `json:"max_nodes"`
	// Pressure is high from ScaleOutThreshold up, and low from ScaleInThreshold down.
	ScaleOutThreshold float64 `json:"scale_out_threshold"`
	ScaleInThreshold  float64 `json:"scale_in_threshold"`
	// It must be so for this many samples in a row.
	ScaleOutSamples int `json:"scale_out_samples"`
	ScaleInSamples  int `json:"scale_in_samples"`
	// CooldownSamples are passed over after each change.
	CooldownSamples int `json:"cooldown_samples"`
}

// ScalingSample is the body of RouteRecommend. Every field is required.
type ScalingSample struct {
	Policy   ScalingPolicy `json:"policy"`
	Pressure float64       `json:"pressure"`
	// RemovableNodes is how many the caller could remove now.
	RemovableNodes int `json:"removable_nodes"`
}

// UnmarshalJSON tells a field that is missing from one that is zero.
func (s *ScalingSample) UnmarshalJSON(data []byte) error {
	type plain ScalingSample
	if err := json.Unmarshal(data, (*plain)(s)); err != nil {
		return err
	}
	sample, err := required(data, "policy", "pressure", "removable_nodes")
	if err == nil {
		_, err = required(sample["policy"], "min_nodes", "max_nodes", "scale_out_threshold", "scale_in_threshold",
			"scale_out_samples", "scale_in_samples", "cooldown_samples")
	}
	return err
}

func required(object []byte, names ...string) (fields map[string]json.RawMessage, err error) {
	if err := json.Unmarshal(object, &fields); err != nil {
		return nil, err
	}
	for _, name := range names {
		if value, given := fields[name]; !given || string(value) == "null" {
			return nil, Errorf(InvalidRequest, "the request has no %s", name).
				WithRemedy("give every field; none has a default")
		}
	}
	return fields, nil
}

// Validate refuses a sample that no decision could follow from.
func (s ScalingSample) Validate() error {
	var rule string
	switch p := s.Policy; {
	case !(s.Pressure >= 0):
		rule = "pressure >= 0"
	case p.MinNodes < 3 || p.MinNodes > p.MaxNodes:
		rule = "3 <= min_nodes <= max_nodes"
	case !(p.ScaleInThreshold >= 0 && p.ScaleInThreshold < p.ScaleOutThreshold):
		rule = "0 <= scale_in_threshold < scale_out_threshold"
	case p.ScaleOutSamples < 1 || p.ScaleInSamples < 1:
		rule = "scale_out_samples > 0 and scale_in_samples > 0"
	case p.CooldownSamples < 0 || s.RemovableNodes < 0:
		rule = "cooldown_samples >= 0 and removable_nodes >= 0"
	default:
		return nil
	}
	return Errorf(InvalidRequest, "the sample breaks the rule %s", rule).WithRemedy("correct it; it was not counted")
}

// ScalingAction is a kind of ScalingDecision.
type ScalingAction string

// The actions.
const (
	ScaleHold ScalingAction = "hold"
	ScaleOut  ScalingAction = "scale_out"
	ScaleIn   ScalingAction = "scale_in"
	// ScaleInBlocked would be ScaleIn, if any node were removable.
	ScaleInBlocked ScalingAction = "scale_in_blocked"
)

// ScalingDecision is what follows from a sample.
type ScalingDecision struct {
	Action   ScalingAction `json:"action"`
	Reason   string        `json:"reason"`
	Pressure float64       `json:"pressure"`
	// CurrentNodes and TargetNodes are set for ScaleOut and ScaleIn.
	CurrentNodes int `json:"current_nodes,omitempty"`
	TargetNodes  int `json:"target_nodes,omitempty"`
}

// Recommendation answers RouteRecommend.
type Recommendation struct {
	// CurrentNodes counts the storage nodes that are running.
	CurrentNodes int             `json:"current_nodes"`
	Decision     ScalingDecision `json:"decision"`
}

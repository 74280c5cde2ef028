package scaling

import (
	"maps"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// State is what control's log keeps about scaling, so that it outlasts any one
// gateway, voter or autoscaler. It is an immutable value.
type State struct {
	// Advice are the recommend route's counters. Asked and Answer are its last
	// call, which a gateway may repeat.
	Advice Counters           `json:"advice,omitzero"`
	Asked  uuid.UUID          `json:"asked,omitzero"`
	Answer api.Recommendation `json:"answer,omitzero"`
	// Services holds the autoscaler's Progress with each.
	Services map[string]Progress `json:"services,omitempty"`
}

// Progress is where the autoscaler is with one service.
type Progress struct {
	Counters Counters `json:"counters,omitzero"`
	// Change is zero unless one is under way.
	Change Change `json:"change,omitzero"`
}

// Change is one instance being added or removed.
type Change struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Node is the one being drained, and Host is where the platform runs it.
	Node string `json:"node,omitempty"`
	Host string `json:"host,omitempty"`
	// Cleared is set once the platform may have been told to remove it.
	Cleared bool `json:"cleared,omitempty"`
	// Samples counts those since the Change began.
	Samples int `json:"samples,omitempty"`
}

// Recommend takes a call of the recommend route, and leaves its result in Answer.
func (s State) Recommend(call uuid.UUID, sample api.ScalingSample, nodes int) State {
	if call != s.Asked {
		s.Asked = call
		s.Answer.CurrentNodes = nodes
		s.Advice, s.Answer.Decision = Step(s.Advice, sample, nodes)
	}
	return s
}

// With returns the State with a service's Progress replaced.
func (s State) With(service string, p Progress) State {
	services := map[string]Progress{}
	maps.Copy(services, s.Services)
	services[service] = p
	s.Services = services
	return s
}

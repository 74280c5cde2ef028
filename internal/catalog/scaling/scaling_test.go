package scaling

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var policy = api.ScalingPolicy{
	MinNodes:          3,
	MaxNodes:          5,
	ScaleOutThreshold: 0.75,
	ScaleInThreshold:  0.25,
	ScaleOutSamples:   2,
	ScaleInSamples:    3,
	CooldownSamples:   2,
}

// Each letter is a sample, right on a threshold or between them, over its decision.
func TestOnlyLastingPressureScales(t *testing.T) {
	pressures := map[rune]float64{'H': 0.75, 'm': 0.5, 'L': 0.25}
	signs := map[api.ScalingAction]string{
		api.ScaleHold: ".", api.ScaleOut: "+", api.ScaleIn: "-", api.ScaleInBlocked: "x",
	}
	for name, story := range map[string]struct {
		nodes, removable int
		samples, want    string
	}{
		"up to the maximum":            {3, 1, "HHHHHHHHHHHH", ".+...+......"},
		"down to the minimum":          {5, 1, "LLLLLLLLLLLLLLLL", "..-....-........"},
		"any other sample starts anew": {4, 1, "HmHLHLLmLLHLLL", ".............-"},
		"being blocked is no change":   {4, 0, "LLLLLLHH", "..x..x.+"},
	} {
		var c Counters
		var got strings.Builder
		for _, letter := range story.samples {
			var d api.ScalingDecision
			c, d = Step(c,
				api.ScalingSample{Policy: policy, Pressure: pressures[letter], RemovableNodes: story.removable},
				story.nodes)
			if d.TargetNodes != 0 {
				require.Equal(t, story.nodes, d.CurrentNodes)
				story.nodes = d.TargetNodes
			}
			require.NotEmpty(t, d.Reason)
			got.WriteString(signs[d.Action])
		}
		require.Equal(t, story.want, got.String(), name)
	}
}

func TestARepeatedCallCountsOnce(t *testing.T) {
	call, sample := uuid.New(), api.ScalingSample{Policy: policy, Pressure: 1}
	once := State{}.Recommend(call, sample, 3)
	require.Equal(t, once, once.Recommend(call, sample, 3))
	require.Equal(t, 4, once.Recommend(uuid.New(), sample, 3).Answer.Decision.TargetNodes)
}

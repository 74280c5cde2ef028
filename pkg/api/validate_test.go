package api

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProfileThatNoServiceCouldTakeIsRefused(t *testing.T) {
	require.NoError(t, ProfileRequest{}.Validate())
	require.NoError(t, ProfileRequest{Service: "storage", Kind: ProfileHeap, Seconds: MaxProfileSeconds}.Validate())
	for request, cause := range map[ProfileRequest]string{
		{Service: "broker"}: "there is no service",
		{Kind: "core"}:      "there is no profile",
		{Seconds: 46}:       "cannot last 46 seconds",
	} {
		require.ErrorContains(t, request.Validate(), cause)
	}
}

func TestAScalingSampleNeedsEveryFieldWithinItsBounds(t *testing.T) {
	const valid = `{"pressure": 0.9, "removable_nodes": 0, "policy": {
		"min_nodes": 3, "max_nodes": 5, "scale_out_threshold": 0.75, "scale_in_threshold": 0.2,
		"scale_out_samples": 3, "scale_in_samples": 2, "cooldown_samples": 1}}`
	check := func(body string) error {
		var sample ScalingSample
		if err := json.Unmarshal([]byte(body), &sample); err != nil {
			return err
		}
		return sample.Validate()
	}
	require.NoError(t, check(valid))

	for _, change := range []struct{ from, to, cause string }{
		{"0.9", "-1", "pressure >= 0"},
		{"0.9", "null", "has no pressure"},
		{`"min_nodes": 3`, `"min_nodes": 2`, "3 <= min_nodes"},
		{`"max_nodes": 5`, `"max_nodes": 2`, "min_nodes <= max_nodes"},
		{"0.2", "0.75", "scale_in_threshold < scale_out_threshold"},
		{`"scale_in_samples": 2`, `"scale_in_samples": 0`, "scale_in_samples > 0"},
		{"cooldown_samples", "x", "has no cooldown_samples"},
		{"removable_nodes", "x", "has no removable_nodes"},
		{valid, "null", "has no policy"},
	} {
		err := check(strings.Replace(valid, change.from, change.to, 1))
		require.ErrorIs(t, err, InvalidRequest, change.cause)
		require.ErrorContains(t, err, change.cause)
	}
}

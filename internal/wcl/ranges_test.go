package wcl

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestNodeStatementsTakeEachOfTheProtocolsSpellings(t *testing.T) {
	registered := api.RegisterStorageNode{
		Node: "storage-4", Endpoint: "https://h:1", Capabilities: &api.Capabilities{Storage: true, Gateway: true},
	}
	reported := api.ReportNodeCapacity{
		Node: "storage-4", Capacity: api.Resources{CPUCores: 8, MemoryBytes: 9, FailureDomain: "zone a"},
	}
	for script, want := range map[string]api.Command{
		"REGISTER STORAGE NODE storage-4 AT https://h:1 WITH CAPABILITIES storage, gateway":             registered,
		"REGISTER STORAGE NODE storage-4 AT https://h:1 WITH CAPABILITIES STORAGE|gateway":              registered,
		"REGISTER STORAGE NODE storage-4 AT 'https://h:1' WITH CAPABILITIES 'storage,gateway'":          registered,
		"REPORT STORAGE NODE storage-4 CAPACITY cpu_cores=8, memory_bytes = 9 failure_domain='zone a';": reported,
	} {
		commands, err := Parse(script)
		require.NoError(t, err, script)
		require.Equal(t, []api.Command{want}, commands)
	}
}

func TestAHistoryPolicyNeedsALimitThatMakesSense(t *testing.T) {
	for limits, want := range map[string]string{
		"":                                "expected EXPIRE or MAX,",
		"EXPIRE AFTER 0s":                 "expected a duration",
		"EXPIRE AFTER 7":                  "expected a duration",
		"EXPIRE AFTER -1h":                "expected a duration",
		"EXPIRE AFTER 1.5h":               "expected a duration",
		"EXPIRE AFTER 106752d":            "expected a duration",
		"MAX RETAINED BYTES 0":            "above zero",
		"EXPIRE AFTER 1s EXPIRE AFTER 2s": `found "EXPIRE"`,
	} {
		_, err := Parse("SET HISTORY POLICY ON FEED a.b " + limits)
		require.ErrorContains(t, err, want, limits)
	}
}

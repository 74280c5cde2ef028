package wcl

import (
	"testing"
	"time"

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
		"EXPIRE AFTER 0s":                 "not a duration above zero",
		"EXPIRE AFTER 7":                  "not a duration",
		"EXPIRE AFTER -1h":                "expected a duration",
		"EXPIRE AFTER 6M":                 "could mean minutes or months",
		"MAX RETAINED BYTES 1Gb":          "could mean bits or bytes",
		"EXPIRE AFTER 106752d":            "too long",
		"MAX RETAINED BYTES 0":            "above zero",
		"EXPIRE AFTER 1s EXPIRE AFTER 2s": `found "EXPIRE"`,
	} {
		_, err := Parse("SET HISTORY POLICY ON FEED a.b " + limits)
		require.ErrorContains(t, err, want, limits)
	}
}

func TestDurationsSizesAndTimesAreSpelledAsInFlags(t *testing.T) {
	commands, err := Parse(`SET HISTORY POLICY ON FEED a.b EXPIRE AFTER 1h30m MAX RETAINED BYTES 10GiB;
		SEEK READER r TO TIMESTAMP 2026-01-01T01:00:00+01:00`)
	require.NoError(t, err)
	policy := api.HistoryPolicy{ExpireAfter: 90 * time.Minute, MaxRetainedBytes: 10 << 30}
	require.Equal(t, policy, commands[0].(api.SetHistoryPolicy).Policy)
	require.Equal(t, api.AtTime(time.Unix(1767225600, 0)), commands[1].(api.SeekReader).Start)

	_, err = Parse("SEEK READER r TO TIMESTAMP 1767225600000")
	require.ErrorContains(t, err, "looks like 2026-01-01T00:00:00Z in another unit")
}

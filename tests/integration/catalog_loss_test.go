//go:build unix

package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// awaitControlLine waits for any voter to log a line.
func (tc faultCluster) awaitControlLine(t *testing.T, line string) {
	t.Helper()
	eventually(t, func() error {
		for _, p := range tc.nodes.Processes(harness.Control) {
			if strings.Contains(string(p.Log()), line) {
				return nil
			}
		}
		return fmt.Errorf("no voter has logged %q", line)
	})
}

func (tc faultCluster) eventuallyExecutes(t *testing.T, script string) {
	t.Helper()
	eventually(t, func() error {
		_, err := tc.Execute(t.Context(), script)
		return err
	})
}

func TestAnEmptyControlWaitsForAnOperatorAndDeletesNothing(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "v"))
	tc.awaitReplicated(t, feed)
	voters := tc.nodes.Processes(harness.Control)
	first := tc.nodes.Hosts[0]
	recoverControl := func(flags ...string) string {
		dir := first.Data(harness.Control)
		args := []string{"recover-control", "--node-id", first.Name, "--data-dir", dir, "--confirm"}
		output, _ := exec.Command(serverBinary(t), append(args, flags...)...).CombinedOutput()
		return string(output)
	}
	wipe := func(hosts []*harness.Host) {
		for _, h := range hosts {
			require.NoError(t, os.RemoveAll(h.Data(harness.Control)))
		}
	}

	voters.Kill()
	require.Contains(t, recoverControl("--empty"), "this voter holds a catalog")
	for _, h := range tc.nodes.Hosts {
		require.NoError(t, h.Wipe(harness.Control))
	}
	require.NoError(t, voters.Start())
	tc.awaitControlLine(t, "every control voter is empty, and there was data on")

	// With their whole directories gone, the voters cannot know. Storage can, also after a restart.
	tc.nodes.Processes(harness.Control, harness.Storage).Kill()
	wipe(tc.nodes.Hosts)
	require.NoError(t, tc.nodes.Processes().Start())
	tc.awaitControlLine(t, "control has none, but storage has data on")

	voters.Kill()
	require.Contains(t, recoverControl(), "this voter holds no catalog")
	wipe(tc.nodes.Hosts[1:])
	require.Contains(t, recoverControl("--empty"), "Recovered")
	require.NoError(t, tc.nodes.Start(t.Context()))
	tc.eventuallyExecutes(t, "CREATE DOMAIN IF NOT EXISTS anew; CREATE FEED anew.events")
	tc.awaitReplicated(t, "anew.events")
	for range tc.endpoints {
		metrics, err := tc.NodeMetrics(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 1, metrics.Storage.RecordCount)
	}
}

func TestAnOldVoterThatNobodyKnewOfLeavesOneCatalog(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newFeed(t)
	tc.wcl(t, "SET HISTORY POLICY ON FEED %s EXPIRE AFTER 1h; CREATE DOMAIN common", feed)
	voters := tc.nodes.Processes(harness.Control)
	current, restored, behind := voters[:1], voters[1:2], voters[2:]
	data := tc.nodes.Hosts[1].Data(harness.Control)
	backup := filepath.Join(t.TempDir(), "backup")

	require.NoError(t, errors.Join(behind.Stop(), restored.Stop(), os.CopyFS(backup, os.DirFS(data)), restored.Start()))
	tc.eventuallyExecutes(t, "CREATE DOMAIN IF NOT EXISTS first")
	tc.eventuallyExecutes(t, "DESCRIBE DOMAIN first")
	tc.wcl(t, "DROP HISTORY POLICY ON FEED %s", feed)
	require.NoError(t, current.Freeze())
	restored.Kill()
	require.NoError(t, errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup))))
	require.NoError(t, errors.Join(restored.Start(), behind.Start()))
	tc.eventuallyExecutes(t, "CREATE DOMAIN IF NOT EXISTS second")
	tc.awaitControlLine(t, "the catalog has lost committed changes")

	// oneHistory has every gateway show the same one of the two Domains, and no History Policy.
	oneHistory := func() error {
		var seen []string
		for _, endpoint := range tc.endpoints {
			shown := httpPost(t, endpoint+api.RouteWCL,
				strings.NewReader(`{"script":"SHOW DOMAINS; SHOW HISTORY POLICIES"}`))
			names := gjson.GetBytes(shown.body, "results.0.data.#.name").Raw
			first := strings.Contains(names, "first")
			second := strings.Contains(names, "second")
			if first == second || gjson.GetBytes(shown.body, "results.1.data.#").Int() > 0 {
				return fmt.Errorf("%s shows %s", endpoint, shown.body)
			}
			seen = append(seen, names)
		}
		if len(slices.Compact(seen)) > 1 {
			return fmt.Errorf("the gateways show %v", seen)
		}
		return nil
	}
	eventually(t, oneHistory)

	// The third voter finds the old copy out, and then the other two differ. One of them refills too.
	require.NoError(t, current.Thaw())
	tc.awaitControlLine(t, "it is an old copy")
	tc.awaitControlLine(t, "its catalog has another history than the leader's")
	eventually(t, func() error {
		all, err := tc.Voters(t.Context())
		if len(all) != 3 || slices.ContainsFunc(all, func(v api.Voter) bool { return !v.Votes || !v.Running }) {
			return fmt.Errorf("the voters are %+v: %w", all, err)
		}
		return oneHistory()
	})
}

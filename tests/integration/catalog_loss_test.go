//go:build unix

package integration

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

// awaitControlLine waits for any voter to log a line.
func (r rigged) awaitControlLine(t *testing.T, line string) {
	t.Helper()
	eventually(t, func() error {
		for _, p := range r.nodes.Processes(rig.Control) {
			if strings.Contains(string(p.Log()), line) {
				return nil
			}
		}
		return fmt.Errorf("no voter has logged %q", line)
	})
}

func (r rigged) eventuallyExecutes(t *testing.T, script string) {
	t.Helper()
	eventually(t, func() error {
		_, err := r.Execute(t.Context(), script)
		return err
	})
}

func TestAnEmptyControlWaitsForAnOperatorAndDeletesNothing(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newFeed(t)
	r.put(t, feed, content("k", "v"))
	r.whole(t, feed)
	voters, first := r.nodes.Processes(rig.Control), r.nodes.Hosts[0]
	recoverControl := func(flags ...string) string {
		args := []string{"recover-control", "--node-id", first.Name, "--data-dir", first.Data(rig.Control), "--confirm"}
		output, _ := exec.Command(serverBinary(t), append(args, flags...)...).CombinedOutput()
		return string(output)
	}
	wipe := func(hosts []*rig.Host) {
		for _, h := range hosts {
			require.NoError(t, os.RemoveAll(h.Data(rig.Control)))
		}
	}

	voters.Kill()
	require.Contains(t, recoverControl("--empty"), "this voter holds a catalog")
	for _, h := range r.nodes.Hosts {
		require.NoError(t, h.Wipe(rig.Control))
	}
	require.NoError(t, voters.Start())
	r.awaitControlLine(t, "every control voter is empty, and there was data on")

	// With their whole directories gone, the voters cannot know. Storage can, also after a restart.
	r.nodes.Processes(rig.Control, rig.Storage).Kill()
	wipe(r.nodes.Hosts)
	require.NoError(t, r.nodes.Processes().Start())
	r.awaitControlLine(t, "control has none, but storage has data on")

	voters.Kill()
	require.Contains(t, recoverControl(), "this voter holds no catalog")
	wipe(r.nodes.Hosts[1:])
	require.Contains(t, recoverControl("--empty"), "Recovered")
	require.NoError(t, r.nodes.Start(t.Context()))
	r.eventuallyExecutes(t, "CREATE DOMAIN IF NOT EXISTS anew; CREATE FEED anew.events")
	r.whole(t, "anew.events")
	for range r.endpoints {
		metrics, err := r.NodeMetrics(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 1, metrics.Storage.RecordCount)
	}
}

func TestAnOldVoterThatNobodyKnewOfLeavesOneCatalog(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newFeed(t)
	r.wcl(t, "SET HISTORY POLICY ON FEED %s EXPIRE AFTER 1h; CREATE DOMAIN common", feed)
	voters := r.nodes.Processes(rig.Control)
	whole, restored, behind := voters[:1], voters[1:2], voters[2:]
	data, backup := r.nodes.Hosts[1].Data(rig.Control), filepath.Join(t.TempDir(), "backup")

	require.NoError(t, errors.Join(behind.Stop(), restored.Stop(), os.CopyFS(backup, os.DirFS(data)), restored.Start()))
	r.eventuallyExecutes(t, "CREATE DOMAIN IF NOT EXISTS first")
	r.eventuallyExecutes(t, "DESCRIBE DOMAIN first")
	r.wcl(t, "DROP HISTORY POLICY ON FEED %s", feed)
	require.NoError(t, whole.Freeze())
	restored.Kill()
	require.NoError(t, errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup))))
	require.NoError(t, errors.Join(restored.Start(), behind.Start()))
	r.eventuallyExecutes(t, "CREATE DOMAIN IF NOT EXISTS second")
	r.awaitControlLine(t, "the catalog has lost committed changes")

	// oneHistory has every gateway show the same one of the two Domains, and no History Policy.
	oneHistory := func() error {
		var seen []string
		for _, endpoint := range r.endpoints {
			shown := raw(t, http.MethodPost, endpoint+api.RouteWCL,
				strings.NewReader(`{"script":"SHOW DOMAINS; SHOW HISTORY POLICIES"}`))
			names := gjson.GetBytes(shown.body, "results.0.data.#.name").Raw
			first, second := strings.Contains(names, "first"), strings.Contains(names, "second")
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
	require.NoError(t, whole.Thaw())
	r.awaitControlLine(t, "it is an old copy")
	r.awaitControlLine(t, "its catalog has another history than the leader's")
	eventually(t, func() error {
		all, err := r.Voters(t.Context())
		if len(all) != 3 || slices.ContainsFunc(all, func(v api.Voter) bool { return !v.Votes || !v.Running }) {
			return fmt.Errorf("the voters are %+v: %w", all, err)
		}
		return oneHistory()
	})
}

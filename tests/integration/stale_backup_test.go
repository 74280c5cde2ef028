//go:build unix

package integration

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// backUpStorage kills a host's storage and copies its directory. restore kills it again, and puts the copy back.
func backUpStorage(t *testing.T, h *harness.Host) (restore func()) {
	t.Helper()
	backup := filepath.Join(t.TempDir(), "backup")
	copyTree := func(from, to string) {
		h.Processes(harness.Storage).Kill()
		require.NoError(t, os.RemoveAll(to))
		output, err := exec.Command("cp", "-a", from, to).CombinedOutput() // which keeps sparse files sparse
		require.NoError(t, err, "%s", output)
	}
	copyTree(h.Data(harness.Storage), backup)
	return func() { copyTree(backup, h.Data(harness.Storage)) }
}

// awaitRefill waits until a host's storage has set its data aside, and is ready again.
func awaitRefill(t *testing.T, h *harness.Host) {
	t.Helper()
	eventually(t, func() error {
		setAside := bytes.Contains(h.Process(harness.Storage).Log(), []byte(harness.LogSetAside))
		return errUnless(setAside, "%s has kept its data", h.Name)
	})
	require.NoError(t, h.Processes(harness.Storage).AwaitReady(t.Context()))
}

// awaitFinding waits until the status says something of a node.
func (tc testCluster) awaitFinding(t *testing.T, code api.FindingCode, node string) (found api.Finding) {
	t.Helper()
	eventually(t, func() error {
		status, err := tc.Status(t.Context(), 0)
		at := slices.IndexFunc(status.Findings, func(f api.Finding) bool { return f.Code == code && f.Name == node })
		if at >= 0 {
			found = status.Findings[at]
		}
		return errors.Join(err, errUnless(at >= 0, "no %s on %s among %+v", code, node, status.Findings))
	})
	return found
}

func TestAnOldCopyThatOnlyControlDetectsLosesNoRecord(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "before"))
	tc.awaitReplicated(t, feed)
	holder, restored, behind := tc.nodes.Hosts[0], tc.nodes.Hosts[1], tc.nodes.Hosts[2]
	behind.Processes(harness.Storage).Kill()
	restore := backUpStorage(t, restored)
	require.NoError(t, restored.Processes(harness.Storage).Start())
	require.NoError(t, restored.Process(harness.Storage).Await(t.Context(), "control has this run of the store"))
	tc.put(t, feed, content("k", "since the copy"))

	holder.Processes(harness.Storage).Kill()
	restore()
	require.NoError(t, slices.Concat(restored.Processes(harness.Storage), behind.Processes(harness.Storage)).Start())
	tc.awaitFinding(t, api.FoundOldCopy, restored.Name)
	_, err := tc.withoutRetries(t).Fetch(t.Context(), api.Fetch{Feed: feed})
	require.ErrorIs(t, err, api.TryAgain)
	logged := string(restored.Process(harness.Storage).Log())
	require.NotContains(t, logged, harness.LogSetAside, "its ranges may yet need it")

	require.NoError(t, holder.Processes(harness.Storage).Start())
	awaitRefill(t, restored)
	tc.awaitReplicated(t, feed)
	require.Equal(t, "before since the copy", payloads(tc.readAll(t, feed)))
}

func TestOldCopiesOfAMajorityWaitForAnOperator(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "before"))
	tc.awaitReplicated(t, feed)
	first, second := tc.nodes.Hosts[1], tc.nodes.Hosts[2]
	restoreFirst := backUpStorage(t, first)
	restoreSecond := backUpStorage(t, second)
	require.NoError(t, tc.nodes.Start(t.Context()))
	tc.put(t, feed, content("k", "since"))
	tc.awaitReplicated(t, feed)

	tc.nodes.Processes(harness.Storage)[1:].Kill()
	restoreFirst()
	restoreSecond()
	require.NoError(t, tc.nodes.Processes().Start())
	tc.awaitFinding(t, api.FoundOldCopy, first.Name)
	tc.awaitFinding(t, api.FoundOldCopy, second.Name)

	require.NoError(t, first.Processes(harness.Storage).Stop())
	recoverStorage := func(flags ...string) string {
		args := append([]string{"recover-storage", "--data-dir", first.Data(harness.Storage)}, flags...)
		output, _ := exec.Command(serverBinary(t), args...).CombinedOutput()
		return string(output)
	}
	require.Regexp(t, `(?s)is an old copy.*Nothing was changed`, recoverStorage())
	require.Contains(t, recoverStorage("--confirm"), "Recovered")
	require.Contains(t, recoverStorage("--confirm"), "nothing to accept")
	require.NoError(t, first.Processes(harness.Storage).Start())
	awaitRefill(t, second)
	tc.awaitReplicated(t, feed)
	require.Equal(t, "before since", payloads(tc.readAll(t, feed)))
}

func TestACopyThatDisagreesIsReportedAndRefilled(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "before"))
	tc.awaitReplicated(t, feed)
	holder, restored, behind := tc.nodes.Hosts[0], tc.nodes.Hosts[1], tc.nodes.Hosts[2]
	tc.nodes.Processes(harness.Control).Kill()
	behind.Processes(harness.Storage).Kill()
	restore := backUpStorage(t, restored)
	require.NoError(t, restored.Processes(harness.Storage).Start())
	// The second makes the holder store that the first is committed.
	tc.put(t, feed, content("k", "lost"))
	tc.put(t, feed, content("k", "lost too"))

	holder.Processes(harness.Storage).Kill()
	restore()
	require.NoError(t, tc.nodes.Processes(harness.Control).Start())
	require.NoError(t, slices.Concat(restored.Processes(harness.Storage), behind.Processes(harness.Storage)).Start())
	require.NoError(t, restored.Processes(harness.Storage).AwaitReady(t.Context()))
	tc.put(t, feed, content("k", "after"))

	require.NoError(t, holder.Processes(harness.Storage).Start())
	require.Contains(t, tc.awaitFinding(t, api.FoundFork, holder.Name).Why, feed)
	awaitRefill(t, holder)
	tc.awaitReplicated(t, feed)
	behind.Processes(harness.Storage).Kill()
	require.Equal(t, "before after", payloads(tc.readAll(t, feed)))
}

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
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

// backUpStorage kills a host's storage and copies its directory. restore kills it again, and puts the copy back.
func backUpStorage(t *testing.T, h *rig.Host) (restore func()) {
	t.Helper()
	backup := filepath.Join(t.TempDir(), "backup")
	copyTree := func(from, to string) {
		h.Processes(rig.Storage).Kill()
		require.NoError(t, os.RemoveAll(to))
		output, err := exec.Command("cp", "-a", from, to).CombinedOutput() // which keeps sparse files sparse
		require.NoError(t, err, "%s", output)
	}
	copyTree(h.Data(rig.Storage), backup)
	return func() { copyTree(backup, h.Data(rig.Storage)) }
}

// awaitRefill waits until a host's storage has set its data aside, and is ready again.
func awaitRefill(t *testing.T, h *rig.Host) {
	t.Helper()
	eventually(t, func() error {
		return wanting(bytes.Contains(h.Process(rig.Storage).Log(), []byte(rig.SetAside)), "%s has kept its data", h.Name)
	})
	require.NoError(t, h.Processes(rig.Storage).AwaitReady(t.Context()))
}

// awaitFinding waits until the status says something of a node.
func (b bed) awaitFinding(t *testing.T, code api.FindingCode, node string) (found api.Finding) {
	t.Helper()
	eventually(t, func() error {
		status, err := b.Status(t.Context(), 0)
		at := slices.IndexFunc(status.Findings, func(f api.Finding) bool { return f.Code == code && f.Name == node })
		if at >= 0 {
			found = status.Findings[at]
		}
		return errors.Join(err, wanting(at >= 0, "no %s on %s among %+v", code, node, status.Findings))
	})
	return found
}

func TestAnOldCopyThatOnlyControlCanTellVotesNothingAway(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newFeed(t)
	r.put(t, feed, content("k", "before"))
	r.whole(t, feed)
	holder, restored, behind := r.nodes.Hosts[0], r.nodes.Hosts[1], r.nodes.Hosts[2]
	behind.Processes(rig.Storage).Kill()
	restore := backUpStorage(t, restored)
	require.NoError(t, restored.Processes(rig.Storage).Start())
	require.NoError(t, restored.Process(rig.Storage).Await(t.Context(), "control has this run of the store"))
	r.put(t, feed, content("k", "since the copy"))

	holder.Processes(rig.Storage).Kill()
	restore()
	require.NoError(t, slices.Concat(restored.Processes(rig.Storage), behind.Processes(rig.Storage)).Start())
	r.awaitFinding(t, api.FoundOldCopy, restored.Name)
	_, err := r.once(t).Fetch(t.Context(), api.Fetch{Feed: feed})
	require.ErrorIs(t, err, api.TryAgain)
	require.NotContains(t, string(restored.Process(rig.Storage).Log()), rig.SetAside, "its ranges may yet need it")

	require.NoError(t, holder.Processes(rig.Storage).Start())
	awaitRefill(t, restored)
	r.whole(t, feed)
	require.Equal(t, "before since the copy", payloads(r.all(t, feed)))
}

func TestOldCopiesOfAMajorityWaitForAnOperator(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newFeed(t)
	r.put(t, feed, content("k", "before"))
	r.whole(t, feed)
	first, second := r.nodes.Hosts[1], r.nodes.Hosts[2]
	restoreFirst, restoreSecond := backUpStorage(t, first), backUpStorage(t, second)
	require.NoError(t, r.nodes.Start(t.Context()))
	r.put(t, feed, content("k", "since"))
	r.whole(t, feed)

	r.nodes.Processes(rig.Storage)[1:].Kill()
	restoreFirst()
	restoreSecond()
	require.NoError(t, r.nodes.Processes().Start())
	r.awaitFinding(t, api.FoundOldCopy, first.Name)
	r.awaitFinding(t, api.FoundOldCopy, second.Name)

	require.NoError(t, first.Processes(rig.Storage).Stop())
	recoverStorage := func(flags ...string) string {
		args := append([]string{"recover-storage", "--data-dir", first.Data(rig.Storage)}, flags...)
		output, _ := exec.Command(serverBinary(t), args...).CombinedOutput()
		return string(output)
	}
	require.Regexp(t, `(?s)is an old copy.*Nothing was changed`, recoverStorage())
	require.Contains(t, recoverStorage("--confirm"), "Recovered")
	require.Contains(t, recoverStorage("--confirm"), "nothing to accept")
	require.NoError(t, first.Processes(rig.Storage).Start())
	awaitRefill(t, second)
	r.whole(t, feed)
	require.Equal(t, "before since", payloads(r.all(t, feed)))
}

func TestACopyThatDisagreesIsReportedAndRefilled(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newFeed(t)
	r.put(t, feed, content("k", "before"))
	r.whole(t, feed)
	holder, restored, behind := r.nodes.Hosts[0], r.nodes.Hosts[1], r.nodes.Hosts[2]
	r.nodes.Processes(rig.Control).Kill()
	behind.Processes(rig.Storage).Kill()
	restore := backUpStorage(t, restored)
	require.NoError(t, restored.Processes(rig.Storage).Start())
	// The second makes the holder store that the first is committed.
	r.put(t, feed, content("k", "lost"))
	r.put(t, feed, content("k", "lost too"))

	holder.Processes(rig.Storage).Kill()
	restore()
	require.NoError(t, slices.Concat(r.nodes.Processes(rig.Control), restored.Processes(rig.Storage), behind.Processes(rig.Storage)).Start())
	require.NoError(t, restored.Processes(rig.Storage).AwaitReady(t.Context()))
	r.put(t, feed, content("k", "after"))

	require.NoError(t, holder.Processes(rig.Storage).Start())
	require.Contains(t, r.awaitFinding(t, api.FoundFork, holder.Name).Why, feed)
	awaitRefill(t, holder)
	r.whole(t, feed)
	behind.Processes(rig.Storage).Kill()
	require.Equal(t, "before after", payloads(r.all(t, feed)))
}

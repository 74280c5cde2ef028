//go:build unix

package integration

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

func TestAWipedHolderSaysUnknownAndNeverAbsent(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newFeed(t)
	tc.awaitReplicated(t, feed)
	lacking, wiped, holder := tc.nodes.Hosts[0], tc.nodes.Hosts[1], tc.nodes.Hosts[2]
	lacking.Processes(harness.Storage).Kill()
	tc.put(t, feed, content("k", "on two of three"))

	wiped.Processes(harness.Storage).Kill()
	require.NoError(t, wiped.Wipe(harness.Storage))
	require.NoError(t, holder.Processes(harness.Storage).Freeze())
	require.NoError(t, tc.nodes.Processes().Start())
	_, err := tc.withoutRetries(t).Fetch(t.Context(), api.Fetch{Feed: feed})
	require.ErrorIs(t, err, api.TryAgain)

	require.NoError(t, holder.Processes(harness.Storage).Thaw())
	tc.awaitReplicated(t, feed)
	require.Equal(t, "on two of three", payloads(tc.readAll(t, feed)))
}

func TestALostMajorityIsReportedUntilAnOperatorRecovers(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "before"))
	tc.awaitReplicated(t, feed)
	split := tc.newFeed(t)
	tc.put(t, split, content("k", "in an ended range"))
	tc.wcl(t, "SPLIT FEED %[1]s; SET HISTORY POLICY ON FEED %[1]s EXPIRE AFTER 1h", split)
	tc.put(t, split, content("k", "and its successor"))
	eventually(t, func() error {
		placement := tc.placement(t, split)
		for _, rng := range slices.Concat(placement.RangeAssignments, placement.EndedRanges) {
			if slices.ContainsFunc(rng.Copies, func(c api.Copy) bool { return !c.Voter || c.Records != rng.Records }) {
				return fmt.Errorf("the copies are %+v", rng.Copies)
			}
		}
		return nil
	})
	tc.nodes.Processes(harness.Control, harness.Storage).Kill()
	survivor := tc.nodes.Hosts[0]
	for _, h := range tc.nodes.Hosts[1:] {
		require.NoError(t, errors.Join(h.Wipe(harness.Control), h.Wipe(harness.Storage)))
	}

	recoverControl := func(flags ...string) string {
		dir := survivor.Data(harness.Control)
		args := []string{"recover-control", "--node-id", survivor.Name, "--data-dir", dir}
		output, err := exec.Command(serverBinary(t), append(args, flags...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	policy := "SET HISTORY POLICY ON FEED " + split + " EXPIRE AFTER 3600000ms;"
	require.Regexp(t, `(?s)2 Domains and 2 Feeds.*is lost.*`+policy+`.*Nothing was changed`, recoverControl())
	require.Contains(t, recoverControl("--confirm"), "Recovered")
	require.NoError(t, tc.nodes.Processes().Start())
	require.NoError(t, tc.nodes.Processes(harness.Control).AwaitReady(t.Context()))

	eventuallyFails(t, api.Damaged, func() error {
		page, err := tc.withoutRetries(t).Fetch(t.Context(), api.Fetch{Feed: feed})
		require.Error(t, err, "a lost range was served, with %d records", len(page.Records))
		return err
	})
	recovery, err := tc.RecoverFeed(t.Context(), feed, false)
	require.NoError(t, err)
	require.False(t, recovery.Recovered)
	require.Len(t, recovery.Ranges, 1)
	require.Equal(t, survivor.Name, recovery.Ranges[0].Survivor)
	recovery, err = tc.RecoverFeed(t.Context(), feed, true)
	require.NoError(t, err)
	require.True(t, recovery.Recovered)

	// The split Feed's three ranges and the Riverbed's own are still lost.
	eventually(t, func() error {
		recovery, err := tc.RecoverRiverbed(t.Context(), false)
		allFound := len(recovery.Ranges) == 3+catalog.SystemRanges
		return errors.Join(err, errUnless(allFound, "the lost ranges are %+v", recovery))
	})
	require.Contains(t, tc.wcl(t, "RECOVER RIVERBED CONFIRM").Results[0].Message, "recovered the Riverbed")
	require.Equal(t, "in an ended range and its successor", payloads(tc.readAll(t, split)))
	require.Empty(t, must(tc.HistoryPolicies(t.Context()))(t))
	tc.wcl(t, "%s", policy)
	require.Contains(t, tc.wcl(t, "RECOVER RIVERBED").Results[0].Message, "needs no recovery")

	tc.put(t, feed, content("k", "after"))
	tc.awaitReplicated(t, feed)
	survivor.Processes().Kill()
	require.Equal(t, "before after", payloads(tc.readAll(t, feed)))
	tc.newFeed(t)
}

func TestAScrubRepairsCorruptionInPlace(t *testing.T) {
	t.Parallel()
	tc := startAllFaultsCluster(t)
	feed := tc.newFeed(t)
	large := strings.Repeat("x", 100_000)
	tc.put(t, feed, content("k", large))
	tc.awaitReplicated(t, feed)

	// One node after another, so that in the end only repaired copies are left.
	for _, h := range tc.nodes.Hosts {
		segment := filepath.Join(h.Data(harness.Storage), "data/segments/000000000001")
		require.NoError(t, harness.FlipBit(segment, rand.New(rand.NewPCG(1, 1))))
		require.NoError(t, h.Process(harness.Storage).Await(t.Context(), "replaced damaged log entries"))
		logged := string(h.Process(harness.Storage).Log())
		require.NotContains(t, logged, harness.LogSetAside, "one bad entry must cost no vote")
	}
	require.True(t, large == payloads(tc.readAll(t, feed)))
}

func TestDamageToAnyFileOfOneNodeIsRepaired(t *testing.T) {
	t.Parallel()
	tc := startAllFaultsCluster(t)
	feed := tc.newWriter(t)
	l := tc.startLoad(t, feed)
	victim := tc.nodes.Host(tc.awaitReplicated(t, feed).Owner)
	for _, pattern := range []string{
		"identity",
		"commit-note",
		"badger/MANIFEST",
		"badger/KEYREGISTRY",
		"badger/*.mem",
		"badger/*.sst",
		"badger/*.vlog",
		"segments/*",
		"snapshots/*/state.bin",
	} {
		l.awaitProgress()
		group := victim.Processes(harness.Control, harness.Storage)
		if strings.HasSuffix(pattern, ".sst") {
			require.NoError(t, group.Stop()) // which writes tables
		}
		group.Kill()
		for _, service := range []harness.Service{harness.Control, harness.Storage} {
			paths, _ := filepath.Glob(filepath.Join(victim.Data(service), "data", pattern))
			for _, path := range paths {
				require.NoError(t, os.Truncate(path, 7))
			}
		}
		require.NoError(t, tc.nodes.Start(t.Context()), pattern)
		require.NoError(t, victim.Process(harness.Storage).Await(t.Context(), harness.LogScrubbed), pattern)
	}
	tc.nodes.Hosts[0].Processes(harness.Storage).Kill()
	l.awaitProgress()
	require.NoError(t, tc.nodes.Start(t.Context()))
	l.check()
}

func TestFullDisksRefuseAppendsAndNothingElse(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	flags := map[harness.Service][]string{harness.Storage: {"--min-free-bytes", fmt.Sprint(64 << 20)}}
	tc := startFaultCluster(t, harness.Config{SmallDisks: true, Flags: flags})
	kept := tc.newFeed(t)
	bulky := tc.newFeed(t)
	tc.put(t, kept, content("k", "before"))
	for range 4 {
		tc.put(t, bulky, api.Content{Key: []byte("k"), Payload: bytes.Repeat([]byte("x"), 4<<20)})
	}
	tc.awaitReplicated(t, bulky)
	for _, h := range tc.nodes.Hosts {
		require.NoError(t, h.FillDisk(56<<20))
		require.NoError(t, h.Process(harness.Storage).Await(t.Context(), "taking_appends=false"))
	}
	refused := func() {
		answer := httpPost(t, tc.endpoints[0]+api.RouteFeedAppend, jsonOf(t, api.FeedAppend{
			RequestID: uuid.New(), WriterSessionID: uuid.New(), Feed: kept, Content: content("k", "refused"),
		}))
		require.Equal(t, http.StatusServiceUnavailable, answer.status)
		require.Contains(t, string(answer.body), api.DiskFull)
	}
	refused()
	tc.nodes.Processes(harness.Storage).Kill()
	require.NoError(t, tc.nodes.Start(t.Context()))
	require.Equal(t, "before", payloads(tc.readAll(t, kept)))
	refused()

	tc.wcl(t, "DROP FEED %s", bulky)
	tc.put(t, kept, content("k", "after"))
	require.Equal(t, "before after", payloads(tc.readAll(t, kept)))
}

func TestAnOwnerWhoseDiskIsFullHandsOver(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	tc := startFaultCluster(t, harness.Config{SmallDisks: true})
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "before"))
	full := tc.nodes.Host(tc.awaitReplicated(t, feed).Owner)
	require.NoError(t, full.FillDisk(64<<20)) // too little even to follow
	require.NoError(t, full.Process(harness.Storage).Await(t.Context(), "taking_appends=false"))
	tc.put(t, feed, content("k", "meanwhile"))
	require.NotEqual(t, full.Name, tc.placement(t, feed).Owner)

	require.NoError(t, full.FreeDisk())
	tc.awaitReplicated(t, feed)
	require.Equal(t, "before meanwhile", payloads(tc.readAll(t, feed)))
}

// injectSyscallFault has strace change what one of a process's system calls does.
func injectSyscallFault(t *testing.T, p *harness.Process, call, effect string) {
	t.Helper()
	if _, err := exec.LookPath("strace"); err != nil || !harness.CanIsolate() {
		t.Skip("needs root and strace, to tamper with system calls")
	}
	tracer := exec.CommandContext(t.Context(), "strace", "-f", "-o", os.DevNull,
		"-e", "trace="+call, "-e", "inject="+call+":"+effect, "-p", strconv.Itoa(p.PID()))
	attached, err := tracer.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, tracer.Start())
	t.Cleanup(func() { _ = tracer.Wait() })
	_, err = attached.Read(make([]byte, 256))
	require.NoError(t, err)
}

// The node still answers on the network, so only its unanswered pings can cause a failover.
func TestAnOwnerWhoseDiskIsStuckIsReplaced(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newFeed(t)
	stuck := tc.nodes.Host(tc.awaitReplicated(t, feed).Owner)
	injectSyscallFault(t, stuck.Process(harness.Storage), "fdatasync", "delay_enter=600s")
	tc.put(t, feed, content("k", "v"))
	require.Equal(t, "v", payloads(tc.readAll(t, feed)))
}

func TestAFailedSyncStopsTheNodeAndAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	// A small entry is synced in the journal, and a large one in its segment first.
	for call, size := range map[string]int{"fdatasync": 1, "fsync": 100_000} {
		feed := tc.newFeed(t)
		tc.awaitReplicated(t, feed)
		failing := tc.nodes.Processes(harness.Storage)[:2]
		for _, p := range failing {
			injectSyscallFault(t, p, call, "error=EIO")
		}
		record := api.FeedAppend{Feed: feed, Content: content("k", strings.Repeat("x", size))}
		_, err := tc.withoutRetries(t).AppendToFeed(t.Context(), record)
		require.Error(t, err)
		eventually(t, func() error {
			if !slices.ContainsFunc(failing, func(p *harness.Process) bool {
				return !p.Running() && bytes.Contains(p.Log(), []byte("input/output error"))
			}) {
				return errors.New("no node has stopped, and said why")
			}
			return nil
		})
		failing.Kill()
		require.NoError(t, tc.nodes.Start(t.Context()))
	}
}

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
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

// once is a client that does not retry.
func (b bed) once(t *testing.T) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{Endpoints: b.endpoints, APIKey: api.DevelopmentKey, RetryFor: -1})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// eventuallyFails waits for a call to fail with a code.
func eventuallyFails(t *testing.T, code api.Code, call func() error) {
	t.Helper()
	eventually(t, func() error {
		if err := call(); !errors.Is(err, code) {
			return fmt.Errorf("want %w, but got: %w", code, err)
		}
		return nil
	})
}

func TestAWipedHolderSaysUnknownAndNeverAbsent(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newFeed(t)
	r.whole(t, feed)
	lacking, wiped, holder := r.nodes.Hosts[0], r.nodes.Hosts[1], r.nodes.Hosts[2]
	lacking.Processes(rig.Storage).Kill()
	r.put(t, feed, content("k", "on two of three"))

	wiped.Processes(rig.Storage).Kill()
	require.NoError(t, wiped.Wipe(rig.Storage))
	require.NoError(t, holder.Processes(rig.Storage).Freeze())
	require.NoError(t, r.nodes.Processes().Start())
	_, err := r.once(t).Fetch(t.Context(), api.Fetch{Feed: feed})
	require.ErrorIs(t, err, api.TryAgain)

	require.NoError(t, holder.Processes(rig.Storage).Thaw())
	r.whole(t, feed)
	require.Equal(t, "on two of three", payloads(r.all(t, feed)))
}

func TestALostMajorityIsReportedUntilAnOperatorRecovers(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newFeed(t)
	r.put(t, feed, content("k", "before"))
	r.whole(t, feed)
	split := r.newFeed(t)
	r.put(t, split, content("k", "in an ended range"))
	r.wcl(t, "SPLIT FEED %[1]s; SET HISTORY POLICY ON FEED %[1]s EXPIRE AFTER 1h", split)
	r.put(t, split, content("k", "and its successor"))
	eventually(t, func() error {
		placement := r.placement(t, split)
		for _, rng := range slices.Concat(placement.RangeAssignments, placement.EndedRanges) {
			if slices.ContainsFunc(rng.Copies, func(c api.Copy) bool { return !c.Voter || c.Records != rng.Records }) {
				return fmt.Errorf("the copies are %+v", rng.Copies)
			}
		}
		return nil
	})
	r.nodes.Processes(rig.Control, rig.Storage).Kill()
	survivor := r.nodes.Hosts[0]
	for _, h := range r.nodes.Hosts[1:] {
		require.NoError(t, errors.Join(h.Wipe(rig.Control), h.Wipe(rig.Storage)))
	}

	recoverControl := func(flags ...string) string {
		output, err := exec.Command(serverBinary(t), append([]string{"recover-control", "--node-id", survivor.Name, "--data-dir", survivor.Data(rig.Control)}, flags...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	policy := "SET HISTORY POLICY ON FEED " + split + " EXPIRE AFTER 3600000ms;"
	require.Regexp(t, `(?s)2 Domains and 2 Feeds.*is lost.*`+policy+`.*Nothing was changed`, recoverControl())
	require.Contains(t, recoverControl("--confirm"), "Recovered")
	require.NoError(t, r.nodes.Processes().Start())
	require.NoError(t, r.nodes.Processes(rig.Control).AwaitReady(t.Context()))

	eventuallyFails(t, api.Damaged, func() error {
		page, err := r.once(t).Fetch(t.Context(), api.Fetch{Feed: feed})
		require.Error(t, err, "a lost range was served, with %d records", len(page.Records))
		return err
	})
	recovery, err := r.RecoverFeed(t.Context(), feed, false)
	require.NoError(t, err)
	require.False(t, recovery.Recovered)
	require.Len(t, recovery.Ranges, 1)
	require.Equal(t, survivor.Name, recovery.Ranges[0].Survivor)
	recovery, err = r.RecoverFeed(t.Context(), feed, true)
	require.NoError(t, err)
	require.True(t, recovery.Recovered)

	// The split Feed's three ranges and the Riverbed's own are still lost.
	eventually(t, func() error {
		recovery, err := r.RecoverRiverbed(t.Context(), false)
		return errors.Join(err, wanting(len(recovery.Ranges) == 3+catalog.SystemRanges, "the lost ranges are %+v", recovery))
	})
	require.Contains(t, r.wcl(t, "RECOVER RIVERBED CONFIRM").Results[0].Message, "recovered the Riverbed")
	require.Equal(t, "in an ended range and its successor", payloads(r.all(t, split)))
	require.Empty(t, yields(r.HistoryPolicies(t.Context()))(t))
	r.wcl(t, "%s", policy)
	require.Contains(t, r.wcl(t, "RECOVER RIVERBED").Results[0].Message, "needs no recovery")

	r.put(t, feed, content("k", "after"))
	r.whole(t, feed)
	survivor.Processes().Kill()
	require.Equal(t, "before after", payloads(r.all(t, feed)))
	r.newFeed(t)
}

func TestAScrubMendsRotInPlace(t *testing.T) {
	t.Parallel()
	r := faultyBed(t)
	feed, large := r.newFeed(t), strings.Repeat("x", 100_000)
	r.put(t, feed, content("k", large))
	r.whole(t, feed)

	// One node after another, so that in the end only mended copies are left.
	for _, h := range r.nodes.Hosts {
		require.NoError(t, rig.FlipBit(filepath.Join(h.Data(rig.Storage), "data/segments/000000000001"), rand.New(rand.NewPCG(1, 1))))
		require.NoError(t, h.Process(rig.Storage).Await(t.Context(), "replaced damaged log entries"))
		require.NotContains(t, string(h.Process(rig.Storage).Log()), rig.SetAside, "one bad entry must cost no vote")
	}
	require.True(t, large == payloads(r.all(t, feed)))
}

func TestDamageToAnyFileOfOneNodeIsRepaired(t *testing.T) {
	t.Parallel()
	r := faultyBed(t)
	feed := r.newWriter(t)
	l := r.startLoad(t, feed)
	victim := r.nodes.Host(r.whole(t, feed).Owner)
	for _, pattern := range []string{"identity", "commit-note", "badger/MANIFEST", "badger/KEYREGISTRY", "badger/*.mem", "badger/*.sst", "badger/*.vlog", "segments/*", "snapshots/*/state.bin"} {
		l.awaitProgress()
		group := victim.Processes(rig.Control, rig.Storage)
		if strings.HasSuffix(pattern, ".sst") {
			require.NoError(t, group.Stop()) // which writes tables
		}
		group.Kill()
		for _, service := range []rig.Service{rig.Control, rig.Storage} {
			paths, _ := filepath.Glob(filepath.Join(victim.Data(service), "data", pattern))
			for _, path := range paths {
				require.NoError(t, os.Truncate(path, 7))
			}
		}
		require.NoError(t, r.nodes.Start(t.Context()), pattern)
		require.NoError(t, victim.Process(rig.Storage).Await(t.Context(), rig.Scrubbed), pattern)
	}
	r.nodes.Hosts[0].Processes(rig.Storage).Kill()
	l.awaitProgress()
	require.NoError(t, r.nodes.Start(t.Context()))
	l.check()
}

func TestFullDisksRefuseAppendsAndNothingElse(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	r := riggedBed(t, rig.Config{SmallDisks: true, Flags: map[rig.Service][]string{rig.Storage: {"--min-free-bytes", fmt.Sprint(64 << 20)}}})
	kept, bulky := r.newFeed(t), r.newFeed(t)
	r.put(t, kept, content("k", "before"))
	for range 4 {
		r.put(t, bulky, api.Content{Key: []byte("k"), Payload: bytes.Repeat([]byte("x"), 4<<20)})
	}
	r.whole(t, bulky)
	for _, h := range r.nodes.Hosts {
		require.NoError(t, h.FillDisk(56<<20))
		require.NoError(t, h.Process(rig.Storage).Await(t.Context(), "taking_appends=false"))
	}
	refused := func() {
		answer := raw(t, http.MethodPost, r.endpoints[0]+api.RouteFeedAppend, jsonOf(t, api.FeedAppend{
			RequestID: uuid.New(), WriterSessionID: uuid.New(), Feed: kept, Content: content("k", "refused"),
		}))
		require.Equal(t, http.StatusServiceUnavailable, answer.status)
		require.Contains(t, string(answer.body), api.DiskFull)
	}
	refused()
	r.nodes.Processes(rig.Storage).Kill()
	require.NoError(t, r.nodes.Start(t.Context()))
	require.Equal(t, "before", payloads(r.all(t, kept)))
	refused()

	r.wcl(t, "DROP FEED %s", bulky)
	r.put(t, kept, content("k", "after"))
	require.Equal(t, "before after", payloads(r.all(t, kept)))
}

func TestAnOwnerWhoseDiskIsFullHandsOver(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	r := riggedBed(t, rig.Config{SmallDisks: true})
	feed := r.newFeed(t)
	r.put(t, feed, content("k", "before"))
	full := r.nodes.Host(r.whole(t, feed).Owner)
	require.NoError(t, full.FillDisk(64<<20)) // too little even to follow
	require.NoError(t, full.Process(rig.Storage).Await(t.Context(), "taking_appends=false"))
	r.put(t, feed, content("k", "meanwhile"))
	require.NotEqual(t, full.Name, r.placement(t, feed).Owner)

	require.NoError(t, full.FreeDisk())
	r.whole(t, feed)
	require.Equal(t, "before meanwhile", payloads(r.all(t, feed)))
}

// tamper has strace change what one of a process's system calls does.
func tamper(t *testing.T, p *rig.Process, call, effect string) {
	t.Helper()
	if _, err := exec.LookPath("strace"); err != nil || !rig.CanIsolate() {
		t.Skip("needs root and strace, to tamper with system calls")
	}
	tracer := exec.CommandContext(t.Context(), "strace", "-f", "-o", os.DevNull, "-e", "trace="+call, "-e", "inject="+call+":"+effect, "-p", strconv.Itoa(p.PID()))
	attached, err := tracer.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, tracer.Start())
	t.Cleanup(func() { _ = tracer.Wait() })
	_, err = attached.Read(make([]byte, 256))
	require.NoError(t, err)
}

// The node still answers on the network, so only its withheld pongs can depose it.
func TestAnOwnerWhoseDiskIsStuckIsReplaced(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newFeed(t)
	stuck := r.nodes.Host(r.whole(t, feed).Owner)
	tamper(t, stuck.Process(rig.Storage), "fdatasync", "delay_enter=600s")
	r.put(t, feed, content("k", "v"))
	require.Equal(t, "v", payloads(r.all(t, feed)))
}

func TestAFailedSyncStopsTheNodeAndAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	// A small entry is synced in the journal, and a large one in its segment first.
	for call, size := range map[string]int{"fdatasync": 1, "fsync": 100_000} {
		feed := r.newFeed(t)
		r.whole(t, feed)
		failing := r.nodes.Processes(rig.Storage)[:2]
		for _, p := range failing {
			tamper(t, p, call, "error=EIO")
		}
		_, err := r.once(t).AppendToFeed(t.Context(), api.FeedAppend{Feed: feed, Content: content("k", strings.Repeat("x", size))})
		require.Error(t, err)
		eventually(t, func() error {
			if !slices.ContainsFunc(failing, func(p *rig.Process) bool {
				return !p.Running() && bytes.Contains(p.Log(), []byte("input/output error"))
			}) {
				return errors.New("no node has stopped, and said why")
			}
			return nil
		})
		failing.Kill()
		require.NoError(t, r.nodes.Start(t.Context()))
	}
}

package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mutant takes one safeguard out of the real code, to show that the simulation
// would notice. In with, BROKEN is true while that mutant is being played.
type mutant struct{ name, file, replace, with string }

var mutants = []mutant{
	{"acknowledge before the sync", "replica/persist.go",
		"r.save(entries, r.checkpointDue(), m.GetResponses())",
		"r.save(entries, r.checkpointDue(), m.GetResponses()); for _, early := range m.GetResponses() { if BROKEN && early.GetType() == raftpb.MsgAppResp { r.deliver(early) } }"},
	{"ignore request ids", "dedup/request.go",
		"// A retry is looked for first", "known = known && !BROKEN //"},
	{"ignore a producer's marks", "dedup/producer.go",
		"taken := a.Offset(i) <=", "taken := !BROKEN && a.Offset(i) <="},
	{"take a batch ahead of the one that it follows", "dedup/producer.go",
		"if previous.Offset >", "if !BROKEN && previous.Offset >"},
	{"resume after records that may be missing", "dedup/producer.go",
		"if a.Whole &&", "if BROKEN || a.Whole &&"},
	{"let a producer's predecessor go on", "dedup/producer.go",
		"case p.epoch != a.Epoch:", "case !BROKEN && p.epoch != a.Epoch:"},
	{"keep an owner that asks for votes", "replica/election.go",
		"ID(m.GetFrom()) == r.lead {", "!BROKEN && ID(m.GetFrom()) == r.lead {"},
	{"sleep through a vote request", "replica/election.go",
		"\tr.startHeartbeats()\n", "\tif !BROKEN { r.startHeartbeats() }\n"},
	{"wait for an owner that was removed", "replica/election.go",
		"id == r.lead {", "!BROKEN && id == r.lead {"},
	{"report the end without a quorum", "replica/waiting.go",
		"o.nextRound = append(o.nextRound, then)", "if BROKEN { then(nil); return }; o.nextRound = append(o.nextRound, then)"},
	{"close time without a ceiling", "closedtime/stamper.go",
		"if t <= s.logged {", "if BROKEN || t <= s.logged {"},
	{"stamp below a parent's ceiling", "replica/split.go",
		"state.Ceiling = max(state.Ceiling, from.Ceiling)", "if !BROKEN { state.Ceiling = max(state.Ceiling, from.Ceiling) }"},
	{"start a successor without its parent's fences and marks", "replica/split.go",
		"if i == 0 {", "if i == 0 && BROKEN { continue } else if i == 0 {"},
	{"merge without the neighbour's marks", "dedup/inherit.go",
		"\tp.marks.add(", "\tif BROKEN { return }; p.marks.add("},
	{"move a successor without its inherited request ids", "replica/snapshot.go",
		"if r.Range.Parents != nil {", "if !BROKEN && r.Range.Parents != nil {"},
	{"take a snapshot before its entries", "replica/catchup.go",
		"!r.copying.fillNextFetch(f) {", "(BROKEN || !r.copying.fillNextFetch(f)) {"},
	{"leave the seal out of a snapshot", "replica/state.go",
		"Bool(s.Head.Sealed)", "Bool(!BROKEN && s.Head.Sealed)"},
	{"commit without syncing the journal", "../../../internal/disk/kv/journal.go",
		"return j.file.SyncData()", "if BROKEN { return nil }; return j.file.SyncData()"},
	{"commit without syncing a segment", "../../../internal/disk/segment/segment.go",
		"if !s.unsynced {", "if BROKEN && s.unsynced { return s.gathered.Flush() }; if !s.unsynced {"},
	{"begin a segment without syncing its name", "../../../internal/disk/segment/segment.go",
		"return s.volume.SyncDir(segmentsDir)", "if BROKEN { return nil }; return s.volume.SyncDir(segmentsDir)"},
	{"believe a rotten segment", "../../../internal/disk/segment/segment.go",
		"if order.Checksum(value) != x.Checksum {", "if !BROKEN && order.Checksum(value) != x.Checksum {"},
	{"decline a merge without logging it", "replica/merge.go",
		"if o.reshape(change) == nil {",
		"if BROKEN && r.set.ticks%2 == 0 { r.set.sendOffer(Message{Peer: m.Peer, Range: successor.Parents[0], Offer: &Offer{Successor: successor, Answer: Declined}}) } else if o.reshape(change) == nil {"},
}

// forkMutants can be noticed only by the seeds that play a fork.
var forkMutants = []mutant{
	{"let an old copy vote", "replica/rollback.go",
		"case s.IsOldCopy() || st.lineage", "case BROKEN || s.IsOldCopy() || st.lineage"},
	{"give up an old copy that its range needs", "replica/divergence.go",
		"return !r.removable &&", "return !BROKEN && !r.removable &&"},
	{"count a follower from the other side of a fork", "replica/fork.go",
		"if later || r.log.holds(p) {", "if BROKEN || later || r.log.holds(p) {"},
	{"give every term the same tag", "replica/fork.go",
		"if r.role != raft.StateLeader ||", "if BROKEN || r.role != raft.StateLeader ||"},
	{"serve a read from the other side of a fork", "logstore/scan.go",
		"if last != r.scan.Last {", "if !BROKEN && last != r.scan.Last {"},
}

// buildMutants compiles this package's tests once, with every mutant in them. A
// variable picks the one that is broken.
func buildMutants(t *testing.T) (binary string) {
	dir, sources := t.TempDir(), map[string]string{}
	for _, m := range slices.Concat(mutants, forkMutants) {
		path, err := filepath.Abs(filepath.Join("..", m.file))
		require.NoError(t, err)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			sources[path] = string(source)
		}
		require.Equal(t, 1, strings.Count(sources[path], m.replace), "the code that %q changes has moved", m.name)
		sources[path] = strings.Replace(sources[path], m.replace, strings.ReplaceAll(m.with, "BROKEN", fmt.Sprintf("(mutant == %q)", m.name)), 1)
		sources[filepath.Join(filepath.Dir(path), "mutant.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar mutant = os.Getenv(\"MUTANT\")", filepath.Base(filepath.Dir(path)))
	}
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for path, source := range sources {
		overlay.Replace[path] = filepath.Join(dir, fmt.Sprint(len(overlay.Replace), ".go"))
		require.NoError(t, os.WriteFile(overlay.Replace[path], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(overlay)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), encoded, 0o600))
	binary = filepath.Join(dir, "mutants.exe")
	output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", filepath.Join(dir, "overlay.json"), "-o", binary).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func TestTheSimulationCatchesEachMutant(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the simulation again")
	}
	binary := buildMutants(t)
	play := func(m mutant, seeds string) (string, error) {
		cmd := exec.Command(binary, "-test.run", "^TestSimulation$", "-seeds", seeds)
		if slices.Contains(forkMutants, m) {
			cmd.Args = append(cmd.Args, "-forks")
		}
		cmd.Env = append(os.Environ(), "MUTANT="+m.name)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	output, err := play(mutant{}, "10")
	require.NoError(t, err, output)
	for _, m := range slices.Concat(mutants, forkMutants) {
		t.Run(m.name, func(t *testing.T) {
			output, err := play(m, "5000")
			require.Error(t, err, "no seed noticed")
			require.Contains(t, output, "replay it with")
			t.Logf("%.160s", strings.Split(output, "\n")[1])
		})
	}
}

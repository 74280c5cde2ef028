package sim

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mutant takes one safeguard out of the real code, to show that the simulation would notice.
type mutant struct {
	name string
	// in is a package's folder, a dot, and a function or method in any of its files.
	in string
	// at is code that occurs once in that function, however it is spaced. Empty means the function's start.
	at string
	// insert goes just ahead of that code. In it, BROKEN is true while this mutant is being played. If it ends with an
	// opening brace, the block is closed just after that code.
	insert string
}

const diskFolder = "../../../internal/disk/"

var mutants = []mutant{
	{"acknowledge before the sync", "replica.save", "", `
		defer func() {
			for _, early := range responses {
				if BROKEN && early.GetType() == raftpb.MsgAppResp { r.deliver(early) }
			}
		}();`},
	{"ignore request ids", "dedup.JudgeRequests", "switch {", "known = known && !BROKEN;"},
	{"ignore a producer's marks", "dedup.JudgeProducer", "a.Offset(i) <=", "!BROKEN &&"},
	{"take a batch ahead of the one that it follows", "dedup.JudgeProducer", "previous.Offset >", "!BROKEN &&"},
	{"resume after records that may be missing", "dedup.JudgeProducer", "a.Whole", "BROKEN ||"},
	{"let a producer's predecessor go on", "dedup.JudgeProducer", "p.epoch != a.Epoch", "!BROKEN &&"},
	{"keep an owner that asks for votes", "replica.askedToVote", "ID(m.GetFrom()) ==", "!BROKEN &&"},
	{"sleep through a vote request", "replica.askedToVote", "r.startHeartbeats()", "if !BROKEN {"},
	{"wait for an owner that was removed", "replica.handleRemovalOf", "", "if BROKEN { return };"},
	{"report the end without a quorum", "replica.whenConfirmed", "", "if BROKEN { then(nil); return };"},
	{"close time without a ceiling", "closedtime.Close", "t <= s.logged", "BROKEN ||"},
	{"stamp below a parent's ceiling", "replica.inheritance", "return state, true", "if BROKEN { state.Ceiling = 0 };"},
	{"start a successor without its parent's fences and marks", "replica.inheritance", "if i == 0",
		"if BROKEN && i == 0 { continue };"},
	{"merge without the neighbour's marks", "dedup.join", "p.marks.add(", "if BROKEN { return };"},
	{"move a successor without its inherited request ids", "replica.beginCopy", "r.Range.Parents != nil", "!BROKEN &&"},
	{"take a snapshot before its entries", "replica.fillNextFetch", "", "if BROKEN { return false };"},
	{"leave the seal out of a snapshot", "replica.Encode", "s.Head.Sealed", "!BROKEN &&"},
	{"commit without syncing the journal", diskFolder + "kv.append", "return j.file.SyncData()",
		"if BROKEN { return nil };"},
	{"commit without syncing a segment", diskFolder + "segment.Sync", "",
		"if BROKEN && s.unsynced { return s.gathered.Flush() };"},
	{"begin a segment without syncing its name", diskFolder + "segment.begin", "return s.volume.SyncDir(",
		"if BROKEN { return nil };"},
	{"believe a rotten segment", diskFolder + "segment.Read", "order.Checksum(value) !=", "!BROKEN &&"},
	{"decline a merge without logging it", "replica.considerOffer", "if err := o.reshape(",
		"if BROKEN && r.set.ticks%2 == 0 { r.set.answerOffer(m, Declined); return };"},
}

// forkMutants can be noticed only by the seeds that play a fork.
var forkMutants = []mutant{
	{"let an old copy vote", "replica.checkVersion", "s.IsOldCopy()", "BROKEN ||"},
	{"give up an old copy that its range needs", "replica.needed", "", "if BROKEN { return false };"},
	{"count a follower from the other side of a fork", "replica.sameHistory", "r.log.holds(p) {", "BROKEN ||"},
	{"give every term the same tag", "replica.tagElection", "", "if BROKEN { return };"},
	{"serve a read from the other side of a fork", "logstore.checkHistory", "last != r.scan.Last", "!BROKEN &&"},
}

// This needs no compiler, so even a short run tells of code that has moved.
func TestEachMutantFindsItsCode(t *testing.T) {
	mutatedSources(t, slices.Concat(mutants, forkMutants))
}

func TestTheSimulationCatchesEachMutant(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the simulation again")
	}
	all := slices.Concat(mutants, forkMutants)
	binary := buildMutants(t, all)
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
	for _, m := range all {
		t.Run(m.name, func(t *testing.T) {
			output, err := play(m, "5000")
			require.Error(t, err, "no seed noticed")
			require.Contains(t, output, "replay it with")
			t.Logf("%.160s", strings.Split(output, "\n")[1])
		})
	}
}

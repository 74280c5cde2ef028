package diagnose

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var errSilent = errors.New("connection refused")

// healthy is three nodes that are well, and one Feed.
func healthy() Facts {
	f := Facts{Gateway: "a", Patience: time.Minute, Index: map[string]error{}, Cluster: Cluster{
		Leader: "a", Live: &controlrpc.LiveMembers{}, Feeds: 1,
		Ranges: []Range{{Feed: "shop.orders", Nodes: []string{"a", "b", "c"}}},
	}}
	for _, name := range []string{"a", "b", "c"} {
		f.Storage = append(f.Storage, StorageNode{Name: name})
		f.Index[name] = nil
		f.Live.Voters = append(f.Live.Voters, api.Voter{Name: name, Votes: true, Running: true})
		f.Live.Members = append(f.Live.Members, controlrpc.Member{
			Service: controlrpc.Storage, Node: name, FreeBytes: 8 << 30, MinFreeBytes: 1 << 30,
		})
	}
	return f
}

func (f *Facts) kill(n int) {
	name := f.Storage[n].Name
	f.Storage[n].Err, f.Index[name] = errSilent, errSilent
	f.Live.Voters[n].Running = false
	f.Live.Members = slices.DeleteFunc(f.Live.Members, func(m controlrpc.Member) bool { return m.Node == name })
}

func subscribed(c Consumer) func(*Facts) {
	c.Kind, c.Name = api.KindSubscription, "shop.billing"
	return func(f *Facts) { f.Consumers = []Consumer{c} }
}

func piped(p api.PipeProgress) func(*Facts) {
	return func(f *Facts) { f.Pipes = []api.Pipe{{PipeProgress: p}} }
}

func TestEachFaultIsNamedOnceWithItsCause(t *testing.T) {
	type codes = []api.FindingCode
	for name, c := range map[string]struct {
		arrange func(*Facts)
		want    api.Condition
		found   codes
		says    string
	}{
		"nothing": {
			func(*Facts) {},
			api.Healthy, nil, "3 nodes are up, with 1 Feed in 1 range.",
		},
		"a dead node": {
			func(f *Facts) { f.kill(2) },
			api.Degraded, codes{api.FoundNodeDown}, "no other node to rebuild",
		},
		"a dead node and a spare": {
			func(f *Facts) {
				f.kill(2)
				f.Storage = append(f.Storage, StorageNode{Name: "d"})
			},
			api.Degraded, codes{api.FoundNodeDown}, "Control rebuilds them",
		},
		"a dead node that held nothing": {
			func(f *Facts) { f.Storage = append(f.Storage, StorageNode{Name: "d", Err: errSilent}) },
			api.Healthy, codes{api.FoundNodeDown}, "It holds no replica",
		},
		"storage that only this gateway misses": {
			func(f *Facts) { f.Storage[1].Err = errSilent },
			api.Degraded, codes{api.FoundNodeDown}, "only this gateway cannot reach it",
		},
		"two dead nodes": {
			func(f *Facts) {
				f.kill(1)
				f.kill(2)
				f.Leader = ""
				f.Storage[0].RangesBehind = 1
			},
			api.Failing, codes{api.FoundNoQuorum, api.FoundNoLeader, api.FoundNodeDown, api.FoundNodeDown},
			"Start control on b and c",
		},
		"an election": {
			func(f *Facts) { f.Leader = "" },
			api.Failing, codes{api.FoundNoLeader}, "holding an election",
		},
		"no bus, which says nothing of Pipes": {
			func(f *Facts) {
				f.Leader, f.Live = "", nil
				piped(api.PipeProgress{State: api.PipeBlocked})(f)
			},
			api.Failing, codes{api.FoundNoLeader}, "No voter answers",
		},
		"two wiped nodes": {
			func(f *Facts) {
				f.Ranges[0].Lost = true
				f.Storage[1].RangesBehind = 1
			},
			api.Failing, codes{api.FoundRangesLost}, "wwctl recover",
		},
		"a restart": {
			func(f *Facts) { f.Storage[1].RangesBehind = 1 },
			api.Degraded, codes{api.FoundNodeCatchingUp}, "1 of its replicas",
		},
		"a drain": {
			func(f *Facts) { f.Storage[1].Draining = true },
			api.Healthy, codes{api.FoundNodeDraining}, "wwctl node inspect b",
		},
		"a low disk": {
			func(f *Facts) { f.Live.Members[1].FreeBytes = 1 << 30 },
			api.Healthy, codes{api.FoundDiskLow}, "1.0 GiB free",
		},
		"one full disk": {
			func(f *Facts) { f.Live.Members[0].FreeBytes = 1 },
			api.Degraded, codes{api.FoundDiskFull}, "disk of a is full",
		},
		"two full disks": {
			func(f *Facts) { f.Live.Members[1].FreeBytes, f.Live.Members[2].FreeBytes = 1, 1 },
			api.Failing, codes{api.FoundDiskFull, api.FoundDiskFull, api.FoundDiskFull}, "Feed shop.orders",
		},
		"a voter's full disk": {
			func(f *Facts) {
				f.Live.VoterDisks = []controlrpc.Member{
					{Service: controlrpc.Control, Node: "b", DiskBytes: 1 << 30, MinFreeBytes: 1 << 20},
				}
			},
			api.Degraded, codes{api.FoundDiskFull}, "The control disk of b is full",
		},
		"a stuck disk": {
			func(f *Facts) { f.Live.Members[1].Stuck = true },
			api.Degraded, codes{api.FoundDiskStuck}, "Storage on b is stuck",
		},
		"a copy that has stopped": {
			func(f *Facts) {
				copies := []api.CopyStatus{{Node: "a"}, {Node: "b", Problem: "records expired"}}
				f.Rowsets = []Rowset{{Kind: api.KindIndex, Name: "i", Copies: copies}}
			},
			api.Degraded, codes{api.FoundCopiesStopped}, "Records expired.",
		},
		"a few keys whose records do not fit": {
			func(f *Facts) {
				copies := []api.CopyStatus{{Sequence: 9, Rows: 7, Unfit: 2}, {Sequence: 1, Unfit: 1}}
				f.Rowsets = []Rowset{{Kind: api.KindIndex, Name: "i", Copies: copies}}
			},
			api.Healthy, codes{api.FoundRowsUnfit}, "no row for 2 keys",
		},
		"a store that most keys do not fit": {
			func(f *Facts) {
				f.Rowsets = []Rowset{{Kind: api.KindStateStore, Name: "s", Copies: []api.CopyStatus{{Unfit: 1}}}}
			},
			api.Degraded, codes{api.FoundRowsUnfit}, "INSPECT UNFIT FOR STATESTORE s",
		},
		"a store with no copy left": {
			func(f *Facts) {
				f.Index["c"] = errSilent
				f.Rowsets = []Rowset{{Name: "s"}}
			},
			api.Failing, codes{api.FoundNodeDown}, "no copy left",
		},
		"a member that works through a backlog": {
			subscribed(Consumer{Lag: 5000, Waited: time.Hour, Members: 1, Pages: []Page{{Held: time.Second}}}),
			api.Healthy, codes{api.FoundConsumerBehind}, "5,000 records wait, the oldest for 60 min",
		},
		"a member that holds its page": {
			subscribed(Consumer{Lag: 1, Waited: time.Hour, Members: 1, Pages: []Page{{Held: time.Minute}}}),
			api.Degraded, codes{api.FoundMemberStuck}, "for 60 s without an ack",
		},
		"a record that failed twice": {
			subscribed(Consumer{Lag: 1, Failing: &FailingRecord{Attempts: 2}}),
			api.Healthy, nil, "",
		},
		"a record with a budget": {
			subscribed(Consumer{
				Lag: 1, Failing: &FailingRecord{Attempts: 3}, Budget: api.RetryBudget{MaxAttempts: 5},
			}),
			api.Degraded, codes{api.FoundRecordFailing}, "After 5 attempts",
		},
		"lag near retention": {
			subscribed(Consumer{Lag: 1, Expiry: Expiry{Age: time.Hour, Used: 0.8125}}),
			api.Degraded, codes{api.FoundConsumerExpiring}, "expires in 11 min",
		},
		"lag near a byte limit": {
			subscribed(Consumer{Lag: 1, Expiry: Expiry{Bytes: 8 << 20, Used: 0.875}}),
			api.Degraded, codes{api.FoundConsumerExpiring}, "after 1.0 MiB more",
		},
		"a gap": {
			subscribed(Consumer{Gap: &api.Gap{}}),
			api.Healthy, codes{api.FoundConsumerGap}, "has missed records",
		},
		"a full quarantine": {
			subscribed(Consumer{Quarantined: api.MaxQuarantined}),
			api.Degraded, codes{api.FoundQuarantine}, "retried for ever",
		},
		"unknown progress": {
			subscribed(Consumer{Unknown: errSilent}),
			api.Healthy, codes{api.FoundUnchecked}, "connection refused",
		},
		"a Pipe that skips a few": {
			piped(api.PipeProgress{Counts: &api.PipeCounts{Consumed: 10, Rejected: 1}}),
			api.Healthy, codes{api.FoundPipeSkipping}, "1 of 10",
		},
		"a Pipe that skips most": {
			piped(api.PipeProgress{Counts: &api.PipeCounts{Consumed: 10, Rejected: 6, LastSkip: "not JSON"}}),
			api.Degraded, codes{api.FoundPipeSkipping}, "not JSON",
		},
	} {
		t.Run(name, func(t *testing.T) {
			facts := healthy()
			c.arrange(&facts)
			d := Of(facts)
			var found codes
			for _, f := range d.Findings {
				found = append(found, f.Code)
				require.NotContains(t, []string{f.What, f.Why, f.Doing, f.Remedy}, "")
			}
			require.Equal(t, c.found, found)
			require.Equal(t, c.want, d.Condition)
			require.Contains(t, fmt.Sprint(d), c.says)
		})
	}
}

func TestADiagnosisIsBoundedAndItsTotalsAreNot(t *testing.T) {
	facts := healthy()
	for n := range 1000 {
		facts.Consumers = append(facts.Consumers, Consumer{
			Kind: api.KindReader, Name: fmt.Sprint("r", n), Lag: uint64(n + 1), Waited: time.Hour,
		})
		facts.Ranges = append(facts.Ranges, Range{Nodes: []string{"a", "c", "b"}})
	}
	d := Of(facts)
	require.Len(t, d.Findings, maxFindingsOfAKind)
	require.Equal(t, 1000-maxFindingsOfAKind, d.Omitted)
	require.Len(t, d.Consumers, maxConsumers)
	require.Equal(t, "r999", d.Consumers[0].Name)
	require.Equal(t, uint64(500500), d.Lag)
	all := api.ReplicaSet{Nodes: []string{"a", "b", "c"}, Ranges: 1001, Condition: api.Healthy}
	require.Equal(t, []api.ReplicaSet{all}, d.ReplicaSets)
}

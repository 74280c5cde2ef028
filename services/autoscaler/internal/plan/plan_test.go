package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const high, low = 0.9, 0.1

// world is a platform and a Riverbed, which fails the test if a removal is unsafe.
type world struct {
	t        *testing.T
	rules    Rules
	progress scaling.Progress
	size     int
	nodes    []controlrpc.Instance
	degraded string
	// stuck keeps drains from finishing, and losesActions loses each action, as a crash would.
	stuck, losesActions bool
}

func newWorld(t *testing.T, size int) *world {
	w := &world{t: t, rules: Rules{Drains: true, StartTimeout: 5, DrainTimeout: 12, ScalingPolicy: api.ScalingPolicy{
		MinNodes:          3,
		MaxNodes:          5,
		ScaleOutThreshold: 0.75,
		ScaleInThreshold:  0.25,
		ScaleOutSamples:   2,
		ScaleInSamples:    3,
		CooldownSamples:   2,
	}}}
	for range size {
		w.add()
	}
	return w
}

func host(n int) string { return fmt.Sprint("host-", n) }

func (w *world) add() {
	w.size++
	w.nodes = append(w.nodes, controlrpc.Instance{
		Running:    true,
		Registered: w.rules.Drains,
		Member:     controlrpc.Member{Node: uuid.NewString(), Usage: controlrpc.Usage{Host: host(w.size)}},
	})
}

func (w *world) view(pressure float64) View {
	return View{
		Pressure: pressure, Measured: true, Size: w.size, Last: host(w.size), Instances: w.nodes, Degraded: w.degraded,
	}
}

// run takes n samples, and lists what was done.
func (w *world) run(n int, pressure float64) (done []Action) {
	for range n {
		for i := range w.nodes {
			w.nodes[i].SafeToRemove = w.nodes[i].Draining && (!w.stuck || w.nodes[i].SafeToRemove)
		}
		var d Decision
		w.progress, d = Next(w.rules, w.progress, w.view(pressure))
		require.NotEmpty(w.t, d.Reason)
		if d.Action != Hold && !w.losesActions {
			done = append(done, d.Action)
			w.do(d.Action)
		}
	}
	return done
}

func (w *world) do(action Action) {
	at := slices.IndexFunc(w.nodes, func(i controlrpc.Instance) bool { return i.Node == w.progress.Change.Node })
	switch action {
	case Add:
		w.add()
	case Drain, Undrain:
		w.nodes[at].Draining = action == Drain
	case Remove:
		at = slices.IndexFunc(w.nodes, func(i controlrpc.Instance) bool {
			return i.Running && i.Usage.Host == host(w.size)
		})
		require.True(w.t, w.nodes[at].SafeToRemove || !w.rules.Drains, "the platform took a node that holds data")
		require.Empty(w.t, w.degraded)
		w.size--
		w.nodes[at].Running = false
	case Retire:
		require.False(w.t, w.nodes[at].Running)
		w.nodes = slices.Delete(w.nodes, at, at+1)
	case Readmit:
		w.nodes[at].Retired = false
		w.nodes[at].Registered = true
	case Hold:
	}
}

func TestStorageGrowsAndShrinksOneNodeAtATime(t *testing.T) {
	w := newWorld(t, 3)
	require.Equal(t, []Action{Add}, w.run(6, high), "the cooldown begins once the node has joined")
	require.Equal(t, []Action{Add}, w.run(30, high))
	require.Equal(t, []Action{Drain, Remove, Retire, Drain, Remove, Retire}, w.run(40, low))
	require.True(t, w.rules.Settled(w.progress, w.view(low)))
}

func TestANodeThatReturnsOnItsDrainedVolumeIsLetBackIn(t *testing.T) {
	w := newWorld(t, 3)
	require.Equal(t, []Action{Add}, w.run(2, high))
	w.nodes[3].Retired = true
	w.nodes[3].Registered = false
	require.Equal(t, []Action{Readmit}, w.run(3, 0.5))
	require.True(t, w.rules.Settled(w.progress, w.view(0.5)))

	w.nodes[3].Retired = true
	w.nodes[3].Registered = false
	require.Empty(t, w.run(10, 0.5), "an operator has retired it")
}

func TestOnlyAFinishedDrainGivesUpAVolume(t *testing.T) {
	for _, finished := range []bool{true, false} {
		w := newWorld(t, 4)
		w.stuck = !finished
		for len(w.run(1, low)) == 0 {
			require.False(t, w.view(low).Drained(w.progress.Change))
		}
		if finished {
			require.Equal(t, []Action{Remove}, w.run(1, low))
		} else {
			w.size, w.nodes[3].Running = 3, false // someone else has lowered the size
		}
		require.Equal(t, finished, w.view(low).Drained(w.progress.Change))
	}
}

func TestAStatelessServiceIsNotDrained(t *testing.T) {
	w := newWorld(t, 4)
	w.rules.Drains = false
	require.Equal(t, []Action{Remove}, w.run(20, low))
}

func TestNothingIsRemovedWhileTheRiverbedIsDegraded(t *testing.T) {
	w := newWorld(t, 4)
	w.degraded = "a voter is silent"
	require.Empty(t, w.run(10, low))
	w.degraded = ""
	require.Equal(t, []Action{Drain}, w.run(1, low))
	w.degraded = "a voter is silent"
	require.Empty(t, w.run(5, low))
	w.degraded = ""
	require.Equal(t, []Action{Remove, Retire}, w.run(5, low))
}

func TestADrainIsCalledOff(t *testing.T) {
	for name, disturb := range map[string]func(w *world) []Action{
		"when pressure returns":        func(w *world) []Action { return w.run(2, high) },
		"when it takes too long":       func(w *world) []Action { return w.run(13, low) },
		"when another node comes last": func(w *world) []Action { w.add(); return w.run(1, low) },
		"when the minimum is raised":   func(w *world) []Action { w.rules.MinNodes = 4; return w.run(1, low) },
	} {
		w := newWorld(t, 4)
		w.stuck = true
		require.Equal(t, []Action{Drain}, w.run(3, low), name)
		require.Equal(t, []Action{Undrain}, disturb(w), name)
		require.Empty(t, w.run(1, low), name)
		require.Zero(t, w.progress.Change, name)
	}
}

func TestAnInstanceThatNeverJoinsIsTakenBack(t *testing.T) {
	for _, drains := range []bool{true, false} {
		w := newWorld(t, 3)
		w.rules.Drains = drains
		w.losesActions = true
		w.run(2, high)
		w.size++
		w.run(w.rules.StartTimeout, high)
		var d Decision
		w.progress, d = Next(w.rules, w.progress, w.view(high))
		require.Equal(t, Remove, d.Action)
		w.size--
		w.run(1, high)
		require.True(t, w.rules.Settled(w.progress, w.view(high)))
	}
}

func TestANodeThatWasUndrainedIsNotRemovedForHavingStopped(t *testing.T) {
	w := newWorld(t, 4)
	w.run(3, low)
	w.losesActions = true
	w.run(1, low)
	require.True(t, w.progress.Change.Cleared)
	w.nodes[3].Draining = false
	w.stuck = true
	w.run(1, low)
	w.nodes[3].Running = false
	_, d := Next(w.rules, w.progress, w.view(low))
	require.NotEqual(t, Remove, d.Action)
}

func TestAnOperatorsDrainIsLeftAlone(t *testing.T) {
	w := newWorld(t, 5)
	w.nodes[4].Draining = true
	require.Empty(t, w.run(20, low))
}

func TestANodeThatWasStoppedHalfwayIsStillRemoved(t *testing.T) {
	w := newWorld(t, 4)
	w.run(3, low)
	w.losesActions = true
	w.run(1, low)
	w.nodes[3].Running = false
	w.nodes[3].SafeToRemove = false
	_, d := Next(w.rules, w.progress, w.view(low))
	require.Equal(t, Remove, d.Action)
}

func TestAStatelessInstanceThatWasStoppedHalfwayIsStillRemoved(t *testing.T) {
	w := newWorld(t, 4)
	w.rules.Drains = false
	w.losesActions = true
	w.run(3, low)
	w.degraded = "a node is catching up"
	w.losesActions = false
	require.Empty(t, w.run(2, low))
	w.nodes[3].Running = false
	_, d := Next(w.rules, w.progress, w.view(low))
	require.Equal(t, Remove, d.Action)
}

func TestBoundsAreMetWhateverThePressure(t *testing.T) {
	w := newWorld(t, 1)
	w.rules.MinNodes = 5
	require.Equal(t, []Action{Add, Add, Add, Add}, w.run(8, low))
	w.rules.MinNodes = 4
	w.rules.MaxNodes = 4
	require.Equal(t, []Action{Drain, Remove, Retire}, w.run(10, high))
}

func TestNoCrashOrFaultMakesARemovalUnsafe(t *testing.T) {
	for seed := range uint64(300) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t, 4)
		for range 60 {
			w.losesActions = random.IntN(3) == 0
			w.stuck = random.IntN(2) == 0
			w.degraded = []string{"", "", "a node is silent"}[random.IntN(3)]
			if random.IntN(20) == 0 {
				w.add()
			}
			w.run(1+random.IntN(4), []float64{low, low, high}[random.IntN(3)])
			require.GreaterOrEqual(t, w.size, 3, "seed %d", seed)
		}
		w.losesActions = false
		w.stuck = false
		w.degraded = ""
		w.run(150, low)
		require.Equal(t, 3, w.size, "seed %d", seed)
		require.Len(t, w.nodes, 3, "seed %d left a removed node registered", seed)
		for _, node := range w.nodes {
			require.False(t, node.Draining, "seed %d", seed)
		}
	}
}

func TestPressureIsTheGreatestShareInUse(t *testing.T) {
	ids := []uuid.UUID{uuid.New(), uuid.New()}
	inventory := func(service controlrpc.Service, seconds time.Duration) (c controlrpc.Inventory) {
		for i, id := range ids {
			usage := controlrpc.Usage{
				Uptime: seconds * time.Second,
				CPU:    time.Duration(i) * seconds * time.Second,
				Work:   30 * uint64(seconds),
				Fill:   0.125,
			}
			c.Instances = append(c.Instances, controlrpc.Instance{
				Running: true, Member: controlrpc.Member{Instance: id, Service: service, CPUCores: 2, Usage: usage},
			})
		}
		c.At = time.Unix(int64(seconds), 0)
		c.AppendedBytes = 50 * uint64(seconds)
		return c
	}
	load, _ := Measure(controlrpc.Gateway, Capacity{Work: 60}, inventory(controlrpc.Gateway, 10),
		inventory(controlrpc.Gateway, 20))
	require.Equal(t, Load{CPU: 0.25, Work: 0.5, Fill: 0.125}, load)
	before, after := inventory(controlrpc.Storage, 10), inventory(controlrpc.Storage, 20)
	load, _ = Measure(controlrpc.Storage, Capacity{Cores: 1, Work: 100}, before, after)
	require.Equal(t, Load{CPU: 0.5, Work: 0.75, Fill: 0.125}, load)
	require.InDelta(t, 0.75, load.Pressure(), 0)

	after.Term++
	for _, earlier := range []controlrpc.Inventory{{}, before, after} {
		_, ok := Measure(controlrpc.Storage, Capacity{}, earlier, after)
		require.False(t, ok, "no measure must not pass for low pressure")
	}
}

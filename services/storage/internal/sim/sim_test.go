package sim

import (
	"flag"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	firstSeed   = flag.Uint64("seed", 1, "the first seed to play")
	seeds       = flag.Uint64("seeds", 200, "how many seeds to play")
	onlyForks   = flag.Bool("forks", false, "play only those of the seeds that play a fork")
	maxFailures = flag.Int("failures", 1, "how many seeds may fail before the rest are left unplayed")
)

func TestSimulation(t *testing.T) {
	if testing.Short() {
		t.Skip("runs on one goroutine")
	}
	// A seed keeps little and allocates much, so the default pace would spend half the time collecting.
	defer debug.SetGCPercent(debug.SetGCPercent(1500))
	stats := Stats{}
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if *onlyForks && seed%forkEvery != 0 {
			continue
		}
		own := Stats{}
		if err := Run(seed, own); err != nil {
			const replay = "go test ./services/storage/internal/sim -run 'Simulation$' -seeds 1 -seed"
			t.Errorf("seed %d failed %v\nreplay it with: %s %d", seed, err, replay, seed)
			failures++
			if failures == *maxFailures {
				return
			}
		}
		for kind, count := range own {
			stats[kind] += count
		}
	}
	t.Logf("%d seeds: %v", *seeds, stats)
}

func TestASeedAlwaysPlaysTheSame(t *testing.T) {
	for seed := range uint64(5) {
		first, second := Stats{}, Stats{}
		require.Equal(t, Run(seed, first), Run(seed, second))
		require.NotZero(t, first["records"])
		require.Equal(t, first, second)
	}
}

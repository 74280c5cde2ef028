package sim

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to play")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to play")
)

func TestSimulation(t *testing.T) {
	if testing.Short() {
		t.Skip("runs on one goroutine")
	}
	stats := Stats{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if err := Run(seed, stats); err != nil {
			t.Fatalf("seed %d failed %v\nreplay it with: go test ./services/storage/internal/sim -run Simulation -seed %[1]d -seeds 1", seed, err)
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

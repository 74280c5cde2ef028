//go:build unix

package integration

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

var (
	faultRounds = flag.Int("fault-rounds", 1, "how many times the fault suite inflicts each kind of fault")
	faultSeed   = flag.Uint64("fault-seed", 1, "picks the fault suite's order, victims and damage")
)

// faultyBed is a Riverbed that can suffer every kind of fault.
func faultyBed(t *testing.T) rigged {
	return riggedBed(t, rig.Config{SmallDisks: true, Flags: map[rig.Service][]string{
		rig.Storage: {"--scrub-interval", "1s"},
		rig.Control: {"--snapshot-entries", "64"},
	}})
}

// inflictAll has the Riverbed suffer each fault in turn, and calls recovered after each.
func (r rigged) inflictAll(t *testing.T, faults []rig.Fault, recovered func()) {
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	// Some faults end before they are noticed, and some outlast a failover.
	hold := func() { node.Sleep(t.Context(), time.Duration(random.Int64N(int64(3*time.Second)))) }
	for range *faultRounds {
		for _, i := range random.Perm(len(faults)) {
			began := time.Now()
			require.NoError(t, r.nodes.Inflict(t.Context(), faults[i], random, hold), faults[i].Name)
			recovered()
			t.Logf("%s: %s, over in %v", began.Format(time.TimeOnly), faults[i].Name, time.Since(began).Round(time.Millisecond))
		}
	}
	t.Logf("%d faults of %d kinds, from -fault-seed %d", *faultRounds*len(faults), len(faults), *faultSeed)
}

func TestNoFaultBreaksAPromise(t *testing.T) {
	t.Parallel()
	r := faultyBed(t)
	l := r.startLoad(t, r.newWriter(t))
	checkCatalog := r.startCatalogLoad(t)
	r.inflictAll(t, r.nodes.Faults(), l.awaitProgress)
	checkCatalog()
	l.check()
}

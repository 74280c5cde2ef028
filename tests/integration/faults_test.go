//go:build unix

package integration

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

var (
	faultRounds = flag.Int("fault-rounds", 1, "how many times the fault suite injects each kind of fault")
	faultSeed   = flag.Uint64("fault-seed", 1, "picks the fault suite's order, victims and damage")
)

// startAllFaultsCluster starts a Riverbed that supports every kind of fault.
func startAllFaultsCluster(t *testing.T) faultCluster {
	return startFaultCluster(t, harness.Config{SmallDisks: true, Flags: map[harness.Service][]string{
		harness.Storage: {"--scrub-interval", "1s"},
		harness.Control: {"--snapshot-entries", "64"},
	}})
}

// injectAll injects each fault in turn, and calls recovered after each.
func (tc faultCluster) injectAll(t *testing.T, faults []harness.Fault, recovered func()) {
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	// Some faults end before they are noticed, and some outlast a failover.
	hold := func() {
		longest := 200 * time.Millisecond
		if random.IntN(2) == 0 {
			longest = 3 * time.Second
		}
		process.Sleep(t.Context(), time.Duration(random.Int64N(int64(longest))))
	}
	for range *faultRounds {
		for _, i := range random.Perm(len(faults)) {
			began := time.Now()
			require.NoError(t, tc.nodes.Inject(t.Context(), faults[i], random, hold), faults[i].Name)
			recovered()
			took := time.Since(began).Round(time.Millisecond)
			t.Logf("%s: %s, over in %v", began.Format(time.TimeOnly), faults[i].Name, took)
		}
	}
	t.Logf("%d faults of %d kinds, from -fault-seed %d", *faultRounds*len(faults), len(faults), *faultSeed)
}

// startReshaping splits and merges a Feed, and moves it by draining a node now and
// then, until stop is called.
func (tc faultCluster) startReshaping(t *testing.T, feed string) (stop func()) {
	tc.addStorage(t, 1)
	running, cancel := context.WithCancel(t.Context())
	var reshaping sync.WaitGroup
	t.Cleanup(reshaping.Wait)
	done := 0
	reshaping.Go(func() {
		for n := 0; ; n++ {
			drained := fmt.Sprint("node-", 1+n%(harness.Voters+1))
			statements := []string{
				"SPLIT FEED " + feed,
				"DRAIN STORAGE NODE " + drained,
				"SPLIT FEED " + feed,
				"UNDRAIN STORAGE NODE " + drained,
				"MERGE FEED " + feed,
				"MERGE FEED " + feed,
			}
			for _, statement := range statements {
				process.Sleep(running, 2*time.Second)
				if running.Err() != nil && !strings.HasPrefix(statement, "UNDRAIN") {
					continue
				}
				// A fault may outlast the client's retries. Each step is safe to leave undone.
				if _, err := tc.Execute(t.Context(), statement); err == nil {
					done++
				}
			}
			if running.Err() != nil {
				return
			}
		}
	})
	return func() {
		cancel()
		reshaping.Wait()
		require.NotZero(t, done)
		t.Logf("%d splits, merges, drains and undrains", done)
	}
}

func TestNoFaultBreaksAPromise(t *testing.T) {
	t.Parallel()
	tc := startAllFaultsCluster(t)
	feed := tc.newWriter(t)
	stopReshaping := tc.startReshaping(t, feed)
	l := tc.startLoad(t, feed)
	checkCatalog := tc.startCatalogLoad(t)
	seals := []*sealLoad{tc.startSealLoad(t)}
	tc.injectAll(t, append(tc.nodes.Faults(), tc.nodes.DiskFaults()...), func() {
		l.awaitProgress()
		seals[len(seals)-1].check()
		seals = append(seals, tc.startSealLoad(t))
	})
	stopReshaping()
	checkCatalog()
	l.check()
	for _, seal := range seals {
		seal.check()
	}
	tc.checkEachCopy(t, l)
}

// checkEachCopy reads the Feed with each storage node away in turn. A copy that has forked stays unseen for as long as
// the others serve the reads.
func (tc faultCluster) checkEachCopy(t *testing.T, l *load) {
	records := l.checkServed()
	for _, h := range tc.nodes.Hosts {
		require.NoError(t, h.Processes(harness.Storage).Stop())
		require.Equal(t, records, l.checkServed(), "without %s, the Feed has another length", h.Name)
		require.NoError(t, tc.nodes.Start(t.Context()))
	}
}

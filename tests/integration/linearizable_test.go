package integration

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// epochCall opens a Writer's session, which adds one to its epoch, or describes it.
// A stale read, a lost change and a doubled retry each show as a wrong epoch.
type epochCall struct {
	opens bool
	// epoch is zero if an opening's outcome is unknown.
	epoch uint64
}

var epochModel = porcupine.Model{
	Init: func() any { return uint64(1) },
	Step: func(state, input, _ any) (bool, any) {
		epoch := state.(uint64)
		call := input.(epochCall)
		if call.opens {
			epoch++
		}
		return call.epoch == epoch || call.epoch == 0, epoch
	},
}

// startCatalogLoad changes and reads one Writer through every gateway, until check is called.
func (tc testCluster) startCatalogLoad(t *testing.T) (check func()) {
	writer := tc.newWriter(t)
	began := time.Now()
	running, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	t.Cleanup(workers.Wait)
	calls := make([][]porcupine.Operation, 3)
	for worker := range calls {
		workers.Go(func() {
			for process.Sleep(running, 10*pace) {
				call := epochCall{opens: rand.IntN(2) == 0}
				op := porcupine.Operation{ClientId: worker, Call: int64(time.Since(began))}
				statement := "DESCRIBE WRITER "
				if call.opens {
					statement = "OPEN WRITER SESSION "
				}
				execution, err := tc.Execute(t.Context(), statement+writer)
				var row api.Writer
				op.Return = int64(time.Since(began))
				switch {
				case err == nil:
					assert.NoError(t, json.Unmarshal(execution.Results[0].Data, &row))
				case call.opens && errors.Is(err, api.Unknown):
					op.Return = math.MaxInt64
				default:
					assert.NotErrorIs(t, err, api.Refused)
					continue
				}
				call.epoch = row.SessionEpoch
				op.Input = call
				calls[worker] = append(calls[worker], op)
			}
		})
	}
	return func() {
		stop()
		workers.Wait()
		var all []porcupine.Operation
		for _, ops := range calls {
			require.NotEmpty(t, ops)
			all = append(all, ops...)
		}
		result := porcupine.CheckOperationsTimeout(epochModel, all, time.Minute)
		require.Equal(t, porcupine.Ok, result, "the catalog's history is not linearizable")
		t.Logf("%d catalog calls are linearizable", len(all))
	}
}

func TestTheCatalogCheckerCanFail(t *testing.T) {
	opened := porcupine.Operation{Call: 1, Return: 2, Input: epochCall{opens: true, epoch: 2}}
	for epoch, linearizable := range map[uint64]bool{1: false, 2: true, 3: false} {
		described := porcupine.Operation{Call: 3, Return: 4, Input: epochCall{epoch: epoch}}
		require.Equal(t, linearizable, porcupine.CheckOperations(epochModel, []porcupine.Operation{opened, described}))
	}
}

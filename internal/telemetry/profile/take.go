// Package profile takes a process's profiles, and carries them over the bus, so that
// a service needs no port for them and a gateway's admin key guards them all.
//
// A profile holds stacks and counts, and none of the process's memory.
package profile

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// While they are watched, one wait is sampled for each blockRate spent waiting,
	// and one in mutexFraction of the contended unlocks.
	blockRate     = 10 * time.Microsecond
	mutexFraction = 5
)

// watching is held while the runtime samples for a profile. It belongs to the
// process, as the runtime's switches do.
var watching sync.Mutex

func watches(kind api.ProfileKind) bool {
	return kind == api.ProfileCPU || kind == api.ProfileBlock || kind == api.ProfileMutex
}

func take(ctx context.Context, kind api.ProfileKind, period time.Duration) ([]byte, error) {
	var out bytes.Buffer
	if watches(kind) {
		if err := watch(ctx, kind, period, &out); err != nil || kind == api.ProfileCPU {
			return out.Bytes(), err
		}
	}
	err := pprof.Lookup(string(kind)).WriteTo(&out, 0)
	return out.Bytes(), err
}

// watch has the runtime sample for a while. Only a CPU profile is written as it goes.
func watch(ctx context.Context, kind api.ProfileKind, period time.Duration, out io.Writer) error {
	busy := api.Errorf(api.Conflict, "this process is being profiled already").
		WithRemedy("ask again when that profile has ended")
	if !watching.TryLock() {
		return busy
	}
	defer watching.Unlock()
	switch kind {
	case api.ProfileBlock:
		runtime.SetBlockProfileRate(int(blockRate))
		defer runtime.SetBlockProfileRate(0)
	case api.ProfileMutex:
		defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(mutexFraction))
	default:
		if pprof.StartCPUProfile(out) != nil {
			return busy
		}
		defer pprof.StopCPUProfile()
	}
	select {
	case <-time.After(period):
		return nil
	case <-ctx.Done():
		return api.Errorf(api.Unavailable, "the service stopped while it was being profiled").
			WithRemedy("ask again when it is back")
	}
}

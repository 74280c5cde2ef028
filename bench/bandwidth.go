package main

import (
	"context"
	"errors"
	"os"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
)

const (
	copies             = 3
	syncedRate measure = "synced MiB/s"
)

// diskBandwidth has a writer for each copy append to a plain file and sync it, in the better of two block sizes.
func diskBandwidth(_ context.Context, l trialEnv) error {
	var best float64
	for _, block := range []int{1 << 20, 8 << 20} {
		sources := workload.NewSource(block).Split(copies)
		result, err := inParallel(copies, block, func(i int, meter *workload.Meter) (blocks int64, err error) {
			file, err := os.CreateTemp(l.dataDir, "")
			if err != nil {
				return 0, err
			}
			defer file.Close()
			for ; err == nil && meter.Elapsed() < l.duration/2; blocks++ {
				_, payload := sources[i].Next()
				_, err = file.Write(payload)
				err = errors.Join(err, file.Sync())
			}
			return blocks, err
		})
		if err != nil {
			return err
		}
		best = max(best, result.MiBPerSec)
	}
	l.note(syncedRate, best)
	return nil
}

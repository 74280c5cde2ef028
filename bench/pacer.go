package main

import (
	"context"
	"strings"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
)

// A node paces its garbage collector itself unless GOGC is set. These are the settings that could take its place: Go's
// default under the limit that a node must keep to, and a limit alone, near what the pacer's heap reaches.
var plainCollectors = [][]string{
	{"GOGC=100", "GOMEMLIMIT=512MiB"},
	{"GOGC=off", "GOMEMLIMIT=256MiB"},
}

func pacerRows() (rows []row) {
	paced := collectorTrial("its own pacer", []string{"GOGC=", "GOMEMLIMIT="})
	for _, env := range plainCollectors {
		setting := strings.Join(env, " ")
		plain := collectorTrial(setting, env)
		rows = append(rows,
			versus("1 KiB records/s, against "+setting, paced, plain, writeRate, atLeast(1.1)),
			versus("a node's heap at its peak, MiB", paced, plain, peakHeap, none))
	}
	return rows
}

func collectorTrial(name string, env []string) *trial {
	run := func(ctx context.Context, l trialEnv) error {
		l.env = env
		return together.with(ctx, l, writeWatchingHeap)
	}
	return &trial{name: "Whitewater: " + name, run: run}
}

func writeWatchingHeap(ctx context.Context, r riverbed) error {
	var written workload.Result
	heap, err := r.heapDuring(ctx, func(ctx context.Context) (err error) {
		written, err = workload.Write(ctx, r.client, r.load(large))
		return err
	})
	if err != nil {
		return err
	}
	r.note(writeRate, written.RecordsPerSec)
	r.note(peakHeap, heap)
	_, err = r.readBack(ctx, loadFeed, written.Records)
	return err
}

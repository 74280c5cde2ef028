package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/internal/process"
)

// The layers workload keeps one log on one disk, with and without each layer that storage puts before Badger.
const (
	payloadRate measure = "MiB/s"
	writeCPU    measure = "CPU ms for each MiB"
	expiryCPU   measure = "CPU ms to expire"
	spaceLeft   measure = "MiB on disk after expiry"

	layersWorkload = "layers"
	// The newest entries, one in keptOneIn, outlast the expiry.
	keptOneIn = 4
	// expiryPage entries are deleted in one commit.
	expiryPage = 4096
)

// entryLog is a log of numbered entries, kept in one of the ways that are compared.
type entryLog interface {
	// commit syncs some entries, and a small row beside them as Raft's state would be.
	commit(first int, entries [][]byte) error
	// expire deletes the entries before one, and gives back all the space that it can.
	expire(ctx context.Context, before int) error
	// payloadBytes reads all entries back.
	payloadBytes() (int, error)
	close() error
}

var (
	entryPrefix = []byte{'e'}
	stateKey    = []byte{'s'}
)

func entryKey(n int) []byte { return binary.BigEndian.AppendUint64(entryPrefix[:1:1], uint64(n)) }

func stateRow(n int) []byte { return binary.BigEndian.AppendUint64(make([]byte, 16, 32), uint64(n)) }

// logLoad is a fixed amount of work, so that every store has the same entries to expire.
type logLoad struct {
	name                         string
	entryBytes, entriesPerCommit int
	// commitsPerSecond are made for each second of -duration.
	commitsPerSecond float64
}

var logLoads = []logLoad{
	{name: "single", entryBytes: large, entriesPerCommit: 1, commitsPerSecond: 1000},
	// Transactions of 4 MiB are what Badger does best.
	{name: "bulk", entryBytes: 256 << 10, entriesPerCommit: 16, commitsPerSecond: 32},
}

func layerRows() (rows []row) {
	for _, load := range logLoads {
		plain := load.trial("plain Badger", openPlainLog)
		checked := load.trial("checked Badger", layers{}.open)
		segments := load.trial("Badger and segments", layers{segments: true}.open)
		both := load.trial("Badger, segments and the journal", layers{segments: true, journal: true}.open)
		compare := func(title string, ours, base *trial) {
			title = load.name + ": " + title + ", "
			for _, m := range []measure{payloadRate, writeCPU, p50, p99, spaceLeft, expiryCPU} {
				rows = append(rows, versus(title+string(m), ours, base, m, none))
			}
		}
		compare("segments, against checked Badger", segments, checked)
		compare("the journal too, against segments", both, segments)
		compare("both, against plain Badger", both, plain)
	}
	return rows
}

func (load logLoad) trial(name string, open func(dir string) (entryLog, error)) *trial {
	run := func(ctx context.Context, l trialEnv) error {
		log, err := open(l.dataDir)
		if err != nil {
			return err
		}
		if err := errors.Join(load.run(ctx, l, log), log.close()); err != nil {
			return err
		}
		l.note(spaceLeft, float64(diskUse(l.dataDir, "data"))/(1<<20))
		return nil
	}
	return &trial{name: name + ": " + load.name, run: run}
}

func (load logLoad) run(ctx context.Context, l trialEnv, log entryLog) error {
	written, err := load.write(ctx, l, log)
	if err != nil {
		return fmt.Errorf("writing: %w", err)
	}
	kept := written / keptOneIn
	before := process.CPUTime()
	if err := log.expire(ctx, written-kept); err != nil {
		return fmt.Errorf("expiring: %w", err)
	}
	l.note(expiryCPU, millis(process.CPUTime()-before))
	bytes, err := log.payloadBytes()
	if err == nil && bytes != kept*load.entryBytes {
		err = fmt.Errorf("%d bytes should be left, and %d were read back", kept*load.entryBytes, bytes)
	}
	return err
}

func (load logLoad) write(ctx context.Context, l trialEnv, log entryLog) (written int, err error) {
	commits := max(int(load.commitsPerSecond*l.duration.Seconds()), 1)
	source := workload.NewSource(load.entryBytes)
	entries := make([][]byte, load.entriesPerCommit)
	runtime.GC() // so that this trial does not pay for the last one's garbage
	before := process.CPUTime()
	meter := workload.Start()
	for range commits {
		for i := range entries {
			_, entries[i] = source.Next()
		}
		began := time.Now()
		if err := errors.Join(log.commit(written, entries), ctx.Err()); err != nil {
			return written, err
		}
		meter.Observe(time.Since(began))
		written += len(entries)
	}
	bytes := int64(written) * int64(load.entryBytes)
	result := meter.Finish(int64(written), bytes)
	l.note(writeCPU, millis(process.CPUTime()-before)/(float64(bytes)/(1<<20)))
	l.note(payloadRate, result.MiBPerSec)
	l.noteLatency(result)
	return written, nil
}

func millis(d time.Duration) float64 { return 1000 * d.Seconds() }

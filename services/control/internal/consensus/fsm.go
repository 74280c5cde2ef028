package consensus

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// fsm runs the Machine for Raft, and publishes its state to other goroutines.
type fsm struct {
	machine   command.Machine
	published atomic.Pointer[catalog.State]
	scaling   atomic.Pointer[scaling.State]
	lineage   atomic.Pointer[command.Lineage]
	// failed is told of an entry that cannot be read. None after it is applied.
	failed func(error)
	broken error
}

func newFSM(failed func(error)) *fsm {
	f := &fsm{failed: failed}
	f.publish()
	return f
}

func (f *fsm) publish() {
	f.lineage.Store(new(f.machine.Lineage)) // first, so that it holds any catalog that has been read
	f.published.Store(new(f.machine.Catalog))
	f.scaling.Store(new(f.machine.Scaling))
}

// Applied is what an entry did.
type Applied struct {
	command.Outcome
	// Before is the catalog's last Change ahead of the entry.
	Before catalog.Change
	After  catalog.State
}

func (f *fsm) Apply(log *raft.Log) any {
	entry, err := command.ParseEntry(log.Data)
	if err != nil && f.broken == nil {
		f.broken = fmt.Errorf("applying entry %d: %w", log.Index, err)
		f.failed(f.broken)
	}
	if f.broken != nil {
		return nil
	}
	applied := Applied{Before: f.machine.Catalog.Change}
	applied.Outcome = f.machine.ApplyAt(log.Index, entry)
	applied.After = f.machine.Catalog
	f.publish()
	return applied
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	return fsmSnapshot{f.machine.Snapshot()}, f.broken
}

func (f *fsm) Restore(file io.ReadCloser) error {
	machine, err := readSnapshot(file)
	if err != nil {
		return fmt.Errorf("reading a snapshot: %w", err)
	}
	f.machine = machine
	f.publish()
	return nil
}

type fsmSnapshot struct{ command.Snapshot }

func (f fsmSnapshot) Persist(sink raft.SnapshotSink) error {
	if err := f.Encode(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (fsmSnapshot) Release() {}

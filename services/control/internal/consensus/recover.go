package consensus

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// Recovery says how to Recover.
type Recovery struct {
	// Without Confirm, nothing is changed.
	Confirm bool
	// Empty says that the voter is known to hold no catalog.
	Empty bool
}

var (
	errNoCatalog = errors.New("this voter holds no catalog; choose one that does or, if none is left, add --empty")
	errCatalog   = errors.New("this voter holds a catalog; leave out --empty to go on from it")
)

// Recover reads a stopped voter's catalog, with all of its log taken as committed.
// With Confirm it also makes that voter the whole group, which then takes in the
// others as they come back empty, and drops its History Policies.
func Recover(cfg Config, how Recovery) (catalog.State, error) {
	var f files
	err := cfg.Dir.OpenExisting(func() (err error) {
		f, err = openChecked(cfg, false)
		return err
	})
	if err != nil {
		return catalog.State{}, err
	}
	r := &recovery{fsm: newFSM(cfg.Failed), Recovery: how}
	err = r.run(cfg, f)
	return r.found, errors.Join(err, f.store.db.Close())
}

// recovery steps in between Raft's replay of the log and its first write, which
// is a snapshot.
type recovery struct {
	*fsm
	Recovery
	replayed bool
	found    catalog.State
}

func (r *recovery) run(cfg Config, f files) error {
	id := membership.NewServerID(cfg.Name, cfg.Dir.ID)
	_, transport := raft.NewInmemTransport(raft.ServerAddress(id))
	begun, err := raft.HasExistingState(f.store, f.store, f.snapshots)
	if err != nil {
		return err
	}
	if !begun {
		if err := r.refusal(); err != nil || !r.Confirm {
			return err
		}
		// Raft recovers only what has a log.
		err := raft.BootstrapCluster(raftConfig(cfg, id), f.store, f.store, f.snapshots, transport, groupOf(id))
		if err != nil {
			return fmt.Errorf("founding a group: %w", err)
		}
	}
	err = raft.RecoverCluster(raftConfig(cfg, id), r, f.store, f.store, f.snapshots, transport, groupOf(id))
	switch {
	case r.replayed && (!r.Confirm || r.refusal() != nil):
		return cmp.Or(r.broken, r.refusal())
	case err != nil:
		return fmt.Errorf("replaying the catalog's log: %w", err)
	}
	return nil
}

// refusal keeps an operator who has picked the wrong voter from giving the catalog up.
func (r *recovery) refusal() error {
	switch empty := r.found.Riverbed == uuid.Nil; {
	case empty && !r.Empty:
		return errNoCatalog
	case !empty && r.Empty:
		return errCatalog
	}
	return nil
}

func (r *recovery) Snapshot() (raft.FSMSnapshot, error) {
	r.found = r.machine.Catalog
	r.replayed = true
	if !r.Confirm || r.refusal() != nil {
		return nil, errors.New("only looking")
	}
	r.machine.Catalog = command.Renewed(r.found, uuid.New())
	return r.fsm.Snapshot()
}

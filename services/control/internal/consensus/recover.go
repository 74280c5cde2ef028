package consensus

import (
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// Recover reads a stopped voter's catalog, with all of its log taken as committed.
// With confirm it also makes that voter the whole group, which then takes in the
// others as they come back empty, and drops its History Policies.
func Recover(cfg Config, confirm bool) (catalog.State, error) {
	var f files
	err := cfg.Dir.OpenExisting(func() (err error) {
		f, err = openChecked(cfg, false)
		return err
	})
	if err != nil {
		return catalog.State{}, err
	}
	id := membership.NewServerID(cfg.Name, cfg.Dir.ID)
	r := &recovery{fsm: newFSM(cfg.Failed), confirm: confirm}
	_, transport := raft.NewInmemTransport(raft.ServerAddress(id))
	if err = raft.RecoverCluster(raftConfig(cfg, id), r, f.store, f.store, f.snapshots, transport, groupOf(id)); r.replayed && !confirm {
		err = r.broken
	} else if err != nil {
		err = fmt.Errorf("replaying the catalog's log: %w", err)
	}
	return r.found, errors.Join(err, f.store.db.Close())
}

// recovery steps in between Raft's replay of the log and its first write, which
// is a snapshot.
type recovery struct {
	*fsm
	confirm, replayed bool
	found             catalog.State
}

func (r *recovery) Snapshot() (raft.FSMSnapshot, error) {
	if r.found, r.replayed = r.machine.Catalog, true; !r.confirm {
		return nil, errors.New("only looking")
	}
	// Mirrors may be ahead of this catalog. Under a new id, they start afresh.
	r.machine.Catalog = catalog.WithoutHistoryPolicies(r.found)
	r.machine.Catalog.Riverbed = uuid.New()
	return r.fsm.Snapshot()
}

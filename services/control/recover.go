package control

import (
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
)

// Recover says what going on from one stopped voter's data would lose and, with
// confirm, prepares that data for it. It needs only the Config's Name, Dir and Log.
func Recover(cfg Config, confirm bool) (report string, err error) {
	state, err := recoverWith(cfg, consensus.Recovery{Confirm: confirm})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`This copy of the catalog is at revision %d, with %d Domains and %d Feeds.
Any later change that only the other voters had is lost: a Feed created since cannot be
reached, a key revoked since works again, and a Writer opened since must be opened again.
An Index or a StateStore rebuilt since is built afresh from what its Feed still holds.
`, state.Revision, state.Domains.Len(), len(slices.Collect(state.Feeds.All()))) + command.HistoryPolicies(state), nil
}

// FoundEmpty is Recover for a Riverbed of whose catalog no copy is left. It refuses a voter that has one.
func FoundEmpty(cfg Config, confirm bool) (report string, err error) {
	if _, err := recoverWith(cfg, consensus.Recovery{Confirm: confirm, Empty: true}); err != nil {
		return "", err
	}
	return `This voter holds no catalog. Going on from it founds an empty Riverbed, with no Domain, Feed or key.
The records that storage holds stay on its disks, but cannot be reached.
`, nil
}

func recoverWith(cfg Config, how consensus.Recovery) (catalog.State, error) {
	dir, err := disk.Lock(cfg.Dir, cfg.Log)
	if err != nil {
		return catalog.State{}, err
	}
	defer dir.Unlock()
	// A failure also comes back as the result.
	return consensus.Recover(consensus.Config{Config: cfg.Config, Dir: dir, Failed: func(error) {}}, how)
}

package control

import (
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
)

// Recover says what going on from one stopped voter's data would lose and, with
// confirm, prepares that data for it. It needs only the Config's Name, Dir and Log.
func Recover(cfg Config, confirm bool) (report string, err error) {
	dir, err := disk.Lock(cfg.Dir, cfg.Log)
	if err != nil {
		return "", err
	}
	defer dir.Unlock()
	// A failure also comes back as the result.
	state, err := consensus.Recover(consensus.Config{Config: cfg.Config, Dir: dir, Failed: func(error) {}}, confirm)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`This copy of the catalog is at revision %d, with %d Domains and %d Feeds.
Any later change that only the other voters had is lost: a Feed created since cannot be
reached, a key revoked since works again, and a Writer opened since must be opened again.
`, state.Revision, state.Domains.Len(), len(slices.Collect(state.Feeds.All()))), nil
}

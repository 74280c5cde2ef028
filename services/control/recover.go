package control

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/catalog"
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
An Index or a StateStore rebuilt since is built afresh from what its Feed still holds.
`, state.Revision, state.Domains.Len(), len(slices.Collect(state.Feeds.All()))) + historyPolicies(state), nil
}

// historyPolicies gives the statements that set them again.
func historyPolicies(state catalog.State) string {
	var script strings.Builder
	list := func(kind, name string, r catalog.Retention) {
		if r == (catalog.Retention{}) {
			return
		}
		fmt.Fprintf(&script, "  SET HISTORY POLICY ON %s %s", kind, name)
		if r.Age > 0 {
			fmt.Fprintf(&script, " EXPIRE AFTER %dms", max(r.Age.Milliseconds(), 1))
		}
		if r.Bytes > 0 {
			fmt.Fprintf(&script, " MAX RETAINED BYTES %d", r.Bytes)
		}
		script.WriteString(";\n")
	}
	for domain := range state.Domains.All() {
		list("DOMAIN", domain.Name, domain.History)
	}
	for feed := range state.Feeds.All() {
		list("FEED", feed.Name, feed.History)
	}
	if script.Len() == 0 {
		return ""
	}
	return "Its History Policies are dropped, since one that has been lifted would take records. To set them again:\n" + script.String()
}

package membership

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

// minEmptyStorageNodes empty storage nodes must be seen before a catalog is founded. Control's directories may all
// have been wiped, and only storage can tell. One would not do: it may have been wiped with them.
const minEmptyStorageNodes = 2

const totalLossRemedy = "No empty Riverbed is founded without you. Stop the voters, " +
	"then either put back one voter's data and run `whitewater recover-control` on it, " +
	"or run `whitewater recover-control --empty` to start without a catalog"

// ExplainTotalLoss says why the listed voters found no group although all of them are empty, if that is so.
func ExplainTotalLoss(reports []Report, listed []string) (why string) {
	var names []string
	asIfNew := slices.Clone(reports)
	for i, r := range reports {
		asIfNew[i].HeldData = false
		if r.HeldData {
			names = append(names, r.ID.Name())
		}
	}
	if names == nil || BootstrapVoters(asIfNew, listed) == nil {
		return ""
	}
	return fmt.Sprintf("the catalog is lost: every control voter is empty, and there was data on %s. %s",
		strings.Join(names, ", "), totalLossRemedy)
}

// BootstrapBlocker says why a group without a catalog may not begin one, if it may not.
// With lost, waiting will not help.
func BootstrapBlocker(present []controlrpc.LastHeartbeat) (why string, lost bool) {
	var empty, used []string
	for _, member := range present {
		switch {
		case member.Service != controlrpc.Storage:
		case member.HoldsData:
			used = append(used, member.Node)
		default:
			empty = append(empty, member.Node)
		}
	}
	// The roster is in order of node, and lists one that has just restarted twice.
	empty = slices.Compact(empty)
	used = slices.Compact(used)
	switch {
	case len(used) > 0:
		return fmt.Sprintf("the catalog is lost: control has none, but storage has data on %s. %s",
			strings.Join(used, ", "), totalLossRemedy), true
	case len(empty) < minEmptyStorageNodes:
		return fmt.Sprintf("a new Riverbed is founded once %d storage nodes are running", minEmptyStorageNodes), false
	}
	return "", false
}

// HasQuorumWithout reports whether the voters that have reported make a majority without one of them.
func HasQuorumWithout(group []Server, reports []Report, id ServerID) bool {
	voters, others := 0, 0
	for _, server := range group {
		if !server.Votes {
			continue
		}
		voters++
		if server.ID != id && slices.ContainsFunc(reports, func(r Report) bool { return r.ID == server.ID }) {
			others++
		}
	}
	return 2*others > voters
}

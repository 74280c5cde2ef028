package diagnose

import (
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A fork marks the Riverbed as degraded at first, and is later only a note.
const (
	forkDegradesFor = time.Hour
	forkShownFor    = 7 * 24 * time.Hour
)

// Fork says that a node had records which their Feeds have gone on without.
type Fork struct {
	Ago time.Duration
	// Feeds leaves out the journals, and the ranges that keep consumers' progress.
	Feeds []string
}

func (n *node) oldCopy() []api.Finding {
	if !n.storage.OldCopy {
		return nil
	}
	return []api.Finding{{
		Code: api.FoundOldCopy, Condition: api.Degraded,
		What: fmt.Sprintf("Storage on %s runs from an old copy of its directory", n.Node),
		Why: "Another node has seen it further than it is now, " +
			"so it may have forgotten records that it acknowledged.",
		Doing: "It takes no part. Once the other copies of its ranges all answer, " +
			"it joins as a new member and is refilled.",
		Remedy: "Bring back every other storage node. If they are old copies too, put back newer directories, " +
			"or stop the newest and run `whitewater recover-storage` on it.",
	}}
}

func (n *node) fork() []api.Finding {
	fork := n.storage.Fork
	if fork == nil || fork.Ago > forkShownFor {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundFork, Condition: api.Degraded,
		What: fmt.Sprintf("Storage on %s had records that the Riverbed has gone on without", n.Node),
		Why: "While it was away, another node was started from an old copy of its directory. " +
			"Records acknowledged after that copy was taken are lost.",
		Doing:  "Its copy is never served. It is set aside, and the node is refilled from the others.",
		Remedy: "Write those records again from their source. Keep the node's damaged-<time> directory until then.",
	}
	if len(fork.Feeds) > 0 {
		const named = 10
		finding.Why += fmt.Sprintf(" That concerns %s: %s.",
			count(len(fork.Feeds), "Feed", "Feeds"), list(fork.Feeds[:min(len(fork.Feeds), named)]))
	}
	if fork.Ago > forkDegradesFor {
		finding.Condition = api.Healthy
	}
	return []api.Finding{finding}
}

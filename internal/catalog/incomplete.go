package catalog

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// MissingThrough is the stamp of the last record that the Build lacks because it had expired, or zero.
//
// Release 1 noted only where a Build began. That tells for a first Build, and for a forced one. Any other has the
// rows of the one before it, of which nothing is known.
func (g Build) MissingThrough() order.Stamp {
	if g.Whole || g.Missing > 0 || g.Number > 1 && !g.Forced {
		return g.Missing
	}
	return g.After
}

// Warnings go with every answer that the Build gives.
func (g Build) Warnings() []api.Warning {
	through := g.MissingThrough()
	if through == 0 {
		return nil
	}
	const message = "the rows may be incomplete: the Feed's records through %s had expired before they were built, " +
		"so a key that has had no record since is missing"
	at := api.Nanos(through).Time().UTC().Format(time.RFC3339)
	return []api.Warning{{Code: api.WarnIncomplete, Message: fmt.Sprintf(message, at)}}
}

// storeWarnings are those of the stores that a Pipe reads, whose gaps its outputs share.
func (s State) storeWarnings(p Pipe) (warnings []api.Warning) {
	for _, id := range slices.Compact([]uuid.UUID{p.Source, p.LookupStore()}) {
		store, _ := s.StateStores.Get(id)
		for _, warning := range store.Serving(false).Warnings() {
			warning.Message = fmt.Sprintf("in StateStore %s, %s", store.Name, warning.Message)
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// firstBuild is that of a Rowset which is being defined on the Feed. An index node settles where it begins.
func (p Proposal) firstBuild(feed Feed) Build {
	build := Build{Number: 1}
	if extent := p.extentOf(feed.ID); extent != nil {
		build.Missing = extent.Expired
	}
	return build
}

// InMessage is warnings as they end a statement's message.
func InMessage(warnings []api.Warning) (text string) {
	for _, warning := range warnings {
		text += "; warning: " + warning.Message
	}
	return text
}

package command

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Renewed makes such a catalog safe to use. Mirrors may hold what it has lost: under a new id, they start
// afresh. And one of the lost changes may have lifted a History Policy, which would now take records.
func Renewed(state catalog.State, id uuid.UUID) catalog.State {
	state = catalog.WithoutHistoryPolicies(state)
	state.Riverbed = id
	return state
}

// HistoryPolicies tells an operator how to set again those that Renewed drops.
func HistoryPolicies(state catalog.State) string {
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
	return "Its History Policies are dropped, since one that has been lifted would take records. " +
		"To set them again:\n" + script.String()
}

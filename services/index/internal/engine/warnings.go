package engine

import (
	"fmt"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Warnings say what a read of the rows cannot show. Those about other keys than it names are left out of a lookup.
func (s *State) Warnings(scans, byNamedKey bool) (warnings []api.Warning) {
	warn := func(code api.WarningCode, count uint64, message string) {
		if count > 0 {
			warnings = append(warnings, api.Warning{Code: code, Count: count, Message: fmt.Sprintf(message, count)})
		}
	}
	warn(api.WarnOutdated, s.Untraced, "some rows may be outdated: %d records could not be applied to rows from "+
		"before the upgrade; a REBUILD mends that")
	if scans {
		warn(api.WarnUnfit, s.Unfit, "keys whose latest record does not fit, or lost a unique claim, have no row "+
			"(%d); INSPECT UNFIT lists them")
	}
	if byNamedKey {
		warn(api.WarnUnread, s.Unread, "rows whose payload is not JSON, or whose field holds an object, an array or "+
			"broken text, are listed under null (%d)")
	}
	return warnings
}

package replica

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// maxRuns bounds a Lineage. A witness that has been away for more restarts than this cannot tell anything.
const maxRuns = 1024

// begin adds the run that has ended, and names the next. Along any lineage names rise, whatever the clock does.
func (l Lineage) begin(last catalog.StoreVersion, now int64) (Lineage, catalog.StoreVersion) {
	if last.Run != 0 {
		l.Runs = append(slices.Clip(l.Runs), last)
	}
	if excess := len(l.Runs) - maxRuns; excess > 0 {
		l.Runs = l.Runs[excess:]
		l.Since = max(l.Since, l.Runs[0].Run)
	}
	return l, catalog.StoreVersion{Run: max(now, last.Run+1, l.Since)}
}

// covers reports whether a store that is now at one version has been through another.
func (l Lineage) covers(now, seen catalog.StoreVersion) bool {
	reached := func(end catalog.StoreVersion) bool { return end.Run == seen.Run && end.Writes >= seen.Writes }
	return seen.Run == 0 || seen.Run < l.Since || reached(now) || slices.ContainsFunc(l.Runs, reached)
}

// Accepted is the Lineage of an old copy that is to count as the store from now on.
func (l Lineage) Accepted(now int64) Lineage {
	l.Since = max(l.Since, now, l.Missed.Run+1)
	l.Missed = catalog.StoreVersion{}
	return l
}

package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func rowsetFindings(rowsets []Rowset) (found []api.Finding) {
	for _, r := range rowsets {
		found = slices.Concat(found, stoppedCopies(r), unfitKeys(r))
	}
	return found
}

func stoppedCopies(r Rowset) []api.Finding {
	var stopped []string
	var problem string
	for _, c := range r.Copies {
		if c.Problem != "" {
			stopped = append(stopped, c.Node)
			problem = c.Problem
		}
	}
	if stopped == nil {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundCopiesStopped, Condition: api.Degraded, Kind: r.Kind, Name: r.Name,
		What:  fmt.Sprintf("%s %s has stopped on %s", nouns[r.Kind], r.Name, list(stopped)),
		Why:   sentence(problem),
		Doing: "Its other copies serve it.",
		Remedy: fmt.Sprintf("Mend that, and see each copy with `INSPECT %s %s`.",
			strings.ToUpper(nouns[r.Kind]), r.Name),
	}
	if len(stopped) == len(r.Copies) {
		finding.Doing = "No copy takes new rows. Each keeps trying."
	}
	return []api.Finding{finding}
}

// unfitKeys goes by the furthest copy, and is Degraded if most keys have no row. It quotes no record, since whoever
// asks may be denied the rows.
func unfitKeys(r Rowset) []api.Finding {
	var furthest api.CopyStatus
	for _, c := range r.Copies {
		if c.Sequence >= furthest.Sequence {
			furthest = c
		}
	}
	if furthest.Unfit == 0 {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundRowsUnfit, Condition: api.Healthy, Kind: r.Kind, Name: r.Name,
		What:  fmt.Sprintf("%s %s has no row for %s", nouns[r.Kind], r.Name, count(furthest.Unfit, "key", "keys")),
		Why:   "The latest record of each does not fit, or wants a unique value that another row has.",
		Doing: "It keeps those records aside, and warns whoever reads it.",
		Remedy: fmt.Sprintf("See why with `INSPECT UNFIT FOR %s %s`, and append records that fit, or tombstones.",
			strings.ToUpper(nouns[r.Kind]), r.Name),
	}
	if furthest.Unfit > uint64(furthest.Rows) {
		finding.Condition = api.Degraded
	}
	return []api.Finding{finding}
}

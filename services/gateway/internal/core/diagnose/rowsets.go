package diagnose

import (
	"fmt"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func rowsetFindings(rowsets []Rowset) (found []api.Finding) {
	for _, r := range rowsets {
		var stopped []string
		var problem string
		for _, c := range r.Copies {
			if c.Problem != "" {
				stopped = append(stopped, c.Node)
				problem = c.Problem
			}
		}
		if stopped == nil {
			continue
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
		found = append(found, finding)
	}
	return found
}

package diagnose

import (
	"fmt"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func controlFindings(c Cluster) []api.Finding {
	if c.Leader != "" {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundNoLeader, Condition: api.Failing,
		What: "Control has no leader, so nothing can be created, changed or listed",
		Doing: fmt.Sprintf("Appends and reads go on, by the catalog as it was %s ago, "+
			"until that is older than --max-catalog-age. Ranges still fail over.", duration(c.CatalogAge)),
	}
	if c.Live == nil {
		finding.What = "Control cannot be reached, so nothing can be created, changed or listed"
		finding.Why = "No voter answers this gateway: all are down, or the gateway is cut off from them."
		finding.Remedy = "Ask another gateway. If it says the same, start the control voters."
		return []api.Finding{finding}
	}
	var silent []string
	voting := 0
	for _, voter := range c.Live.Voters {
		if !voter.Votes {
			continue
		}
		voting++
		if !voter.Running {
			silent = append(silent, voter.Name)
		}
	}
	running := voting - len(silent)
	majority := voting/2 + 1
	if running < majority && silent != nil {
		finding.Why = fmt.Sprintf("It needs %d of its %d voters, and %s %s silent.",
			majority, voting, list(silent), plural(len(silent), "is", "are"))
		finding.Remedy = fmt.Sprintf("Start control on %s. If their data is gone for good, "+
			"see `whitewater recover-control --help`.", list(silent))
	} else {
		finding.Why = "Enough voters are running, so they are holding an election, or cannot reach each other."
		finding.Remedy = "Ask again in a few seconds. " +
			"If this lasts, check the network between the voters, and their logs."
	}
	return []api.Finding{finding}
}

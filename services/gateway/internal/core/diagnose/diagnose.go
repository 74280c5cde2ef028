// Package diagnose turns facts about a Riverbed into plain words: what is wrong, why,
// what the Riverbed is doing about it, and what is left for a person to do.
//
// It claims only what the facts show. Where one cause has many effects, such as a node
// that is down, it names the cause once.
//
// The package touches no clock, disk or socket.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// These bound a Diagnosis, however large the Riverbed.
const (
	maxFindingsOfAKind = 10
	maxReplicaSets     = 64
	maxConsumers       = 50
)

// Of makes the Diagnosis.
func Of(f Facts) api.Diagnosis {
	nodes := chartOf(f)
	found := slices.Concat(
		nodes.quorumFindings(), controlFindings(f.Cluster), nodes.findings(),
		rowsetFindings(f.Rowsets), pipeFindings(f), consumerFindings(f),
	)
	slices.SortStableFunc(found, func(a, b api.Finding) int { return worseFirst(a.Condition, b.Condition) })

	d := api.Diagnosis{
		Condition: api.Healthy, Findings: []api.Finding{}, Gateway: f.Gateway, Leader: f.Leader,
		Nodes: nodes.standings(), ReplicaSets: nodes.replicaSets(), Feeds: f.Feeds, Ranges: len(f.Ranges),
	}
	d.Consumers, d.Lag = consumerStandings(f)
	problems, ofKind := 0, map[api.FindingCode]int{}
	for _, finding := range found {
		if finding.Condition != api.Healthy {
			problems++
		}
		if ofKind[finding.Code]++; ofKind[finding.Code] > maxFindingsOfAKind {
			d.Omitted++
		} else {
			d.Findings = append(d.Findings, finding)
		}
	}
	switch problems {
	case 0:
		d.Summary = fmt.Sprintf("%s up, with %s in %s.", count(len(d.Nodes), "node is", "nodes are"), count(f.Feeds, "Feed", "Feeds"), count(d.Ranges, "range", "ranges"))
	case 1:
		d.Condition, d.Summary = found[0].Condition, found[0].What+"."
	default:
		d.Condition, d.Summary = found[0].Condition, fmt.Sprintf("%s. There %s.", found[0].What, plural(problems-1, "is 1 more problem", fmt.Sprintf("are %d more problems", problems-1)))
	}
	return d
}

func worseFirst(a, b api.Condition) int {
	order := []api.Condition{api.Failing, api.Degraded, api.Healthy}
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}

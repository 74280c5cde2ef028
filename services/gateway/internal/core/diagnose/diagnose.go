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
	nodes := topologyOf(f)
	found := slices.Concat(
		nodes.quorumFindings(), controlFindings(f.Cluster), nodes.findings(),
		rowsetFindings(f.Rowsets), pipeFindings(f), consumerFindings(f), quotaFindings(f.Quotas),
	)
	slices.SortStableFunc(found, func(a, b api.Finding) int { return worseFirst(a.Condition, b.Condition) })

	d := api.Diagnosis{
		Condition: api.Healthy, Findings: []api.Finding{}, Gateway: f.Gateway, Leader: f.Leader,
		Nodes: nodes.standings(), ReplicaSets: nodes.replicaSets(), Feeds: f.Feeds, Ranges: len(f.Ranges),
	}
	d.Consumers, d.Lag = consumerStandings(f)
	problems := 0
	ofKind := map[api.FindingCode]int{}
	for _, finding := range found {
		if finding.Condition != api.Healthy {
			problems++
		}
		ofKind[finding.Code]++
		if ofKind[finding.Code] > maxFindingsOfAKind {
			d.Omitted++
		} else {
			d.Findings = append(d.Findings, finding)
		}
	}
	if problems == 0 {
		d.Summary = fmt.Sprintf("%s up, with %s in %s.", count(len(d.Nodes), "node is", "nodes are"),
			count(f.Feeds, "Feed", "Feeds"), count(d.Ranges, "range", "ranges"))
		return d
	}
	worst := found[0]
	d.Condition = worst.Condition
	d.Summary = worst.What + "."
	if others := problems - 1; others > 0 {
		d.Summary += fmt.Sprintf(" There %s %d more %s.",
			plural(others, "is", "are"), others, plural(others, "problem", "problems"))
	}
	return d
}

func worseFirst(a, b api.Condition) int {
	order := []api.Condition{api.Failing, api.Degraded, api.Healthy}
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}

package diagnose

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A quota that slows a Domain is doing its job, and is only a note. One that stops its writes needs a person.
func quotaFindings(domains []api.Domain) (found []api.Finding) {
	for _, d := range domains {
		note := func(finding api.Finding) {
			finding.Kind, finding.Name = api.KindDomain, d.Name
			found = append(found, finding)
		}
		quota, use := d.Quota, d.QuotaUse
		if quota.StoredBytes > 0 && use.StoredBytes >= quota.StoredBytes {
			note(api.Finding{
				Code: api.FoundQuotaFull, Condition: api.Degraded,
				What: fmt.Sprintf("Domain %s stores all that its quota allows", d.Name),
				Why: fmt.Sprintf("It has %s, and may have %s.",
					humanize.IBytes(use.StoredBytes), humanize.IBytes(quota.StoredBytes)),
				Doing:  "Its writes are refused, and Pipes that write to it wait. Reads, deletes and drops work.",
				Remedy: "Drop Feeds, delete rows or set a History Policy, or raise the quota with `wwctl quota set`.",
			})
		}
		if use.WritesLimited && quota.WriteBytes > 0 {
			note(limiting(d.Name, "writes", quota.WriteBytes))
		}
		if use.ReadsLimited && quota.ReadBytes > 0 {
			note(limiting(d.Name, "reads", quota.ReadBytes))
		}
	}
	return found
}

func limiting(domain, flow string, limit uint64) api.Finding {
	return api.Finding{
		Code: api.FoundQuotaLimiting, Condition: api.Healthy,
		What:   fmt.Sprintf("The %s of Domain %s are held to its quota", flow, domain),
		Why:    fmt.Sprintf("Its clients and Pipes ask for more than %s a second.", humanize.IBytes(limit)),
		Doing:  "Streams and Pipes are slowed, and requests are told when to come again.",
		Remedy: "If the Domain should have more, raise the quota with `wwctl quota set`.",
	}
}

package core

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// AdmitWrite refuses a key that can write to only one Domain, if that is past its rate. A front door may ask in order
// to refuse before it reads a request. It need not, since each operation is held to its quota by itself.
func (r *Request) AdmitWrite() error {
	if !r.limited() || !r.core.quotas.LimitsWrites() {
		return nil
	}
	domain, sole := r.core.catalog.State().SoleDomain(r.principal.Key(), api.Write)
	if !sole {
		return nil
	}
	return r.core.quotas.Admit(domain.ID, quota.Write)
}

var quotaUsed = metrics.Gauge("whitewater_quota_used_ratio",
	"How much of a limit a Domain uses in the whole Riverbed, for the ten fullest of each limit")

func (c *Core) showQuotas(_ context.Context, s metrics.Scrape) {
	fullest := map[string]metrics.Top{}
	for domain := range c.catalog.State().Domains.All() {
		if !domain.Quota.IsSet() {
			continue
		}
		add := func(name string, used, limit uint64) {
			if ranked := fullest[name]; limit > 0 {
				ranked.Add(domain.Name, float64(used)/float64(limit))
				fullest[name] = ranked
			}
		}
		use := c.quotas.Use(domain.ID)
		add("write_bytes", use.WriteBytes, domain.Quota.WriteBytes)
		add("read_bytes", use.ReadBytes, domain.Quota.ReadBytes)
		add("stored_bytes", use.StoredBytes, domain.Quota.StoredBytes)
		add("feeds", use.Feeds, domain.Quota.Feeds)
	}
	for name, ranked := range fullest {
		s.PutNamed(quotaUsed, "domain", ranked, "limit", name)
	}
}

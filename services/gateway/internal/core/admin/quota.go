package admin

import (
	"encoding/json"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// describeDomain adds the use of its quota to what the catalog says of a Domain.
func (s Service) describeDomain(access catalog.Access, c api.Describe) (api.Result, error) {
	result, err := access.Query(c)
	var domain api.Domain
	if err == nil {
		err = json.Unmarshal(result.Data, &domain)
	}
	if err != nil || domain.Quota == nil {
		return result, err
	}
	domain.QuotaUse = new(s.Quotas.Use(domain.ID))
	result.Data, err = json.Marshal(domain)
	return result, err
}

// domainsWithQuotas lists those that the caller may describe, each with its use.
func (s Service) domainsWithQuotas(access catalog.Access) (views []api.Domain) {
	for domain := range access.Domains.All() {
		if domain.Quota.IsSet() && access.OverDomain(api.Read, domain.Name) == nil {
			view := domain.View()
			view.QuotaUse = new(s.Quotas.Use(domain.ID))
			views = append(views, view)
		}
	}
	return views
}

// checkRoomToBuild refuses to begin another copy of a Feed's data in a Domain that is full.
func (s Service) checkRoomToBuild(state catalog.State, command api.Command) error {
	var name string
	switch c := command.(type) {
	case api.DefineIndex:
		if _, there := state.Indexes.Named(c.Name); !there {
			name = c.Name
		}
	case api.DefineStateStore:
		if _, there := state.StateStores.Named(c.Name); !there && c.Source.Kind == api.SourceFeed {
			name = c.Name
		}
	case api.AlterStateStore:
		if c.AddKey != nil {
			name = c.Name
		}
	}
	if name == "" {
		return nil
	}
	return s.Quotas.CheckRoom(state.DomainOfName(name).ID)
}

package catalog

import "github.com/google/uuid"

func (s *State) putDomain(d Domain) {
	s.touch(&d.Meta)
	s.Domains = s.Domains.with(d)
}

func (s *State) createDomain(p Proposal, statement, name string) (Effect, error) {
	if err := checkFree(s.Domains, name); err != nil {
		return Effect{}, err
	}
	domain := Domain{Meta: p.newRow(name, uuid.Nil)}
	s.putDomain(domain)
	return Effect{Result: NewResult(statement, domain.View(), "created Domain %s", name)}, nil
}

func (s *State) dropDomain(name string) (Effect, error) {
	domain, err := s.Domain(name)
	if err != nil {
		return Effect{}, err
	}
	if feed, ok := first(s.Feeds.Under(domain.ID)); ok {
		return Effect{}, notAllowed("Domain %s still owns Feeds", name).WithRemedy("drop them first, starting with DROP FEED %s", feed.Name)
	}
	domain.Dropped = true
	s.putDomain(domain)
	return Effect{Result: NewResult("DROP", domain.View(), "dropped Domain %s", name)}, nil
}

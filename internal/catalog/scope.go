package catalog

import "github.com/whitewater-go/whitewater/pkg/api"

// scoped finds the active Domain or Feed.
func (s State) scoped(scope api.Scope) (Meta, error) {
	if scope.Kind == api.KindFeed {
		feed, err := s.Feed(scope.Name)
		return feed.Meta, err
	}
	domain, err := s.Domain(scope.Name)
	return domain.Meta, err
}

func (a Access) manageScope(scope api.Scope) error {
	if scope.Kind == api.KindFeed {
		return a.manageFeed(scope.Name)
	}
	return a.ThroughoutDomain(api.Manage, scope.Name)
}

package catalog

import "github.com/whitewater-go/whitewater/pkg/api"

// IsQuery reports whether a command only reads.
func IsQuery(command api.Command) bool {
	switch command.(type) {
	case api.Describe, api.Show:
		return true
	}
	return false
}

// Query answers a command for which IsQuery holds.
func (s State) Query(command api.Command) (api.Result, error) {
	switch c := command.(type) {
	case api.Describe:
		return s.describe(c)
	case api.Show:
		return s.show(c)
	}
	return api.Result{}, api.Errorf(api.NotSupported, "the command %s is not a query", command.Tag())
}

func (s State) describe(c api.Describe) (api.Result, error) {
	switch c.Kind {
	case api.KindDomain, api.KindSpace:
		return describe(s.Domains, "Domain", c.Name, Domain.View)
	case api.KindFeed:
		return describe(s.Feeds, "Feed", c.Name, Feed.View)
	case api.KindWriter:
		return describe(s.Writers, "Writer", c.Name, Writer.View)
	}
	return api.Result{}, unknownKind(c.Kind)
}

func (s State) show(c api.Show) (api.Result, error) {
	switch c.Kind {
	case api.ListDomains, api.ListSpaces:
		return show(s.Domains, "Domains", Domain.View), nil
	case api.ListFeeds:
		return show(s.Feeds, "Feeds", Feed.View), nil
	case api.ListWriters:
		return show(s.Writers, "Writers", Writer.View), nil
	}
	return api.Result{}, api.Errorf(api.NotSupported, "showing %.64q is not supported", c.Kind).WithRemedy("show domains, feeds or writers")
}

func describe[R Row, View any](t Table[R], kind, name string, view func(R) View) (api.Result, error) {
	row, err := find(t, kind, name)
	if err != nil {
		return api.Result{}, err
	}
	return NewResult("DESCRIBE", view(row), "%s %s", kind, name), nil
}

func show[R Row, View any](t Table[R], kinds string, view func(R) View) api.Result {
	views := []View{}
	for row := range t.All() {
		views = append(views, view(row))
	}
	return NewResult("SHOW", views, "showing %s", kinds)
}

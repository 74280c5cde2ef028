package catalog

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var namePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(\.[a-z][a-z0-9]*)*$`)

// CheckName refuses what cannot name a resource.
func CheckName(name string) error {
	if len(name) > api.MaxNameBytes || !namePattern.MatchString(name) {
		return api.Errorf(api.InvalidName, "invalid name: %.80q", name).
			WithRemedy("use up to %d lowercase letters and digits, in dotted parts that each begin with a letter, such as shop.orders", api.MaxNameBytes)
	}
	return nil
}

// Domain finds an active Domain, or says that there is none.
func (s State) Domain(name string) (Domain, error) { return find(s.Domains, "Domain", name) }

// Feed finds an active Feed, or says that there is none.
func (s State) Feed(name string) (Feed, error) { return find(s.Feeds, "Feed", name) }

// FeedByID finds an active Feed whatever its name is now, or says that there is none.
func (s State) FeedByID(id uuid.UUID) (Feed, error) {
	feed, ok := s.Feeds.Get(id)
	if !ok || feed.Dropped {
		return feed, api.Errorf(api.NotFound, "resource not found: Feed %s has been dropped", cmp.Or(feed.Name, id.String())).
			WithRemedy("see what there is with SHOW FEEDS")
	}
	return feed, nil
}

// Writer finds an active Writer, or says that there is none.
func (s State) Writer(name string) (Writer, error) { return find(s.Writers, "Writer", name) }

func find[R Row](t Table[R], kind, name string) (R, error) {
	row, ok := t.Named(name)
	if ok {
		return row, nil
	}
	if err := CheckName(name); err != nil {
		return row, err
	}
	return row, api.Errorf(api.NotFound, "resource not found: %s %s", kind, name).
		WithRemedy("create it first, or see what there is with SHOW %sS", strings.ToUpper(kind))
}

// checkFree refuses a name that is malformed or in use. SDKs swallow a refusal
// that says "exists", so no other one may use that word.
func checkFree[R Row](t Table[R], name string) error {
	if _, taken := t.Named(name); taken {
		return api.Errorf(api.AlreadyExists, "resource already exists: %s", name).WithRemedy("use it, or choose another name")
	}
	return CheckName(name)
}

// owningDomain is the longest Domain that the name lies under.
func (s State) owningDomain(name string) (Domain, error) {
	for end := strings.LastIndexByte(name, '.'); end > 0; end = strings.LastIndexByte(name[:end], '.') {
		if domain, ok := s.Domains.Named(name[:end]); ok {
			return domain, nil
		}
	}
	head, _, dotted := strings.Cut(name, ".")
	if !dotted {
		return Domain{}, api.Errorf(api.NotFound, "resource not found: Domain for %s", name).
			WithRemedy("begin the name with a Domain's, as in shop.%s", name)
	}
	return Domain{}, api.Errorf(api.NotFound, "resource not found: Domain %s", head).WithRemedy("run CREATE DOMAIN %s first", head)
}

func notAllowed(format string, args ...any) *api.Error {
	return api.Errorf(api.NotAllowed, format, args...).WithContext("operation is not allowed")
}

package catalog

import (
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxKeys bounds the API keys that have not been revoked.
const maxKeys = 4096

// Key is an API key's row. Its Parent derives from its Digest, so that a bearer's
// key is found in one step. It is Dropped once it is revoked.
type Key struct {
	Meta
	Digest    string    `json:"digest"`
	Role      uuid.UUID `json:"role"`
	ExpiresAt *int64    `json:"expires_at_ns,omitempty"`
	RevokedAt *int64    `json:"revoked_at_ns,omitempty"`
}

func (k Key) links() []uuid.UUID { return []uuid.UUID{k.Role} }

func (k Key) works(now int64) bool { return !k.Dropped && (k.ExpiresAt == nil || now < *k.ExpiresAt) }

func (k Key) view() api.Key {
	return api.Key{
		ID:        k.ID,
		Resource:  k.resource(),
		Digest:    k.Digest,
		RoleID:    k.Role,
		ExpiresAt: k.ExpiresAt,
		RevokedAt: k.RevokedAt,
	}
}

var keyLabel = label{noun: "API key", plural: "API keys"}

var keyOperations = []operation{
	change(adminOnly, (*State).issueKey),
	change(adminOnly, (*State).revokeKey),
}

func digestID(digest string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(digest)) }

// KeyWithDigest finds a key that has not been revoked. It may have expired.
func (s State) KeyWithDigest(digest string) (Key, bool) {
	for key := range s.Keys.Under(digestID(digest)) {
		if key.Digest == digest {
			return key, true
		}
	}
	return Key{}, false
}

// HasRevoked reports whether a key with the digest has been revoked, and is still listed. It looks at every key.
func (s State) HasRevoked(digest string) bool {
	for key := range s.Keys.Since(0) {
		if key.Dropped && key.Digest == digest {
			return true
		}
	}
	return false
}

func (s *State) issueKey(p Proposal, c api.IssueKey) (Effect, error) {
	role, err := s.role(c.Role)
	digest := strings.ToLower(c.Digest)
	key := Key{Meta: p.newRow(c.Name, digestID(digest)), Digest: digest, Role: role.ID, ExpiresAt: c.ExpiresAt}
	if holder, taken := s.Keys.Named(c.Name); taken {
		if !holder.sameTerms(key) {
			return Effect{}, errTaken(c.Name).WithRemedy("choose another name, or run REVOKE API KEY %s first", c.Name)
		}
		return done("ISSUE API KEY", holder.view(), "API key %s was there already", c.Name)
	}
	switch twin, reused := s.KeyWithDigest(digest); {
	case err != nil:
		return Effect{}, err
	case reused:
		return Effect{}, api.Disallow("API key %s has the same secret", twin.Name).
			WithRemedy("make a new secret for each key")
	case c.ExpiresAt != nil && *c.ExpiresAt <= p.Now:
		return Effect{}, api.Disallow("the expiry %d has passed", *c.ExpiresAt).
			WithRemedy("give it in nanoseconds since 1970; it is now %d", p.Now)
	case s.Keys.Len() >= maxKeys:
		return Effect{}, api.Disallow("there are %d API keys, which is the limit", maxKeys).
			WithRemedy("revoke those that have expired or are not in use")
	}
	put(s, &s.Keys, key)
	return done("ISSUE API KEY", key.view(), "issued API key %s for Role %s", c.Name, c.Role)
}

func (k Key) sameTerms(other Key) bool {
	sameExpiry := k.ExpiresAt == other.ExpiresAt
	if k.ExpiresAt != nil && other.ExpiresAt != nil {
		sameExpiry = *k.ExpiresAt == *other.ExpiresAt
	}
	return k.Digest == other.Digest && k.Role == other.Role && sameExpiry
}

func (s *State) revokeKey(p Proposal, c api.RevokeKey) (Effect, error) {
	key, ok := s.Keys.Named(c.Name)
	if !ok {
		return Effect{}, keyLabel.missing(c.Name).WithRemedy("see what there is with SHOW API KEYS")
	}
	key.Dropped = true
	key.RevokedAt = &p.Now
	put(s, &s.Keys, key)
	return done("REVOKE API KEY", key.view(), "revoked API key %s", c.Name)
}

// showKeys lists every key to a caller who reads everything, and to any other its own.
func (a Access) showKeys(c api.Show) api.Result {
	const prefixDigits = 16
	var views []api.KeySummary
	all := a.ReadsAll() == nil
	for k := range a.Keys.Since(0) {
		if role, _ := a.Roles.Get(k.Role); all || k.ID == a.key.ID {
			views = append(views, api.KeySummary{
				ID:           k.ID,
				Resource:     k.resource(),
				Role:         role.Name,
				DigestPrefix: k.Digest[:prefixDigits],
				ExpiresAt:    k.ExpiresAt,
				RevokedAt:    k.RevokedAt,
			})
		}
	}
	return sortedPage(c, keyLabel.plural, views, func(k api.KeySummary) string {
		if k.Status == api.Dropped {
			return k.Name + "/" + k.ID.String() // revoked keys may share a name
		}
		return k.Name
	})
}

package catalog

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Ownership ties a row to a Role. A Reader, a Writer or a Subscription is for its owner alone to use. A Pipe, a
// StateStore or an Index copies data with its owner's rights.
type Ownership struct {
	// Owner is zero for what the bootstrap key or Release 1 made.
	Owner uuid.UUID `json:"owner,omitzero"`
	// Unclaimed says that the first Role to use it becomes its Owner. With neither, it is shared.
	Unclaimed bool `json:"unclaimed,omitempty"`
}

func (o *Ownership) ownership() *Ownership { return o }

// maker is the owner of a new Pipe, StateStore or Index.
func (p Proposal) maker(s State) Ownership {
	if p.Rules < RightsFollowData {
		return Ownership{}
	}
	return Ownership{Owner: p.access(s).key.Role}
}

// user is the owner of a new Reader, Writer or Subscription. An administrator declares those for others.
func (p Proposal) user(s State) Ownership {
	if p.access(s).Admin() == nil {
		return Ownership{Unclaimed: p.Rules >= RightsFollowData}
	}
	return p.maker(s)
}

// ownerName is empty if there is no owner.
func (s State) ownerName(o Ownership) string {
	if role, _ := s.Roles.Get(o.Owner); s.Roles.Has(o.Owner) {
		return role.Name
	}
	if o.Owner != uuid.Nil {
		return "(dropped)"
	}
	return ""
}

func (a Access) owns(o Ownership) bool { return o.Owner != uuid.Nil && o.Owner == a.key.Role }

// checkOwner refuses what belongs to another Role, to any but an administrator.
func (a Access) checkOwner(l label, name string, o Ownership) error {
	if o.Owner == uuid.Nil || a.owns(o) || a.Admin() == nil {
		return nil
	}
	return api.Errorf(api.Unauthorized, "invalid Admin API key: %s %s belongs to another Role than that of key %s",
		l.noun, name, a.key.Name).
		WithRemedy("create a %s of your own, or have its owner run SET OWNER", l.noun)
}

// PipeStopped says why a Pipe may copy nothing at the given time, or is nil.
func (s State) PipeStopped(p Pipe, now int64) error {
	if p.Owner == uuid.Nil {
		return nil
	}
	owner := s.accessOf(p.Owner)
	sub, _ := s.Subscriptions.Get(p.Subscription)
	lookedUp, _ := s.Rowset(p.LookupStore())
	var lost string
	switch {
	case !s.hasWorkingKey(p.Owner, now):
		lost = noWorkingKey
	case !owner.readsSourcesOf(p):
		lost = "may no longer read its source"
	case owner.checkOwner(subscriptionLabel, sub.Name, sub.Ownership) != nil:
		lost = "no longer owns its Subscription"
	case p.Operation.Enriches() && !owner.may(api.Read, lookedUp.target()):
		lost = "may no longer read the store in which it looks rows up"
	}
	for _, id := range p.links() {
		feed, _ := s.Feeds.Get(id)
		if written, _ := s.provenanceOf(id); !s.isPartOfPipe(feed) && !owner.may(api.Write, written.target()) {
			lost = cmp.Or(lost, "may no longer write its output")
		}
	}
	return errStopped(pipeLabel, p.Name, lost)
}

// RowsetStopped says why a StateStore or an Index may not follow its Feed at the given time, or is nil.
func (s State) RowsetStopped(r Rowset, now int64) error {
	if r.Owner == uuid.Nil || r.Manual || !s.Feeds.Has(r.Feed) {
		return nil
	}
	var lost string
	switch feed, _ := s.Feeds.Get(r.Feed); {
	case !s.hasWorkingKey(r.Owner, now):
		lost = noWorkingKey
	case !s.accessOf(r.Owner).may(api.Read, feed.target()):
		lost = "may no longer read its Feed"
	}
	return errStopped(r.label(), r.Name, lost)
}

const noWorkingKey = "has been dropped, or has no key left that works"

// errStopped names neither the Role nor the source, which whoever reads it may have no right to see.
func errStopped(l label, name, lost string) error {
	if lost == "" {
		return nil
	}
	return api.Errorf(api.RightLost, "%s %s has stopped, because the Role that owns it %s", l.noun, name, lost).
		WithRemedy("have an administrator give that back, or choose another Role with SET OWNER; it then goes on")
}

// hasWorkingKey lets a Role replace its keys without stopping what they made.
func (s State) hasWorkingKey(role uuid.UUID, now int64) bool {
	for key := range s.Keys.Linked(role) {
		if key.works(now) {
			return s.Roles.Has(role)
		}
	}
	return false
}

// permitSetOwner lets an owner give away what it uses. Choosing whose rights a copy has is for an administrator.
func permitSetOwner(a Access, c api.SetOwner) error {
	if c.FirstUse {
		return a.permitClaim(c)
	}
	var o Ownership
	var see func(Access, string) error
	switch c.Kind {
	case api.KindReader:
		reader, _ := a.Readers.Named(c.Name)
		o, see = reader.Ownership, readers.see
	case api.KindWriter:
		writer, _ := a.Writers.Named(c.Name)
		o, see = writer.Ownership, writers.see
	case api.KindSubscription:
		sub, _ := a.Subscriptions.Named(c.Name)
		o, see = sub.Ownership, subscriptions.see
	default:
		return a.Admin()
	}
	mayYetBeMade := a.prechecking && o.Owner == uuid.Nil && see(a, c.Name) == nil
	if a.owns(o) || mayYetBeMade {
		return nil
	}
	return a.Admin()
}

func (s *State) setOwner(p Proposal, c api.SetOwner) (Effect, error) {
	if c.FirstUse {
		return s.claim(p, c)
	}
	var to Ownership
	if c.Role != "" {
		role, err := s.role(c.Role)
		if err != nil {
			return Effect{}, err
		}
		to.Owner = role.ID
	}
	switch c.Kind {
	case api.KindReader:
		return handOver(s, readers, c.Name, to)
	case api.KindWriter:
		return handOver(s, writers, c.Name, to)
	case api.KindSubscription:
		return handOver(s, subscriptions, c.Name, to)
	case api.KindStateStore:
		return handOver(s, stateStores, c.Name, to)
	case api.KindIndex:
		return handOver(s, indexes, c.Name, to)
	default:
	}
	pipe, _ := s.Pipes.Named(c.Name)
	if own, ok := s.Subscriptions.Get(subscriptionPart.of(pipe.ID)); ok {
		own.Ownership = to
		put(s, &s.Subscriptions, own)
	}
	if to.Owner != uuid.Nil {
		s.claimSubscription(p.accessOf(*s, to.Owner), pipe.Subscription)
	}
	return handOver(s, pipes, c.Name, to)
}

func handOver[R Row, View any, Owned interface {
	*R
	ownership() *Ownership
}](s *State, r resource[R, View], name string, to Ownership) (Effect, error) {
	row, err := r.find(*s, name)
	if err != nil {
		return Effect{}, err
	}
	*Owned(&row).ownership() = to
	put(s, r.table(s), row)
	if to.Owner == uuid.Nil {
		return done("SET OWNER", row.meta().resource(), "%s %s now has no owner", r.noun, name)
	}
	return done("SET OWNER", row.meta().resource(), "gave %s %s to Role %s", r.noun, name, s.ownerName(to))
}

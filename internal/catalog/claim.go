package catalog

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Reader, a Writer or a Subscription that an administrator declares goes to the first Role that uses it. A Writer's
// session and a Pipe claim as they are applied. Other uses do not pass through control, so a gateway first sends a
// SetOwner with FirstUse. The log orders rival claims, and the later one is refused as any use of another's is.

func (a Access) claims(o Ownership) bool { return o.Unclaimed && a.Admin() != nil }

// WouldClaim reports whether using the named Reader or Subscription would make the caller's Role its owner.
func (a Access) WouldClaim(kind api.Kind, name string) bool {
	if kind == api.KindReader {
		reader, _ := a.Readers.Named(name)
		return a.claims(reader.Ownership)
	}
	sub, _ := a.Subscriptions.Named(name)
	return a.claims(sub.Ownership)
}

func (a Access) permitClaim(c api.SetOwner) error {
	if c.Kind == api.KindReader {
		return a.UseReader(c.Name)
	}
	return a.UseSubscription(c.Name)
}

func (s *State) claim(p Proposal, c api.SetOwner) (Effect, error) {
	caller := p.access(*s)
	if caller.WouldClaim(c.Kind, c.Name) {
		if c.Kind == api.KindReader {
			return handOver(s, readers, c.Name, Ownership{Owner: caller.Role()})
		}
		return handOver(s, subscriptions, c.Name, Ownership{Owner: caller.Role()})
	}
	k, _ := kindOf(c.Kind) // the command has been validated
	row, err := k.lookUp(*s, c.Name)
	if err != nil {
		return Effect{}, err
	}
	return done("SET OWNER", row.resource(), "left %s %s as it was", k.names().noun, c.Name)
}

// claimSubscription is for a Pipe that is to run with a Role's rights. It returns what to add to the statement's
// message, which is also its audit event's.
func (s *State) claimSubscription(user Access, id uuid.UUID) (note string) {
	sub, _ := s.Subscriptions.Get(id)
	note = user.take(subscriptionLabel, sub.Name, &sub.Ownership)
	if note != "" {
		put(s, &s.Subscriptions, sub)
	}
	return note
}

// take makes the caller's Role the owner of what it claims, and returns a note of that, or none.
func (a Access) take(l label, name string, o *Ownership) (note string) {
	if !a.claims(*o) {
		return ""
	}
	*o = Ownership{Owner: a.Role()}
	return fmt.Sprintf("; gave %s %s to Role %s", l.noun, name, a.ownerName(*o))
}

// Package membership decides who belongs: which services are running, from their
// heartbeats, and which voters control's Raft group should have.
//
// The package touches no clock, disk or socket.
package membership

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

const (
	// AbsentAfter this much silence, a member is no longer waited for, and gets
	// no new ranges.
	AbsentAfter = 3 * time.Second
	// ExpireAfter this much, it is no longer listed.
	ExpireAfter = 10 * time.Second
)

// Roster is soft state that every voter keeps, so a new leader has it at once.
// The zero Roster is empty. It belongs to one goroutine.
type Roster struct {
	seen map[uuid.UUID]rosterEntry
}

type rosterEntry struct {
	controlrpc.LastHeartbeat
	// unresponsive is set when the member has failed to take a change since.
	unresponsive bool
}

// Record takes a heartbeat.
func (r *Roster) Record(member controlrpc.Member, now time.Time) {
	if r.seen == nil {
		r.seen = map[uuid.UUID]rosterEntry{}
	}
	if _, known := r.seen[member.Instance]; !known {
		maps.DeleteFunc(r.seen, func(_ uuid.UUID, s rosterEntry) bool { return now.Sub(s.At) > ExpireAfter })
	}
	r.seen[member.Instance] = (rosterEntry{LastHeartbeat: controlrpc.LastHeartbeat{Member: member, At: now}})
	if member.Leaving {
		delete(r.seen, member.Instance)
	}
}

// MarkUnresponsive notes that a member did not answer. It is not waited for until its next heartbeat.
func (r *Roster) MarkUnresponsive(instance uuid.UUID) {
	if s, known := r.seen[instance]; known {
		s.unresponsive = true
		r.seen[instance] = s
	}
}

// Present lists the members that a catalog change must wait for.
func (r *Roster) Present(now time.Time) []controlrpc.LastHeartbeat {
	return r.list(func(s rosterEntry) bool { return !s.unresponsive && now.Sub(s.At) <= AbsentAfter })
}

// Known lists the members that have not expired, by node and then oldest heartbeat first.
func (r *Roster) Known(now time.Time) []controlrpc.LastHeartbeat {
	return r.list(func(s rosterEntry) bool { return now.Sub(s.At) <= ExpireAfter })
}

func (r *Roster) list(keep func(rosterEntry) bool) (kept []controlrpc.LastHeartbeat) {
	for _, s := range r.seen {
		if keep(s) {
			kept = append(kept, s.LastHeartbeat)
		}
	}
	slices.SortFunc(kept, func(a, b controlrpc.LastHeartbeat) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), a.At.Compare(b.At))
	})
	return kept
}

package catalog

import "github.com/google/uuid"

// minTombstoneLifetime is the least number of Changes for which a tombstone stays. Mirrors that are no
// further behind than that need only the latest rows. The others start afresh.
const minTombstoneLifetime Change = 2048

// tombstoneLifetime grows with the catalog. That bounds the cost of forgetting for each Change, and leaves
// a mirror that starts afresh the time to fetch every row.
func (s *State) tombstoneLifetime() Change {
	rows := s.Ranges.Len() + s.Feeds.Len() + s.Writers.Len() + s.Readers.Len() + s.Subscriptions.Len()
	return max(minTombstoneLifetime, Change(rows))
}

// forgetOld removes the old tombstones, each time that enough Changes have passed.
func (s *State) forgetOld() {
	keep := s.tombstoneLifetime()
	if s.Change < s.Forgotten+2*keep {
		return
	}
	through := s.Change - keep
	s.Epochs = s.epochsThrough(through)
	s.forget(through)
}

// forget removes the tombstones that were written through a Change, but for those still needed.
//
// Control and each mirror do this for themselves, and not at the same Version. They end equal
// because no later Change can alter what is said here of a row.
func (s *State) forget(through Change) {
	s.Forgotten = through
	old := func(m Meta) bool { return m.Dropped && m.Change <= through }
	// Only an issued id can be known for dropped without its tombstone. A node may have data under any other.
	oldAndIssued := func(m Meta) bool { return old(m) && isIssued(m.ID) }
	longGone := func(m Meta, there bool) bool { return !there || old(m) }

	s.Domains = s.Domains.without(old)
	s.Writers = s.Writers.without(old)
	s.Readers = s.Readers.without(old)
	s.Subscriptions = s.Subscriptions.without(old)
	s.Pipes = s.Pipes.without(old)
	s.Grants = s.Grants.without(old)
	s.Keys = s.Keys.without(old)
	s.Feeds = s.Feeds.without(oldAndIssued)
	s.StateStores = s.StateStores.without(oldAndIssued)
	s.Indexes = s.Indexes.without(oldAndIssued)

	// Storage deletes all the ranges of a dropped Feed. One that expired from a live Feed needs its own tombstone.
	s.Ranges = s.Ranges.without(func(m Meta) bool { return old(m) && longGone(s.Feeds.meta(m.Parent)) })
	s.Schemas = s.Schemas.without(func(m Meta) bool {
		return old(m) || longGone(s.Feeds.meta(m.ID)) && longGone(s.Domains.meta(m.ID))
	})
	// A key is listed with the name of its Role.
	named := map[uuid.UUID]bool{}
	for key := range s.Keys.Since(0) {
		named[key.Role] = true
	}
	s.Roles = s.Roles.without(func(m Meta) bool { return old(m) && !named[m.ID] })
}

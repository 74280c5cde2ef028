package replica

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// A store that is started from an old copy of its directory has forgotten votes and acknowledgements, and nothing in
// the directory can show that. So the other storage nodes and control are its witnesses: each remembers the last
// version of the store that it has seen, and says so when they meet. A store that lacks that version takes no further
// part in any range, and is replaced by a new member once its ranges can do without it.

const (
	// After a start, a store takes no part until it has heard from every witness. Since some may be dead, it goes
	// ahead waitForRestTicks after it has heard from control or from all its peers, and after maxWitnessWaitTicks in
	// any case. Its peers alone would not do: one that has just crashed has forgotten its last second.
	waitForRestTicks    = 20
	maxWitnessWaitTicks = 100
	// What a witness has seen reaches its disk within saveSeenTicks.
	saveSeenTicks = 20
)

// StoreHistory is what a store has kept about itself and about the others.
type StoreHistory struct {
	Lineage Lineage
	// Version is as far as its last run got.
	Version catalog.StoreVersion
	Seen    map[catalog.StoreID]catalog.StoreVersion
}

// rollbackGuard finds out whether this store has gone back in time, and is a witness for the others.
type rollbackGuard struct {
	lineage Lineage
	// queued is the version once all Writes are done, and synced is the one on disk. Only that may be shown: if a
	// witness saw queued and a crash then lost the Write, a healthy store would pass for an old copy.
	queued, synced catalog.StoreVersion

	// observed is each other node's Status. The replicas are told that it is dead while they may not deal with it.
	observed map[catalog.StoreID]Status
	// heard are the witnesses heard since the start, with uuid.Nil for control. unheard are the known nodes that
	// are not among them, and waitTicks is what is left of the wait for those.
	heard, unheard map[catalog.StoreID]bool
	waitTicks      int
	// oldCopyAccepted says that this run is known to have begun from an old copy, and takes part all the same: an
	// operator has accepted the copy, or it was found out too late to matter.
	oldCopyAccepted bool
	// forked are the replicas that have stopped because their ranges went on without some of their entries.
	forked []*replica

	seen map[catalog.StoreID]catalog.StoreVersion
	// unsavedTicks counts down once seen has changed.
	unsavedTicks int
}

// Begin starts a run of the store, before any replica is restored. The witnesses are the other storage nodes that
// it knows of, and now is the wall clock in nanoseconds.
func (s *Set) Begin(history StoreHistory, witnesses []catalog.StoreID, now int64) {
	guard := &s.guard
	guard.synced = history.Version
	guard.oldCopyAccepted = history.Lineage.Since > history.Version.Run
	guard.lineage, guard.queued = history.Lineage.begin(history.Version, now)
	maps.Copy(guard.seen, history.Seen)
	for _, store := range witnesses {
		guard.unheard[store] = true
		guard.waitTicks = maxWitnessWaitTicks
	}
	s.saveLineage()
}

func (s *Set) saveLineage() { s.queue(Write{Lineage: new(s.guard.lineage)}, &pendingWrite{}) }

// Version is how far the store has come.
func (s *Set) Version() catalog.StoreVersion { return s.guard.synced }

// IsOldCopy reports whether a witness has seen the store further than it is. It must then not be shown as live.
func (s *Set) IsOldCopy() bool { return s.guard.lineage.Missed.Run != 0 }

// Witness takes the version of this store that another storage node last saw. Only after that, and only unless
// IsOldCopy, may the node be shown the present one. It keeps just one version, so if it were shown an old copy's first,
// it would overwrite the only evidence against that copy.
func (s *Set) Witness(store catalog.StoreID, seen catalog.StoreVersion) {
	s.checkVersion(store, seen)
	guard := &s.guard
	if guard.unheard[store] {
		delete(guard.unheard, store)
		guard.shortenWait()
		s.refreshStatuses()
	}
}

// WitnessByControl is Witness for what the catalog has.
func (s *Set) WitnessByControl(seen catalog.StoreVersion) {
	s.checkVersion(uuid.Nil, seen)
	if s.guard.waitTicks > 0 {
		s.guard.shortenWait()
		s.refreshStatuses()
	}
}

func (g *rollbackGuard) shortenWait() {
	heardPeers := len(g.unheard) == 0
	heardControl := g.heard[uuid.Nil]
	switch {
	case heardPeers && heardControl:
		g.waitTicks = 0
	case heardPeers || heardControl:
		g.waitTicks = min(g.waitTicks, waitForRestTicks)
	}
}

// checkVersion holds what a witness has seen against the store's Lineage.
func (s *Set) checkVersion(witness catalog.StoreID, seen catalog.StoreVersion) {
	guard := &s.guard
	// One that has been heard before finds a store whose memory was restored too, and which only seems to be in step.
	late := !guard.heard[witness]
	guard.heard[witness] = true
	switch {
	case s.IsOldCopy() || guard.lineage.covers(guard.synced, seen):
	case late && s.hasRejoinedEveryRange():
		// Nobody who knew was up, and each of its ranges has since committed with it. Its votes can do no more harm,
		// and its ranges need them to refill the replicas that are on the other side of a fork.
		s.Log.Error("this store was started from an old copy while no witness was up; " +
			"its ranges have gone on from that copy")
		guard.lineage.Since = max(guard.queued.Run, seen.Run+1)
		guard.oldCopyAccepted = true
		s.saveLineage()
	default:
		s.markOldCopy(seen)
	}
}

// hasRejoinedEveryRange reports whether each replica has committed an entry since the store started. Behind alone
// would not do: it passes over replicas that are moving away, and an old copy may believe that of any.
func (s *Set) hasRejoinedEveryRange() bool {
	absent := slices.ContainsFunc(s.all, func(r *replica) bool { return !r.canHelpCommit() })
	return len(s.all) > 0 && !absent && s.Behind() == 0
}

func (s *Set) markOldCopy(missed catalog.StoreVersion) {
	s.Log.Error("this store is an old copy; " +
		"it takes no part, and becomes a new member once its ranges can do without it")
	s.guard.lineage.Missed = missed
	s.saveLineage()
	s.refreshStatuses()
}

// lacksAcknowledged takes an owner's word that a replica has acknowledged more than it has.
func (s *Set) lacksAcknowledged() {
	if !s.IsOldCopy() && !s.guard.oldCopyAccepted {
		s.markOldCopy(s.guard.queued)
	}
}

// Seen is the last version of another store that this one has been shown.
func (s *Set) Seen(store catalog.StoreID) catalog.StoreVersion { return s.guard.seen[store] }

// See takes the version of another store, which has been told Seen first. A zero one forgets the store.
func (s *Set) See(store catalog.StoreID, version catalog.StoreVersion) {
	guard := &s.guard
	if guard.seen[store] == version {
		return
	}
	guard.seen[store] = version
	if version.Run == 0 {
		delete(guard.seen, store)
	}
	if guard.unsavedTicks == 0 {
		guard.unsavedTicks = saveSeenTicks
	}
}

func (s *Set) tickRollbackGuard() {
	guard := &s.guard
	if guard.waitTicks > 0 {
		guard.waitTicks--
		if guard.waitTicks == 0 {
			s.refreshStatuses()
		}
	}
	if s.hasDiverged() && s.ticks%removalCheckTicks == 0 {
		s.sendRemovalChecks()
	}
	if guard.unsavedTicks > 0 {
		guard.unsavedTicks--
		if guard.unsavedTicks == 0 {
			s.queue(Write{Seen: maps.Clone(guard.seen)}, &pendingWrite{})
		}
	}
}

// mayTalkTo reports whether the replicas may exchange messages with another node.
func (s *Set) mayTalkTo(store catalog.StoreID) bool {
	return s.guard.waitTicks == 0 && !s.guard.unheard[store] && !s.IsOldCopy()
}

// refreshStatuses changes every node's Status before any replica hears of it. One that heard of them singly would take
// those not yet changed for dead, and campaign out of turn.
func (s *Set) refreshStatuses() {
	var changed []catalog.StoreID
	for _, store := range slices.SortedFunc(maps.Keys(s.guard.observed), catalog.CompareIDs) {
		if s.setStatus(store, s.guard.observed[store]) {
			changed = append(changed, store)
		}
	}
	for _, store := range changed {
		s.nodeChanged(store)
	}
}

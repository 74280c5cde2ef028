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
	// After a start, a store takes no part until every witness has spoken. Since some may be dead, it goes ahead
	// after graceTicks if control has spoken, and after patienceTicks in any case.
	graceTicks    = 20
	patienceTicks = 100
	// What a witness has seen reaches its disk within seenTicks.
	seenTicks = 20
)

// Past is what a store has kept about itself and about the others.
type Past struct {
	Lineage Lineage
	// Version is as far as its last run got.
	Version catalog.StoreVersion
	Seen    map[catalog.StoreID]catalog.StoreVersion
}

type standing struct {
	lineage Lineage
	// queued is the version once all Writes are done, and synced is the one on disk. Only that may be shown.
	queued, synced catalog.StoreVersion

	// observed is each other node's Status. The replicas are told that it is dead while they may not deal with it.
	observed map[catalog.StoreID]Status
	// spoken are the witnesses heard since the start, with uuid.Nil for control. unheard are the known nodes that
	// are not among them, and waitTicks is what is left of the wait for those.
	spoken, unheard map[catalog.StoreID]bool
	waitTicks       int
	// forgiven says that this run is known to have begun from an old copy, and takes part all the same: an operator
	// has accepted the copy, or it was found out too late to matter.
	forgiven bool
	// forked are the replicas that have stopped because their ranges went on without some of their entries.
	forked []*replica

	seen map[catalog.StoreID]catalog.StoreVersion
	// unsavedTicks counts down once seen has changed.
	unsavedTicks int
}

// Begin starts a run of the store, before any replica is restored. The witnesses are the other storage nodes that
// it knows of, and now is the wall clock in nanoseconds.
func (s *Set) Begin(past Past, witnesses []catalog.StoreID, now int64) {
	st := &s.standing
	st.synced = past.Version
	st.forgiven = past.Lineage.Since > past.Version.Run
	st.lineage, st.queued = past.Lineage.begin(past.Version, now)
	maps.Copy(st.seen, past.Seen)
	for _, store := range witnesses {
		st.unheard[store], st.waitTicks = true, patienceTicks
	}
	s.saveLineage()
}

func (s *Set) saveLineage() { s.queue(Write{Lineage: new(s.standing.lineage)}, &pendingWrite{}) }

// Version is how far the store has come.
func (s *Set) Version() catalog.StoreVersion { return s.standing.synced }

// IsOldCopy reports whether a witness has seen the store further than it is. It must then not be shown as live.
func (s *Set) IsOldCopy() bool { return s.standing.lineage.Missed.Run != 0 }

// Witness takes the version of this store that another storage node last saw. Only after that, and only unless
// IsOldCopy, may the node be shown the present one, which makes it forget the other.
func (s *Set) Witness(store catalog.StoreID, seen catalog.StoreVersion) {
	s.check(store, seen)
	st := &s.standing
	if st.unheard[store] {
		delete(st.unheard, store)
		if len(st.unheard) == 0 {
			st.waitTicks = 0
		}
		s.reobserve()
	}
}

// WitnessByControl is Witness for what the catalog has.
func (s *Set) WitnessByControl(seen catalog.StoreVersion) {
	s.check(uuid.Nil, seen)
	st := &s.standing
	if st.waitTicks > 0 {
		st.waitTicks = min(st.waitTicks, graceTicks)
	}
}

func (s *Set) check(witness catalog.StoreID, seen catalog.StoreVersion) {
	st := &s.standing
	// One that has spoken before finds a store whose memory was restored too, and which only seems to be in step.
	late := !st.spoken[witness]
	st.spoken[witness] = true
	switch {
	case s.IsOldCopy() || st.lineage.covers(st.synced, seen):
	case late && len(s.all) > 0 && s.Behind() == 0:
		// Nobody who knew was up, and each of its ranges has since committed with it. Its votes can do no more harm,
		// and its ranges need them to refill the replicas that are on the other side of a fork.
		s.Log.Error("this store was started from an old copy while no witness was up; its ranges have gone on from that copy")
		st.lineage.Since, st.forgiven = max(st.queued.Run, seen.Run+1), true
		s.saveLineage()
	default:
		s.wentBack(seen)
	}
}

func (s *Set) wentBack(missed catalog.StoreVersion) {
	s.Log.Error("this store is an old copy; it takes no part, and becomes a new member once its ranges can do without it")
	s.standing.lineage.Missed = missed
	s.saveLineage()
	s.reobserve()
}

// lacksAcknowledged takes an owner's word that a replica has acknowledged more than it has.
func (s *Set) lacksAcknowledged() {
	if !s.IsOldCopy() && !s.standing.forgiven {
		s.wentBack(s.standing.queued)
	}
}

// Seen is the last version of another store that this one has been shown.
func (s *Set) Seen(store catalog.StoreID) catalog.StoreVersion { return s.standing.seen[store] }

// See takes the version of another store, which has been told Seen first. A zero one forgets the store.
func (s *Set) See(store catalog.StoreID, version catalog.StoreVersion) {
	st := &s.standing
	if st.seen[store] == version {
		return
	}
	st.seen[store] = version
	if version.Run == 0 {
		delete(st.seen, store)
	}
	if st.unsavedTicks == 0 {
		st.unsavedTicks = seenTicks
	}
}

func (s *Set) tickStanding() {
	st := &s.standing
	if st.waitTicks > 0 {
		st.waitTicks--
		if st.waitTicks == 0 {
			s.reobserve()
		}
	}
	if s.inDoubt() && s.ticks%spareTicks == 0 {
		s.askToBeSpared()
	}
	if st.unsavedTicks > 0 {
		st.unsavedTicks--
		if st.unsavedTicks == 0 {
			s.queue(Write{Seen: maps.Clone(st.seen)}, &pendingWrite{})
		}
	}
}

// mayDealWith reports whether the replicas may exchange messages with another node.
func (s *Set) mayDealWith(store catalog.StoreID) bool {
	return s.standing.waitTicks == 0 && !s.standing.unheard[store] && !s.IsOldCopy()
}

// reobserve changes every node's Status before any replica hears of it. One that heard of them singly would take
// those not yet changed for dead, and campaign out of turn.
func (s *Set) reobserve() {
	var changed []catalog.StoreID
	for _, store := range slices.SortedFunc(maps.Keys(s.standing.observed), catalog.CompareIDs) {
		if s.setStatus(store, s.standing.observed[store]) {
			changed = append(changed, store)
		}
	}
	for _, store := range changed {
		s.nodeChanged(store)
	}
}

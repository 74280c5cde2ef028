// Package replica is the deciding half of a storage node: every range's Raft
// group, its failover, and what its owner does with appends and reads.
//
// A Set takes events (a message, a tick, a finished write, a call) and Drain says
// what should happen next. It touches no clock, disk or socket and starts no
// goroutine, so the simulation runs exactly the code that a node does. A Set
// belongs to one goroutine, and answers calls on it through their callbacks.
package replica

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// TickInterval is how often Tick should be called.
const TickInterval = 50 * time.Millisecond

// Config is what a Set needs from its node.
type Config struct {
	Store catalog.StoreID
	// Requests looks a request id up among those that finished Writes have stored.
	Requests func(feed, id uuid.UUID) (dedup.Request, bool, error)
	Rand     *rand.Rand
	Log      *slog.Logger
	Limits   Limits
}

// Set is all the replicas on one store.
type Set struct {
	Config

	byRange map[uuid.UUID]*replica
	// all is byRange in a fixed order, so that a run can be repeated.
	all []*replica
	// awaited are ranges placed here whose owners have yet to add this store.
	awaited map[uuid.UUID]catalog.Range
	// gone holds what is left of the replicas that have been removed.
	gone map[uuid.UUID]Descriptor
	// earlyPreVotes arrived for ranges that had yet to start here.
	earlyPreVotes map[uuid.UUID]Message
	catalog       catalog.State
	nodes         map[catalog.StoreID]Status
	guard         rollbackGuard

	dirty, awake []*replica
	effects      Effects
	// loopback holds messages between ranges on this store.
	loopback []Message
	// ownerChanges counts those asked for in this tick, and overloaded says that not all could begin in the last.
	ticks, ownerChanges int
	overloaded          bool
	// elections counts those won here.
	elections uint64

	writing      []*pendingWrite // oldest first
	writingBytes int
	cachedBytes  int
	// unsaved holds request ids between being applied and being stored.
	unsaved map[feedRequest]dedup.Request
	scratch []byte
}

type feedRequest struct{ feed, id uuid.UUID }

// NewSet starts with no replicas, and with every other node presumed dead.
func NewSet(cfg Config) *Set {
	return &Set{
		Config:        cfg,
		byRange:       map[uuid.UUID]*replica{},
		awaited:       map[uuid.UUID]catalog.Range{},
		gone:          map[uuid.UUID]Descriptor{},
		earlyPreVotes: map[uuid.UUID]Message{},
		nodes:         map[catalog.StoreID]Status{cfg.Store: {Live: true}},
		unsaved:       map[feedRequest]dedup.Request{},
		guard: rollbackGuard{
			observed: map[catalog.StoreID]Status{},
			heard:    map[catalog.StoreID]bool{},
			unheard:  map[catalog.StoreID]bool{},
			seen:     map[catalog.StoreID]catalog.StoreVersion{},
		},
	}
}

// Receive takes a message from another node.
func (s *Set) Receive(m Message) {
	if m.RemovalCheck != nil {
		s.receiveRemovalCheck(m) // an old copy is live to nobody, and nobody is to it
		return
	}
	if !s.nodes[m.Peer].Live {
		// A suspected node may still be sending. Following it again would undo
		// the failover, so it goes unheard until it answers pings.
		return
	}
	switch {
	case m.Offer != nil:
		s.receiveOffer(m)
	case m.Conflict != nil:
		s.receiveConflict(m)
	default:
		if r := s.addressee(m); r != nil {
			r.receive(m)
		}
	}
}

// Observe takes a change in a node's Status, this node's own included.
func (s *Set) Observe(store catalog.StoreID, status Status) {
	if s.setStatus(store, status) {
		s.nodeChanged(store)
	}
}

func (s *Set) setStatus(store catalog.StoreID, status Status) (changed bool) {
	if store != s.Store {
		s.guard.observed[store] = status
		if !s.mayTalkTo(store) {
			status = Status{}
		}
	}
	changed = s.nodes[store] != status
	s.nodes[store] = status
	return changed
}

func (s *Set) nodeChanged(store catalog.StoreID) {
	for _, r := range s.all {
		r.nodeChanged(store)
	}
}

// maxIdleTicks bounds the owners that one Tick reaches, of those that no call is
// waiting on. When a node returns, all their heartbeats at once would swamp it.
const maxIdleTicks = 256

// Tick advances the replicas that have something to wait for. Those asleep cost nothing.
func (s *Set) Tick() {
	s.tickRollbackGuard()
	s.ticks++
	if s.ticks%quorumTicks == 0 {
		clear(s.earlyPreVotes)
	}
	s.overloaded = s.ownerChanges > maxOwnerChanges || len(s.writing) >= maxBacklog
	s.ownerChanges = 0

	ticking := s.awake
	s.awake = nil
	idle := 0
	var passedOver []*replica
	for _, r := range ticking {
		if o := r.owner(); o != nil && !o.busy() {
			idle++
			if idle > maxIdleTicks {
				passedOver = append(passedOver, r)
				continue
			}
		}
		r.isAwake = false
		if r.stopped {
			continue
		}
		if stillAwake := r.tick(); stillAwake {
			r.wake()
		}
	}
	s.awake = append(passedOver, s.awake...)
}

// Asleep reports that nothing is waiting for a Tick.
func (s *Set) Asleep() bool {
	return len(s.awake) == 0 && s.guard.waitTicks == 0 && s.guard.unsavedTicks == 0 && !s.hasDiverged()
}

// Drain returns what the events since the last Drain call for.
func (s *Set) Drain() Effects {
	for len(s.dirty)+len(s.loopback) > 0 {
		for i := 0; i < len(s.dirty); i++ {
			r := s.dirty[i]
			r.drain()
			r.isDirty = false
			s.dirty[i] = nil
		}
		s.dirty = s.dirty[:0]
		offers := s.loopback
		s.loopback = nil
		for _, m := range offers {
			s.receiveOffer(m)
		}
	}
	effects := s.effects
	s.effects = Effects{}
	return effects
}

// emit has the node send a message.
func (s *Set) emit(m Message) { s.effects.Messages = append(s.effects.Messages, m) }

// Owner returns the range's owner if that is this node and the range has not
// ended, and else why not.
func (s *Set) Owner(id uuid.UUID) (*Owner, error) {
	if r := s.byRange[id]; r != nil && r.state.ended() {
		return nil, r.succession()
	}
	return s.OwnerEvenIfEnded(id)
}

// OwnerEvenIfEnded is Owner for what goes on after a range has ended: its expiry.
func (s *Set) OwnerEvenIfEnded(id uuid.UUID) (*Owner, error) {
	r, err := s.find(id)
	if err != nil {
		return nil, err
	}
	return r.serving()
}

// Retained is the committed part of a replica's log that has not expired.
type Retained struct {
	Log   LogID
	Range catalog.Range
	// The entries run from after Cut.Index through Applied. All of them are on disk.
	Cut     entry.Cut
	Applied uint64
	Head    Head
	Taken   entry.Totals
}

// Readable describes the range's log here, unless it does not reach index.
func (s *Set) Readable(id uuid.UUID, index uint64) (Retained, error) {
	r, err := s.find(id)
	if err != nil {
		return Retained{}, err
	}
	if r.state.Applied < index || r.writes.installing > 0 {
		return Retained{}, &rpc.RedirectError{Reason: "a replica is still catching up"}
	}
	return Retained{
		Log: r.Log(), Range: r.Range,
		Cut: r.state.Cut, Applied: r.state.Applied, Head: r.state.Head, Taken: r.state.Taken,
	}, nil
}

func (s *Set) find(id uuid.UUID) (*replica, error) {
	if r, ok := s.byRange[id]; ok {
		if r.stopped {
			return nil, errForked
		}
		return r, nil
	}
	if _, ok := s.awaited[id]; ok {
		return nil, &rpc.RedirectError{Reason: "a node is waiting for the other replicas to fill its copy"}
	}
	return nil, &rpc.RedirectError{Reason: "a node has not heard of the range"}
}

// fail reports a broken invariant. The node stops before it can write something false.
func (s *Set) fail(r *replica, err error) {
	r.stop()
	if s.effects.Fault == nil {
		s.effects.Fault = fmt.Errorf("range %s: %w", r.Range.ID, err)
	}
}

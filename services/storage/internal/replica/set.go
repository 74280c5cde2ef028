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
	"slices"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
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
	nodes   map[catalog.StoreID]Status

	dirty, awake []*replica
	effects      Effects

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
		Config:  cfg,
		byRange: map[uuid.UUID]*replica{},
		awaited: map[uuid.UUID]catalog.Range{},
		nodes:   map[catalog.StoreID]Status{cfg.Store: {Live: true}},
		unsaved: map[feedRequest]dedup.Request{},
	}
}

// Restore brings back a replica from disk.
func (s *Set) Restore(saved Saved) { s.start(saved) }

// Assign tells the Set what the catalog says of a range.
func (s *Set) Assign(row catalog.Range) {
	r, hosted := s.byRange[row.ID]
	delete(s.awaited, row.ID)
	switch founder := slices.Index(row.Founders, s.Store); {
	case hosted && row.Dropped:
		s.remove(r)
		r.write(Write{Destroy: true}, nil)
	case hosted:
		r.redescribe(row)
	case row.Dropped || !slices.Contains(row.Stores, s.Store):
	case founder >= 0:
		s.create(Descriptor{Range: row, ID: ID(founder + 1)})
	default:
		s.awaited[row.ID] = row
	}
}

func (s *Set) create(d Descriptor) *replica {
	r := s.start(Saved{Descriptor: d, State: NewState(d.Range.Founders)})
	r.write(Write{Descriptor: &d, Terms: []TermStart{}, Checkpoint: r.state.Encode()}, nil)
	return r
}

func (s *Set) remove(r *replica) {
	r.stop()
	delete(s.byRange, r.Range.ID)
	s.all = slices.DeleteFunc(s.all, func(other *replica) bool { return other == r })
}

// Receive takes a Raft message from another node.
func (s *Set) Receive(m Message) {
	if !s.nodes[m.Peer].Live {
		// A suspected node may still be sending. Following it again would undo
		// the failover, so it goes unheard until it answers pings.
		return
	}
	r, hosted := s.byRange[m.Range]
	if hosted && ID(m.Raft.GetTo()) > r.ID && fromOwner(m.Raft) {
		// The group has removed this replica, and added the store anew.
		s.remove(r)
		s.awaited[m.Range] = r.Range
	}
	if row, awaited := s.awaited[m.Range]; awaited && fromOwner(m.Raft) {
		delete(s.awaited, m.Range)
		r, hosted = s.create(Descriptor{Range: row, ID: ID(m.Raft.GetTo())}), true
	}
	if hosted {
		r.receive(m.Peer, m.Raft)
	}
}

func fromOwner(m *raftpb.Message) bool {
	return m.GetType() == raftpb.MsgApp || m.GetType() == raftpb.MsgHeartbeat || m.GetType() == raftpb.MsgSnap
}

// Observe takes a change in a node's Status, this node's own included.
func (s *Set) Observe(store catalog.StoreID, status Status) {
	before := s.nodes[store]
	if s.nodes[store] = status; status != before {
		for _, r := range s.all {
			r.nodeChanged(store)
		}
	}
}

// Tick advances the replicas that have something to wait for. Idle ones cost nothing.
func (s *Set) Tick() {
	ticking := s.awake
	s.awake = nil
	for _, r := range ticking {
		if r.isAwake = false; !r.stopped && r.tick() {
			r.wake()
		}
	}
}

// Drain returns what the events since the last Drain call for.
func (s *Set) Drain() Effects {
	for i := 0; i < len(s.dirty); i++ {
		r := s.dirty[i]
		r.drain()
		r.isDirty, s.dirty[i] = false, nil
	}
	s.dirty = s.dirty[:0]
	effects := s.effects
	s.effects = Effects{}
	return effects
}

// Owner returns the range's owner if that is this node, and else why not.
func (s *Set) Owner(id uuid.UUID) (*Owner, error) {
	r, err := s.find(id)
	if err != nil {
		return nil, err
	}
	return r.serving()
}

// Readable reports why the range's log cannot be read here up to index, if it cannot.
func (s *Set) Readable(id uuid.UUID, index uint64) error {
	r, err := s.find(id)
	if err == nil && r.state.Applied < index {
		err = &rpc.RedirectError{Reason: "a replica is still catching up"}
	}
	return err
}

func (s *Set) find(id uuid.UUID) (*replica, error) {
	if r, ok := s.byRange[id]; ok {
		return r, nil
	}
	if _, ok := s.awaited[id]; ok {
		return nil, &rpc.RedirectError{Reason: "a node that lost its copy is waiting for the other replicas to refill it"}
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

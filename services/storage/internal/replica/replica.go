package replica

import (
	"io"
	stdlog "log"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

const (
	// An owner with work in hand sends heartbeats every heartbeatTicks, and steps
	// down after quorumTicks without a majority of answers.
	heartbeatTicks = 2
	quorumTicks    = 40

	maxMessageBytes = 1 << 20
	// An owner sends one follower at most this much ahead of its answers.
	maxInflightBytes    = 16 << 20
	maxInflightMessages = 1024
	// Past maxUncommittedBytes, an owner refuses appends as overload.
	maxUncommittedBytes = 192 << 20
	maxApplyBytes       = 64 << 20
)

// replica is one member of one range's Raft group.
type replica struct {
	Descriptor
	set   *Set
	raft  *raft.RawNode
	log   log
	state State

	role raft.StateType
	term uint64
	lead ID
	// senderStores is where replicas are that the applied log does not mention yet.
	senderStores map[ID]catalog.StoreID

	// At most one of these is in use, as the role has it.
	election election
	catchUp  *catchUp
	leading  *leaderState

	copying *snapshotCopy
	writes  writeState

	isDirty, isAwake, stopped, successorsPending bool
	// removable says that the range can do without this store, which has diverged.
	removable bool
}

func (s *Set) start(saved Saved) *replica {
	r := &replica{Descriptor: saved.Descriptor, set: s, state: saved.State, senderStores: map[ID]catalog.StoreID{}}
	r.log = log{
		Bounds: saved.Bounds, terms: saved.Terms, tail: saved.Tail,
		cachedBytes: &s.cachedBytes, state: &r.state,
	}
	r.log.Commit = max(r.log.Commit, r.state.Applied)
	s.cachedBytes += sizeOf(saved.Tail)
	s.byRange[r.Range.ID] = r
	s.all = append(s.all, r)
	// A crash may have come between the end of a range and the start of its successors.
	r.successorsPending = r.state.ended()
	r.startRaft()
	r.seekOwner()
	return r
}

func (r *replica) startRaft() {
	var err error
	r.raft, err = raft.NewRawNode(&raft.Config{
		ID:                        uint64(r.ID),
		Storage:                   &r.log,
		Applied:                   r.state.Applied,
		HeartbeatTick:             heartbeatTicks,
		ElectionTick:              quorumTicks,
		AsyncStorageWrites:        true,
		CheckQuorum:               true,
		PreVote:                   true,
		DisableProposalForwarding: true,
		StepDownOnRemoval:         true,
		MaxSizePerMsg:             maxMessageBytes,
		MaxInflightMsgs:           maxInflightMessages,
		MaxInflightBytes:          maxInflightBytes,
		MaxUncommittedEntriesSize: maxUncommittedBytes,
		MaxCommittedSizePerReady:  maxApplyBytes,
		Logger:                    quietLogger,
	})
	if err != nil {
		r.set.fail(r, err)
		return
	}
	r.setRole(raft.StateFollower, r.log.Bounds.Term, 0)
	r.markDirty()
}

// quietLogger drops Raft's running commentary. Its panics still happen.
var quietLogger = quiet{&raft.DefaultLogger{Logger: stdlog.New(io.Discard, "", 0)}}

type quiet struct{ *raft.DefaultLogger }

// Infof would format what nobody reads.
func (quiet) Infof(string, ...any) {}

func (r *replica) stop() {
	r.stopped = true
	r.stepDown()
	r.set.cachedBytes -= sizeOf(r.log.tail)
	r.log.tail = nil
	r.set.dropUnsaved(r.Range.Parent, r.writes.requests)
	r.writes.requests = nil
}

func (r *replica) redescribe(row catalog.Range) {
	if row.Change != r.Range.Change {
		r.Range = row
		r.write(Write{Descriptor: new(r.Descriptor)}, nil)
		r.startHeartbeats()
	}
}

// markDirty has the next Drain look at the replica.
func (r *replica) markDirty() {
	if !r.isDirty {
		r.isDirty = true
		r.set.dirty = append(r.set.dirty, r)
	}
}

// wake has the next Tick reach the replica.
func (r *replica) wake() {
	if !r.isAwake {
		r.isAwake = true
		r.set.awake = append(r.set.awake, r)
	}
}

// step gives Raft a message. Raft refuses only those of strangers, which need no answer.
func (r *replica) step(m *raftpb.Message) {
	_ = r.raft.Step(m)
	r.markDirty()
}

func (r *replica) receive(from Message) {
	m := from.Raft
	if r.stopped || ID(m.GetTo()) != r.ID {
		return
	}
	r.senderStores[ID(m.GetFrom())] = from.Peer
	// A heartbeat names no commit index beyond what this replica has acknowledged. So one that is past the end of the
	// log shows that the disk has gone back in time, and would make Raft panic.
	if m.GetType() == raftpb.MsgHeartbeat && m.GetCommit() > r.log.Last {
		r.set.lacksAcknowledged()
		r.sendConflict(Conflict{To: ID(m.GetFrom()), Term: m.GetTerm(), Forgot: true})
		return
	}
	if !r.sameHistory(m, from.Point) {
		return
	}
	if r.leading != nil && (m.GetType() != raftpb.MsgAppResp || m.GetReject()) {
		r.leading.probing = true
	}
	own := r.set.nodes[r.set.Store]
	switch kind := m.GetType(); {
	case kind == raftpb.MsgApp && !r.canAppend(m), kind == raftpb.MsgTimeoutNow && own.Leaving:
		// Dropped, as the network might have.
	case kind == raftpb.MsgForgetLeader:
		r.handleRemovalOf(ID(m.GetFrom()))
	case kind == raftpb.MsgSnap:
		r.beginCatchUp(m, from.Point)
	case kind == raftpb.MsgPreVote || kind == raftpb.MsgVote:
		r.askedToVote(m)
	default:
		r.step(m)
	}
}

func (r *replica) tick() (awake bool) {
	unsaved := r.tickCheckpoint()
	if r.leading != nil {
		return r.tickLeading() || unsaved
	}
	return r.tickElection() || unsaved
}

// drain hands Raft's output on, until it has none.
func (r *replica) drain() {
	for !r.stopped {
		if o := r.owner(); o != nil {
			o.askQuorum()
		}
		if !r.raft.HasReady() && !r.advanceCatchUp() {
			r.finishDrain()
			return
		}
		if r.raft.HasReady() {
			r.handle(r.raft.Ready())
		}
	}
}

// finishDrain does what is left once Raft has nothing more to say.
func (r *replica) finishDrain() {
	if r.leading != nil {
		r.leading.probing = false
	}
	r.log.evict(r.firstNeeded(), r.set.Limits.CacheBytes)
	if r.writes.checkpointNow {
		r.save(nil, true, nil)
		r.writes.checkpointNow = false
		r.successorsPending = r.state.ended()
	}
	if r.successorsPending {
		r.successorsPending = false
		r.startSuccessors()
	}
}

func (r *replica) handle(ready raft.Ready) {
	// The role comes first. An Owner knows whose turn has come only by counting applied entries, which is sound while
	// they are all its own. One Ready may both depose it and bring entries to apply, so the Owner is dropped, and its
	// callers are told to ask again, before any of those is applied.
	if ready.SoftState != nil || ready.HardState != nil {
		r.noteRole()
	}
	r.tagElection(ready.Entries)
	// The log is brought up to date next, since the messages to others name Points in it.
	messages := coalesceAppends(ready.Messages)
	for _, m := range messages {
		if m.GetTo() == raft.LocalAppendThread {
			r.persist(m)
		}
	}
	for _, m := range messages {
		switch m.GetTo() {
		case raft.LocalAppendThread:
		case raft.LocalApplyThread:
			r.apply(m)
		default:
			r.dispatch(m)
		}
	}
	for _, read := range ready.ReadStates {
		if o := r.owner(); o != nil {
			o.quorumAnswered(read.RequestCtx)
		}
	}
}

// dispatch sends one of Raft's messages to another replica: now, once the log is synced, or not at all.
func (r *replica) dispatch(m *raftpb.Message) {
	switch {
	case m.GetType() == raftpb.MsgVote:
		// Raft would ask while the candidate's own vote is still on its way to disk. Then one term could have two tags:
		//
		//  1. A asks for votes in term 4, and B and C grant them. That is a majority without A's own.
		//  2. A sends the term's first entry to B, and loses power before it has stored the term.
		//  3. A asks for term 4 again, and C, which voted for it, agrees. A draws another tag, and takes B for forked.
		r.deliverWhenSynced(m)
	case !r.canSkipCommitNotice(m):
		r.deliver(m)
	}
}

// noteRole brings role, term and lead up to date with Raft, and acts on a change. They lag from when a message is
// stepped until the next Drain, so an event that depends on them calls this first.
func (r *replica) noteRole() {
	status := r.raft.BasicStatus()
	term := status.GetTerm()
	lead := ID(status.Lead)
	if term == r.term && lead == r.lead && status.RaftState == r.role {
		return
	}
	hadOwner := r.lead != 0
	r.setRole(status.RaftState, term, lead)
	r.stepDown()
	switch {
	case r.role == raft.StateLeader:
		r.leading = &leaderState{since: r.set.ticks}
		r.startHeartbeats()
	case lead == 0 && hadOwner:
		r.awaitOwner()
	}
}

// setRole ends any catch-up, which was for the earlier owner.
func (r *replica) setRole(role raft.StateType, term uint64, lead ID) {
	r.role = role
	r.term = term
	r.lead = lead
	r.catchUp = nil
}

// deliver sends messages on, to this replica or another.
func (r *replica) deliver(messages ...*raftpb.Message) {
	for _, m := range messages {
		to := ID(m.GetTo())
		switch store := r.storeOf(to); {
		case r.stopped:
		case to == r.ID:
			r.step(m)
		case r.set.nodes[store].Live:
			r.send(store, m)
		}
	}
}

func (r *replica) send(to catalog.StoreID, m *raftpb.Message) {
	if point, current := r.pointOf(m); current {
		r.countSent(m)
		r.set.emit(Message{Peer: to, Range: r.Range.ID, Raft: m, Point: point})
	}
}

func (r *replica) apply(m *raftpb.Message) {
	for _, raw := range m.GetEntries() {
		e, err := entry.Parse(raw)
		if err == nil && raw.GetType() == raftpb.EntryConfChangeV2 {
			err = r.applyMembership(raw)
		}
		if err == nil && e.Kind == entry.Progress {
			err = r.state.Progress.Apply(e.Command)
		}
		if err != nil {
			r.set.fail(r, err)
			return
		}
		r.state.apply(raw, e)
		r.noteApplied(e, len(raw.GetData())) // before the Owner lets go of the entry's request ids
		if r.leading != nil && raw.GetTerm() == r.term {
			r.appliedOwn(e)
		}
	}
	r.deliver(m.GetResponses()...)
}

func (r *replica) storeOf(id ID) catalog.StoreID {
	if id == r.ID {
		return r.set.Store
	}
	if store, ok := r.state.Stores[id]; ok {
		return store
	}
	return r.senderStores[id]
}

func (r *replica) statusOf(id ID) Status { return r.set.nodes[r.storeOf(id)] }

// majority reports whether enough voters to commit are on nodes that pass the test.
func (r *replica) majority(test func(id ID) bool) bool {
	for _, voters := range [][]uint64{r.state.Conf.Voters, r.state.Conf.VotersOutgoing} {
		passed := 0
		for _, id := range voters {
			if test(ID(id)) {
				passed++
			}
		}
		if len(voters) > 0 && passed <= len(voters)/2 {
			return false
		}
	}
	return true
}

func (r *replica) quorumLive() bool {
	return r.majority(func(id ID) bool { return r.statusOf(id).Live })
}

func (r *replica) voters() (stores []catalog.StoreID) {
	for _, id := range r.state.Conf.Voters {
		stores = append(stores, r.storeOf(ID(id)))
	}
	return stores
}

func (r *replica) isVoter(id ID) bool {
	return slices.Contains(r.state.Conf.Voters, uint64(id)) || slices.Contains(r.state.Conf.VotersOutgoing, uint64(id))
}

// placed reports whether the catalog wants a replica where this one is.
func (r *replica) placed(id ID) bool { return slices.Contains(r.Range.Stores, r.storeOf(id)) }

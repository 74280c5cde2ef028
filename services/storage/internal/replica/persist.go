package replica

import (
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// idleCheckpointTicks without a new entry make a replica save what it has applied.
const idleCheckpointTicks = 20

// maxTailBytes is shared by the replicas that are awake. A restart holds all that follows
// their checkpoints in memory at once.
const maxTailBytes = 256 << 20

// writeState tracks what a replica has applied but not stored. None of it is urgent,
// since a restart would apply the same entries again, so it rides along with the
// next Write that has to happen anyway.
type writeState struct {
	requests       []dedup.Request
	entries, bytes int // since the last checkpoint
	checkpointSize int
	idleTicks      int
	// checkpointNow asks for a checkpoint now, since the range's Shape has changed.
	checkpointNow bool
	// installing counts the States that have been put in place and are not yet on disk.
	installing int
	// cut is the one that the disk was last told of.
	cut entry.Cut
	// latest is the replica's last Write, until it is done.
	latest *pendingWrite
}

type pendingWrite struct {
	replica  *replica
	bytes    int
	requests []dedup.Request
	version  catalog.StoreVersion
	// responses may leave only once the Write is synced.
	responses []*raftpb.Message
	then      []func()
}

// persist carries out Raft's request to make its log and vote durable.
func (r *replica) persist(m *raftpb.Message) {
	voted := false
	if m.Term != nil {
		voted = m.GetTerm() != r.log.Bounds.Term || m.GetVote() != r.log.Vote
		r.log.Bounds.Term = m.GetTerm()
		r.log.Vote = m.GetVote()
		r.log.Commit = m.GetCommit()
	}
	switch entries := m.GetEntries(); {
	case len(entries) > 0 || voted:
		r.save(entries, r.checkpointDue(), m.GetResponses())
	default:
		// A new commit index is not worth a sync, but its answers may vouch for entries that are still on their way
		// to disk:
		//
		//  1. An append brings entry 10. Its acknowledgement waits for the Write.
		//  2. The owner sends it again. Raft has the entry, so it acknowledges 10 with nothing to store.
		//  3. If that left now, the owner could commit entry 10, and a power cut here would leave it one copy.
		r.deliverWhenSynced(m.GetResponses()...)
	}
}

// deliverWhenSynced waits for the latest Write, and so for them all, since they finish in order.
func (r *replica) deliverWhenSynced(messages ...*raftpb.Message) {
	if r.writes.latest == nil {
		r.deliver(messages...)
		return
	}
	r.writes.latest.responses = append(r.writes.latest.responses, messages...)
}

func (r *replica) checkpointDue() bool {
	limits := r.set.Limits
	share := min(limits.CheckpointBytes, maxTailBytes/max(len(r.set.awake), 1))
	overLimit := r.writes.entries >= limits.CheckpointEntries || r.writes.bytes >= share
	return overLimit && r.writes.worthACheckpoint()
}

// worthACheckpoint keeps a large State from being rewritten for a few small entries.
func (s writeState) worthACheckpoint() bool {
	const free = 64 << 10
	return s.entries > 0 && s.checkpointSize <= free+s.bytes
}

// save queues a Write of entries and, if asked, a checkpoint. The request ids that have been applied go with it. A
// restart replays only what follows the checkpoint, so one that got to disk ahead of its ids would lose them for good.
func (r *replica) save(entries []*raftpb.Entry, checkpoint bool, responses []*raftpb.Message) {
	w := Write{Entries: entries, Owned: r.leading != nil, Requests: r.writes.requests}
	r.writes.requests = nil
	if len(entries) > 0 {
		if termsChanged := r.log.append(entries); termsChanged {
			w.Terms = slices.Clone(r.log.terms)
		}
	}
	if checkpoint {
		w.Checkpoint = r.state.Encode()
		r.writes.entries, r.writes.bytes = 0, 0
		r.writes.checkpointSize = len(w.Checkpoint)
		if cut := r.state.Cut; cut != r.writes.cut && (cut.Index > 1 || cut.Through > 0) {
			w.Cut = &cut
			r.writes.cut = cut
		}
	}
	r.write(w, responses)
}

// write queues a Write with the log's present Bounds. The responses leave once it is synced.
func (r *replica) write(w Write, responses []*raftpb.Message) {
	w.Range = r.Range.ID
	w.Feed = r.Range.Parent
	w.Log = r.Log()
	w.Bounds = r.log.Bounds
	bytes := sizeOf(w.Entries) + sizeOf(w.Copies)
	r.writes.latest = &pendingWrite{replica: r, bytes: bytes, requests: w.Requests, responses: responses}
	r.set.queue(w, r.writes.latest)
}

func (s *Set) queue(w Write, pending *pendingWrite) {
	// What a witness notes is no progress of its own, or two idle nodes would note each other for ever.
	if w.Seen == nil {
		s.guard.queued.Writes++
	}
	w.Version = s.guard.queued
	pending.version = s.guard.queued
	s.writing = append(s.writing, pending)
	s.writingBytes += pending.bytes
	s.effects.Writes = append(s.effects.Writes, w)
}

func (r *replica) noteApplied(e entry.Entry, bytes int) {
	for request := range dedup.Requests(e) {
		r.writes.requests = append(r.writes.requests, request)
		r.set.unsaved[feedRequest{r.Range.Parent, request.ID}] = request
	}
	if e.Kind == entry.Reshape && (e.Change.Succeed != nil || e.Change.Expire != nil) {
		r.writes.checkpointNow = true
	}
	r.writes.entries++
	r.writes.bytes += bytes
	r.writes.idleTicks = 0
	r.wake()
}

func (r *replica) tickCheckpoint() (unsaved bool) {
	checkpoint := r.writes.worthACheckpoint()
	if !checkpoint && len(r.writes.requests) == 0 {
		return false
	}
	r.writes.idleTicks++
	if r.writes.idleTicks < idleCheckpointTicks {
		return true
	}
	r.save(nil, checkpoint, nil)
	return false
}

// Written says that the n oldest unfinished Writes are synced.
func (s *Set) Written(n int) {
	for range n {
		done := s.writing[0]
		s.writing[0] = nil
		s.writing = s.writing[1:]
		s.writingBytes -= done.bytes
		s.guard.synced = done.version
		if r := done.replica; r != nil {
			if r.writes.latest == done {
				r.writes.latest = nil
			}
			s.dropUnsaved(r.Range.Parent, done.requests)
			r.deliver(done.responses...)
			r.markDirty()
		}
		for _, then := range done.then {
			then()
		}
	}
}

// AfterWrites calls then once every Write so far is synced.
func (s *Set) AfterWrites(then func()) {
	if len(s.writing) == 0 {
		then()
		return
	}
	last := s.writing[len(s.writing)-1]
	last.then = append(last.then, then)
}

// hideUntilWritten keeps readers from a State whose entries or request ids are still on their way to disk. Readers use
// the disk, off the loop. One that came too soon would take a missing entry for damage, and a new replica would be sent
// a page of request ids that lacked some.
func (r *replica) hideUntilWritten() {
	r.writes.installing++
	r.set.AfterWrites(func() { r.writes.installing-- })
}

func (s *Set) dropUnsaved(feed uuid.UUID, requests []dedup.Request) {
	for _, request := range requests {
		delete(s.unsaved, feedRequest{feed, request.ID})
	}
}

// canStore reports whether the disk can take entries from another node now.
// Raft's own entries always pass, so that elections work on a full disk.
func (s *Set) canStore(entries []*raftpb.Entry) bool {
	if s.writingBytes > s.Limits.WritingBytes {
		return len(entries) == 0
	}
	return s.nodes[s.Store].Space != SpaceExhausted || !slices.ContainsFunc(entries, hasRecords)
}

func hasRecords(raw *raftpb.Entry) bool {
	e, _ := entry.Parse(raw) // one that does not parse stops the node when it is applied
	return e.Kind.HasRecords()
}

package consensus

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// transport is Raft's, and notes when each peer last took this voter for its leader.
type transport struct {
	*raft.NetworkTransport
	acks ackTracker
	// neverCampaigns is set once the voter must never lead again.
	neverCampaigns atomic.Bool
}

var errNeverCampaigns = errors.New("this voter's history differs from the group's, so it asks for no votes")

func (t *transport) AppendEntries(
	id raft.ServerID, target raft.ServerAddress,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	sent := t.acks.tick()
	err := t.NetworkTransport.AppendEntries(id, target, request, response)
	if err == nil && response.Term <= request.Term {
		t.acks.note(membership.ServerID(id), ack{sent: sent, term: request.Term})
	}
	return err
}

func (t *transport) RequestPreVote(
	id raft.ServerID, target raft.ServerAddress,
	request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse,
) error {
	if t.neverCampaigns.Load() {
		return errNeverCampaigns
	}
	return t.NetworkTransport.RequestPreVote(id, target, request, response)
}

func (t *transport) RequestVote(
	id raft.ServerID, target raft.ServerAddress,
	request *raft.RequestVoteRequest, response *raft.RequestVoteResponse,
) error {
	if t.neverCampaigns.Load() {
		return errNeverCampaigns
	}
	return t.NetworkTransport.RequestVote(id, target, request, response)
}

// ack says that a peer knew of no later term, at some time after the call was sent.
type ack struct{ sent, term uint64 }

// ackTracker puts calls and reads in one order. The zero value is ready, and is safe for concurrent use.
type ackTracker struct {
	clock atomic.Uint64

	mu sync.Mutex
	// latest holds the answers of one term.
	latest map[membership.ServerID]ack
	term   uint64
	// changed, if anyone waits, is closed at the next answer.
	changed chan struct{}
}

func (a *ackTracker) tick() uint64 { return a.clock.Add(1) }

func (a *ackTracker) note(peer membership.ServerID, got ack) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if got.term > a.term {
		a.latest = map[membership.ServerID]ack{}
		a.term = got.term
	}
	if got.term < a.term || got.sent < a.latest[peer].sent {
		return
	}
	a.latest[peer] = got
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}

// await reports whether a majority of the voters, with self, answer calls that were sent after since.
func (a *ackTracker) await(self membership.ServerID, group []membership.Server, since ack, wait time.Duration) bool {
	timeout := time.NewTimer(wait)
	defer timeout.Stop()
	for {
		confirmed, changed := a.count(self, group, since)
		if confirmed {
			return true
		}
		select {
		case <-changed:
		case <-timeout.C:
			return false
		}
	}
}

func (a *ackTracker) count(self membership.ServerID, group []membership.Server, since ack) (bool, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	voters, agreed := 0, 0
	for _, server := range group {
		if !server.Votes {
			continue
		}
		voters++
		if got := a.latest[server.ID]; server.ID == self || got.term == since.term && got.sent > since.sent {
			agreed++
		}
	}
	if a.changed == nil {
		a.changed = make(chan struct{})
	}
	return 2*agreed > voters, a.changed
}

// confirm reports whether the voter still led at some moment after the call began.
//
// VerifyLeader sends heartbeats at once, but its result is not enough. It counts learners, and counts the
// answer to a heartbeat that was already under way, which may be older than a whole election.
func (t Term) confirm() bool {
	began := ack{sent: t.transport.acks.tick(), term: t.number}
	if t.raft.VerifyLeader().Error() != nil {
		return false
	}
	return t.transport.acks.await(t.id, t.Servers(), began, electionTimeout) && t.raft.CurrentTerm() == t.number
}

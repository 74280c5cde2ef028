package consensus

import (
	"context"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// voter is one of a test's group, on loopback.
type voter struct {
	*Group
	t          *testing.T
	name, root string
	addr       string
	peers      []*voter
	stop       func()
	// term is set while it leads, and failure once it has failed.
	term    atomic.Pointer[Term]
	failure atomic.Pointer[error]
}

func newVoters(t *testing.T) []*voter {
	t.Parallel()
	voters := make([]*voter, 3)
	for i := range voters {
		voters[i] = &voter{t: t, name: string(rune('a' + i)), root: t.TempDir(), peers: voters}
	}
	var ids []membership.ServerID
	for _, v := range voters {
		v.start()
		ids = append(ids, v.id)
	}
	require.NoError(t, voters[0].Bootstrap(ids))
	return voters
}

func (v *voter) start() {
	log := slog.New(slog.DiscardHandler)
	identity, err := mesh.FromSecret("the secret of a group of voters under test")
	require.NoError(v.t, err)
	dir, err := disk.Lock(v.root, log)
	require.NoError(v.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(v.t, err)
	v.addr = listener.Addr().String()
	v.Group, err = Open(Config{
		Config: process.Config{Name: v.name, Identity: identity, Log: log},
		Dir:    dir, Listener: listener, SnapshotEntries: 1024,
		Failed: func(err error) { v.failure.Store(&err) },
	})
	require.NoError(v.t, err)
	for _, peer := range v.peers {
		if peer.Group != nil {
			v.Locate(peer.name, peer.addr)
			peer.Locate(v.name, v.addr)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var leading sync.WaitGroup
	leading.Go(func() {
		v.Lead(ctx, func(ctx context.Context, term Term) {
			v.term.Store(&term)
			<-ctx.Done()
			v.term.Store(nil)
		})
	})
	v.stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(v.t, v.Close())
		leading.Wait()
		dir.Unlock()
	})
	v.t.Cleanup(v.stop)
}

// backUp copies the voter's directory between two runs. restore puts the copy back while it is stopped.
func (v *voter) backUp() (restore func()) {
	v.stop()
	backup := v.root + "-copy"
	require.NoError(v.t, os.CopyFS(backup, os.DirFS(v.root)))
	return func() {
		require.NoError(v.t, os.RemoveAll(v.root))
		require.NoError(v.t, os.Rename(backup, v.root))
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, time.Minute, 10*time.Millisecond, what)
}

func creation(domain string) command.Entry {
	proposal := catalog.Proposal{Command: api.Tagged{Command: api.CreateDomain{Name: domain}}, Seed: uuid.New()}
	return command.Entry{Statement: &command.Statement{Key: command.Key{RequestID: uuid.New()}, Proposal: proposal}}
}

// create commits a Domain through whichever of the voters leads, and returns that one.
func create(t *testing.T, domain string, voters ...*voter) (leader *voter) {
	t.Helper()
	entry := creation(domain)
	await(t, "a leader takes a change", func() bool {
		for _, leader = range voters {
			if term := leader.term.Load(); term != nil {
				_, err := term.Propose(entry)
				return err == nil
			}
		}
		return false
	})
	return leader
}

func (v *voter) others() (others []*voter) {
	for _, peer := range v.peers {
		if peer != v {
			others = append(others, peer)
		}
	}
	return others
}

func TestALeaderWhoseDiskHangsGivesWayAndRejoins(t *testing.T) {
	hung := create(t, "before", newVoters(t)...)
	release := sync.OnceFunc(hung.store.write())
	defer release()
	hung.store.writingSince.Store(new(time.Now().Add(-stuckAfter)))

	create(t, "meanwhile", hung.others()...)
	await(t, "the old leader stops answering", func() bool { return hung.term.Load() == nil })
	release()
	await(t, "it catches up", func() bool { return hung.Catalog().Domains.Len() == 2 })
}

func TestAnOldCopyDoesNotVoteBesideAPeerThatHasSeenItFurther(t *testing.T) {
	voters := newVoters(t)
	whole, restored, behind := voters[0], voters[1], voters[2]
	create(t, "old", voters...)
	restore := restored.backUp()
	restored.start()
	create(t, "seen", voters...)
	await(t, "the peer sees the new run", func() bool {
		return behind.store.marks.peer(restored.id).Run == restored.store.run
	})
	behind.stop()
	create(t, "acknowledged", whole, restored)
	whole.stop()
	restored.stop()
	require.Nil(t, restored.failure.Load(), "a restart is no going back")

	restore()
	restored.start()
	behind.start()
	await(t, "the copy is found out", func() bool { return restored.failure.Load() != nil })
	require.ErrorIs(t, *restored.failure.Load(), disk.ErrDamaged)

	whole.start()
	leader := create(t, "later", voters...)
	require.NotSame(t, restored, leader)
	require.Equal(t, 4, leader.Catalog().Domains.Len())
	require.Nil(t, whole.failure.Load())
	require.Nil(t, behind.failure.Load())
}

func TestAnAnswerFromBeforeAReadDoesNotConfirmIt(t *testing.T) {
	group := []membership.Server{
		{ID: "a", Votes: true}, {ID: "b", Votes: true}, {ID: "c", Votes: true}, {ID: "learner"},
	}
	var a ackTracker
	underWay := a.tick()
	read := ack{sent: a.tick(), term: 5}
	confirmed := func() bool { return a.await("a", group, read, 0) }

	a.note("b", ack{sent: underWay, term: 5})
	require.False(t, confirmed(), "b may have elected another since it answered")
	a.note("learner", ack{sent: a.tick(), term: 5})
	a.note("c", ack{sent: a.tick(), term: 4})
	require.False(t, confirmed())
	a.note("c", ack{sent: a.tick(), term: 5})
	a.note("c", ack{sent: underWay, term: 5})
	require.True(t, confirmed())
}

func TestAReadIsConfirmedOnlyWhileAMajorityAnswers(t *testing.T) {
	voters := newVoters(t)
	var term *Term
	var leader *voter
	await(t, "a read", func() bool {
		leader = create(t, "shop", voters...)
		term = leader.term.Load()
		return term != nil && term.confirm()
	})
	for _, follower := range leader.others() {
		follower.stop()
	}
	_, err := term.Read()
	require.ErrorIs(t, err, errDeposed)
}

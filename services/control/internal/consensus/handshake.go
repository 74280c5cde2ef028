package consensus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// Two voters greet each other before a connection carries any of Raft's messages. Each says how far it
// has seen the other. Each checks that it still holds that write, and only then says how far it is now.
// So a voter that was started from an old copy neither gives a vote to a peer that knows better, nor gets one.

const (
	maxGreetingBytes = 4 << 10
	// tellInterval is how often a voter tells its peers of new writes, and saves what they have told it.
	tellInterval = 250 * time.Millisecond
)

var (
	errStuck    = errors.New("this voter's disk is stuck")
	errWentBack = errors.New("this voter's data is an old copy")
)

// greeting is one line of the exchange. Its Mark is first the listener's, and then the speaker's own.
type greeting struct {
	From membership.ServerID `json:"from"`
	Mark membership.Mark     `json:"mark"`
}

// greet holds the exchange. The end that has accepted the connection gives no peer, and learns it.
func (s *streams) greet(conn net.Conn, peer membership.ServerID) error {
	if err := errors.Join(s.unfit(), conn.SetDeadline(time.Now().Add(callTimeout))); err != nil {
		return err
	}
	dialled := peer != ""
	if dialled {
		if err := say(conn, greeting{s.id, s.store.memory.seen(peer)}); err != nil {
			return err
		}
	}
	seen, err := hear(conn)
	if err != nil {
		return err
	}
	// The answer goes out before the check, so that two old copies both learn of it.
	if !dialled {
		err = say(conn, greeting{s.id, s.store.memory.seen(seen.From)})
	}
	past := s.store.memory.own()
	if !past.Holds(seen.Mark) {
		s.wentBack.Store(true)
		s.store.failed(fmt.Errorf("%w: it is an old copy, which lacks writes that control voter %s has seen it make",
			disk.ErrDamaged, seen.From.Name()))
		return errWentBack
	}
	if err := errors.Join(err, say(conn, greeting{s.id, past.Mark()})); err != nil {
		return err
	}
	reached, err := hear(conn)
	if err != nil {
		return err
	}
	s.store.memory.see(seen.From, reached.Mark)
	return conn.SetDeadline(time.Time{})
}

func say(conn net.Conn, g greeting) error { return json.NewEncoder(conn).Encode(g) }

// hear reads a byte at a time, since what follows the line is Raft's.
func hear(conn net.Conn) (g greeting, err error) {
	line := make([]byte, 0, 256)
	for next := make([]byte, 1); len(line) < maxGreetingBytes; {
		n, err := conn.Read(next)
		if n == 1 && next[0] == '\n' {
			err = json.Unmarshal(line, &g)
			return g, err
		}
		if err != nil {
			return g, fmt.Errorf("reading a voter's greeting: %w", err)
		}
		line = append(line, next[:n]...)
	}
	return g, errors.New("a voter's greeting is too long")
}

// unfit says why the voter must stay silent, if it must.
func (s *streams) unfit() error {
	switch {
	case s.wentBack.Load():
		return errWentBack
	case s.store.stuck():
		return errStuck
	}
	return nil
}

// link is a connection between voters. Raft's heartbeats never touch the disk, so a leader whose disk
// hangs would keep its place for ever. Its links fail instead, and the others elect one of themselves.
type link struct {
	net.Conn
	streams *streams
	// greeted holds the exchange on first use, so that a slow peer does not hold up Accept.
	greeted func() error
}

func (s *streams) newLink(conn net.Conn, peer membership.ServerID) link {
	return link{Conn: conn, streams: s, greeted: sync.OnceValue(func() error { return s.greet(conn, peer) })}
}

func (l link) Read(p []byte) (int, error) {
	if err := l.greeted(); err != nil {
		return 0, err
	}
	return l.Conn.Read(p)
}

func (l link) Write(p []byte) (int, error) {
	if err := l.streams.unfit(); err != nil {
		return 0, err
	}
	return l.Conn.Write(p)
}

// keepPeersTold greets each peer that has not heard of this voter's latest write, until ctx ends.
// Raft's own connections would not do: they last long, and followers have none between them.
func (g *Group) keepPeersTold(ctx context.Context) {
	var telling sync.WaitGroup
	defer telling.Wait()
	tellers := map[membership.ServerID]context.CancelFunc{}
	for again := true; again; again = process.Sleep(ctx, tellInterval) {
		members := map[membership.ServerID]bool{}
		for _, server := range g.Servers() {
			members[server.ID] = true
			if tellers[server.ID] == nil && server.ID != g.id {
				member, stop := context.WithCancel(ctx)
				tellers[server.ID] = stop
				telling.Go(func() { g.tell(member, server.ID) })
			}
		}
		for id, stop := range tellers {
			if !members[id] {
				stop()
				delete(tellers, id)
			}
		}
		// An election has little time for its syncs, and must not queue behind these. Its own carry them along.
		if g.Leader() != "" {
			_ = g.store.saveMemory() // the store reports its own failures
		}
	}
}

func (g *Group) tell(ctx context.Context, peer membership.ServerID) {
	var told membership.Mark
	for again := true; again; again = process.Sleep(ctx, tellInterval) {
		mark := g.store.memory.own().Mark()
		if mark == told {
			continue
		}
		if conn, err := g.streams.dial(ctx, raft.ServerAddress(peer), callTimeout); err == nil {
			told = mark
			_ = conn.Close()
		}
	}
}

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
	"github.com/whitewater-go/whitewater/internal/process/connlimit"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// Two voters exchange a handshake before a connection carries any of Raft's messages. Each sends the last
// write that it has seen the other make. Each checks that it still holds that write, and only then sends its latest.
// So a voter that was started from an old copy neither gives a vote to a peer that knows better, nor gets one.

const (
	maxHandshakeBytes = 4 << 10
	// announceInterval is how often a voter tells its peers of new writes, and saves what they have told it.
	announceInterval = 250 * time.Millisecond
)

var (
	errStuck      = errors.New("this voter's disk is stuck")
	errRolledBack = errors.New("this voter's data is an old copy")
)

// handshakeMessage is one line of the exchange. Its Mark is first the listener's, and then the speaker's own.
type handshakeMessage struct {
	From membership.ServerID `json:"from"`
	Mark membership.Mark     `json:"mark"`
}

// handshake holds the exchange. The end that has accepted the connection gives no peer, and learns it.
func (s *streams) handshake(conn net.Conn, peer membership.ServerID) error {
	if err := errors.Join(s.checkHealthy(), conn.SetDeadline(time.Now().Add(callTimeout))); err != nil {
		return err
	}
	dialled := peer != ""
	if dialled {
		if err := writeHandshake(conn, handshakeMessage{s.id, s.store.marks.peer(peer)}); err != nil {
			return err
		}
	}
	seen, err := readHandshake(conn)
	if err != nil {
		return err
	}
	// The answer goes out before the check, so that two old copies both learn of it.
	if !dialled {
		err = writeHandshake(conn, handshakeMessage{s.id, s.store.marks.peer(seen.From)})
	}
	writes := s.store.marks.own()
	if !writes.Holds(seen.Mark) {
		s.rolledBack.Store(true)
		s.store.failed(fmt.Errorf("%w: it is an old copy, which lacks writes that control voter %s has seen it make",
			disk.ErrDamaged, seen.From.Name()))
		return errRolledBack
	}
	if err := errors.Join(err, writeHandshake(conn, handshakeMessage{s.id, writes.Mark()})); err != nil {
		return err
	}
	reached, err := readHandshake(conn)
	if err != nil {
		return err
	}
	s.store.marks.recordPeer(seen.From, reached.Mark)
	return conn.SetDeadline(time.Time{})
}

func writeHandshake(conn net.Conn, g handshakeMessage) error { return json.NewEncoder(conn).Encode(g) }

// readHandshake reads a byte at a time, since what follows the line is Raft's.
func readHandshake(conn net.Conn) (g handshakeMessage, err error) {
	line := make([]byte, 0, 256)
	for next := make([]byte, 1); len(line) < maxHandshakeBytes; {
		n, err := conn.Read(next)
		if n == 1 && next[0] == '\n' {
			err = json.Unmarshal(line, &g)
			return g, err
		}
		if err != nil {
			return g, fmt.Errorf("reading a voter's handshake: %w", err)
		}
		line = append(line, next[:n]...)
	}
	return g, errors.New("a voter's handshake is too long")
}

// checkHealthy says why the voter must stay silent, if it must.
func (s *streams) checkHealthy() error {
	switch {
	case s.rolledBack.Load():
		return errRolledBack
	case s.store.stuck():
		return errStuck
	}
	return nil
}

// peerConn is a connection between voters. Raft's heartbeats never touch the disk, so a leader whose disk
// hangs would keep its place for ever. Its connections fail instead, and the others elect one of themselves.
type peerConn struct {
	net.Conn
	streams *streams
	// handshake holds the exchange on first use, so that a slow peer does not hold up Accept.
	handshake func() error
}

func (s *streams) newPeerConn(conn net.Conn, peer membership.ServerID) peerConn {
	handshake := func() error {
		err := s.handshake(conn, peer)
		if err == nil {
			connlimit.Exempt(conn)
		}
		return err
	}
	return peerConn{Conn: conn, streams: s, handshake: sync.OnceValue(handshake)}
}

func (c peerConn) Read(p []byte) (int, error) {
	if err := c.handshake(); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c peerConn) Write(p []byte) (int, error) {
	if err := c.streams.checkHealthy(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// announceWrites shakes hands with each peer that has not heard of this voter's latest write, until ctx ends.
// Raft's own connections would not do: they last long, and followers have none between them.
func (g *Group) announceWrites(ctx context.Context) {
	var announcing sync.WaitGroup
	defer announcing.Wait()
	announcers := map[membership.ServerID]context.CancelFunc{}
	for again := true; again; again = process.Sleep(ctx, announceInterval) {
		members := map[membership.ServerID]bool{}
		for _, server := range g.Servers() {
			members[server.ID] = true
			if announcers[server.ID] == nil && server.ID != g.id {
				member, stop := context.WithCancel(ctx)
				announcers[server.ID] = stop
				announcing.Go(func() { g.announceWritesTo(member, server.ID) })
			}
		}
		for id, stop := range announcers {
			if !members[id] {
				stop()
				delete(announcers, id)
			}
		}
		// An election has little time for its syncs, and must not queue behind these. Its own carry them along.
		if g.Leader() != "" {
			_ = g.store.saveMarks() // the store reports its own failures
		}
	}
}

func (g *Group) announceWritesTo(ctx context.Context, peer membership.ServerID) {
	var announced membership.Mark
	for again := true; again; again = process.Sleep(ctx, announceInterval) {
		mark := g.store.marks.own().Mark()
		if mark == announced {
			continue
		}
		if conn, err := g.streams.dial(ctx, raft.ServerAddress(peer), callTimeout); err == nil {
			announced = mark
			_ = conn.Close()
		}
	}
}

// Package connlimit keeps a port's connections within a share of the files that the process may open.
//
// A port that is full makes room for a newcomer by closing the connection that has been idle longest. A connection
// counts as idle unless its server has vouched for it, with Hold or Exempt. So a stranger can neither use up the
// process's file descriptors, nor keep others out by saying nothing, or by saying it slowly.
package connlimit

import (
	"container/list"
	"net"
	"sync"
	"time"

	"github.com/google/uuid"
)

// grace is how long a connection is safe once it is accepted or released: the time in which to send its first request,
// or for its last answer to leave.
const grace = 250 * time.Millisecond

type listener struct {
	net.Listener
	limit func() int
	// changed has a value if there may be room that there was not before.
	changed chan struct{}
	closed  chan struct{}
	once    sync.Once

	mu   sync.Mutex
	open int
	// idle holds the connections that may be closed, the least recently used first.
	idle list.List
	// room is the limit as last asked. held counts the connections that are held, and heldBy those of each owner.
	room, held int
	heldBy     map[uuid.UUID]int
}

// Listener lets on have at most limit() connections, and one more that waits for room. It waits only while all the
// others are held, or have just been.
func Listener(on net.Listener, limit func() int) net.Listener {
	return &listener{
		Listener: on, limit: limit, changed: make(chan struct{}, 1), closed: make(chan struct{}),
		heldBy: map[uuid.UUID]int{},
	}
}

func (l *listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: raw, listener: l}
	for !l.admit(c) {
		var graceOver <-chan time.Time
		switch oldest, safeFor := l.longestIdle(); {
		case oldest != nil && safeFor <= 0:
			_ = oldest.Close()
			continue
		case oldest != nil:
			graceOver = time.After(safeFor)
		}
		select {
		case <-graceOver:
		case <-l.changed:
		case <-l.closed:
			_ = raw.Close()
			return nil, net.ErrClosed
		}
	}
	return c, nil
}

func (l *listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

// admit counts a connection, if there is room for it.
func (l *listener) admit(c *conn) bool {
	limit := l.limit()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.room = limit
	if l.open >= limit {
		return false
	}
	l.open++
	c.counted = true
	c.becomeIdle()
	return true
}

// mayHold lets an owner have three times what is left for others. So one alone holds three quarters of the port, and
// there is some left however many are greedy.
func (l *listener) mayHold(owner uuid.UUID) bool { return l.heldBy[owner] < 3*(l.room-l.held) }

func (l *listener) countHeld(owner uuid.UUID, change int) {
	l.held += change
	l.heldBy[owner] += change
	if l.heldBy[owner] == 0 {
		delete(l.heldBy, owner)
	}
}

// longestIdle is nil if every connection is held.
func (l *listener) longestIdle() (oldest *conn, safeFor time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.idle.Len() == 0 {
		return nil, 0
	}
	oldest = l.idle.Front().Value.(*conn)
	return oldest, time.Until(oldest.safeUntil)
}

func (l *listener) signal() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

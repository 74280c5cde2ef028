package connlimit

import (
	"context"
	"crypto/tls"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

// socket only notes that it was closed.
type socket struct {
	net.Conn
	closed bool
}

func (s *socket) Close() error {
	s.closed = true
	return nil
}

// backlog always has another socket.
type backlog struct {
	net.Listener
	sockets []*socket
}

func (b *backlog) Accept() (net.Conn, error) {
	b.sockets = append(b.sockets, &socket{})
	return b.sockets[len(b.sockets)-1], nil
}

func (*backlog) Close() error { return nil }

// port is a Listener whose connections are numbered from 0.
type port struct {
	net.Listener
	t        *testing.T
	backlog  *backlog
	accepted []net.Conn
}

func fullPort(t *testing.T, limit int) *port {
	b := &backlog{}
	p := &port{Listener: Listener(b, func() int { return limit }), t: t, backlog: b}
	for range limit {
		p.accept()
	}
	return p
}

func (p *port) accept() {
	c, err := p.Accept()
	require.NoError(p.t, err)
	p.accepted = append(p.accepted, c)
}

func (p *port) request(n int) context.Context {
	return Context(p.t.Context(), tls.Server(p.accepted[n], nil))
}

func (p *port) closed() (numbers []int) {
	for n, s := range p.backlog.sockets {
		if s.closed {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func TestANewcomerTakesThePlaceOfTheLongestIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		p := fullPort(t, 4)
		defer Hold(p.request(0), uuid.New())()
		Touch(p.request(1))
		p.accept()
		require.Equal(t, []int{2}, p.closed())
		require.Equal(t, grace, time.Since(began), "it had time to send a request")
		p.accept()
		p.accept()
		require.Equal(t, []int{1, 2, 3}, p.closed())
	})
}

func TestANewcomerWaitsWhileEveryConnectionIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fullPort(t, 1)
		first, second := Hold(p.request(0), uuid.New()), Hold(p.request(0), uuid.New())
		time.AfterFunc(time.Minute, first)
		time.AfterFunc(time.Hour, second)
		began := time.Now()
		p.accept()
		require.Equal(t, time.Hour+grace, time.Since(began), "its last answer had time to leave")
		require.Equal(t, []int{0}, p.closed())
	})
}

func TestClosedAndExemptConnectionsLeaveTheirRoomOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fullPort(t, 2)
		release := Hold(p.request(0), uuid.New())
		require.NoError(t, p.accepted[0].Close())
		require.NoError(t, p.accepted[0].Close())
		release()
		Exempt(p.accepted[1])
		p.accept()
		p.accept()
		require.Equal(t, []int{0}, p.closed())
		p.accept()
		require.Equal(t, []int{0, 2}, p.closed())
	})
}

func TestClosingThePortEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fullPort(t, 1)
		defer Hold(p.request(0), uuid.New())()
		time.AfterFunc(time.Minute, func() { _ = p.Close() })
		_, err := p.Accept()
		require.ErrorIs(t, err, net.ErrClosed)
		require.Equal(t, []int{1}, p.closed())
	})
}

func TestGreedyOwnersCannotHoldTheWholePort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fullPort(t, 32)
		first, second := uuid.New(), uuid.New()
		for _, owner := range []uuid.UUID{first, second} {
			for n := range 32 {
				defer Hold(p.request(n), owner)()
			}
		}
		require.Empty(t, p.closed(), "nothing is closed while nobody needs the room")
		p.accept()
		defer Hold(p.request(32), uuid.New())()
		p.accept()
		require.Equal(t, []int{30, 31}, p.closed())
	})
}

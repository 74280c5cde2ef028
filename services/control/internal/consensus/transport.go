package consensus

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// streams carries Raft over mutual TLS. A server's address is simply its id. Its
// name is looked up at each dial, so voters may move. The whole
// id is the TLS application protocol, so the handshake fails with a voter that
// was wiped, which Raft alone would take for its former self.
type streams struct {
	net.Listener
	id    membership.ServerID
	cfg   process.Config
	store *store
	// rolledBack is set once a peer has shown that the store is an old copy.
	rolledBack atomic.Bool
	// located holds addresses by name.
	located sync.Map
}

func newStreams(listener net.Listener, id membership.ServerID, cfg process.Config, store *store) *streams {
	return &streams{Listener: tls.NewListener(listener, cfg.Identity.TLS(string(id))), id: id, cfg: cfg, store: store}
}

func (s *streams) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return s.newPeerConn(conn, ""), nil
}

func (s *streams) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	return s.dial(context.Background(), address, timeout)
}

// dial returns a connection whose handshake is done.
func (s *streams) dial(ctx context.Context, address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	conn, err := s.connect(ctx, address, timeout)
	if err != nil {
		return nil, err
	}
	l := s.newPeerConn(conn, membership.ServerID(address))
	if err := l.handshake(); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return l, nil
}

// connect tries where the voter last said that it is, and then where it is listed.
func (s *streams) connect(
	ctx context.Context, address raft.ServerAddress, timeout time.Duration,
) (conn net.Conn, err error) {
	name := membership.ServerID(address).Name()
	var addrs []string
	if addr, ok := s.located.Load(name); ok {
		addrs = append(addrs, addr.(string))
	}
	for _, voter := range s.cfg.Voters {
		if voter.Name == name {
			addrs = append(addrs, voter.RaftAddr())
		}
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: timeout}, Config: s.cfg.Identity.TLS(string(address))}
	err = fmt.Errorf("%s is not listed, and has not been heard from", address)
	for _, addr := range slices.Compact(addrs) {
		conn, err = dialer.DialContext(ctx, "tcp", addr)
		if err == nil {
			break
		}
	}
	return conn, err
}

func (s *streams) Addr() net.Addr { return serverAddr(s.id) }

type serverAddr membership.ServerID

func (serverAddr) Network() string  { return "tcp" }
func (a serverAddr) String() string { return string(a) }

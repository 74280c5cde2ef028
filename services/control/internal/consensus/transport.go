package consensus

import (
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// streams carries Raft over mutual TLS. A server's address is simply its id. Its
// name is looked up among the voters at each dial, so voters may move. The whole
// id is the TLS application protocol, so the handshake fails with a voter that
// was wiped, which Raft alone would take for its former self.
type streams struct {
	net.Listener
	id  membership.ServerID
	cfg node.Config
}

func newStreams(listener net.Listener, id membership.ServerID, cfg node.Config) streams {
	return streams{Listener: tls.NewListener(listener, cfg.Identity.TLS(string(id))), id: id, cfg: cfg}
}

func (s streams) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	for _, voter := range s.cfg.Voters {
		if voter.Name == membership.ServerID(address).Name() {
			dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: timeout}, Config: s.cfg.Identity.TLS(string(address))}
			return dialer.Dial("tcp", voter.RaftAddr())
		}
	}
	return nil, fmt.Errorf("%s is not among the configured voters", address)
}

func (s streams) Addr() net.Addr { return serverAddr(s.id) }

type serverAddr membership.ServerID

func (serverAddr) Network() string  { return "tcp" }
func (a serverAddr) String() string { return string(a) }

package peer

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	streamPath = "/peer/stream"
	// maxQueueBytes may wait for one peer. Past it messages are dropped, so a slow
	// follower delays nobody.
	maxQueueBytes = 128 << 20
	redialPause   = 100 * time.Millisecond
)

// peer is this node's side of its connections with one other.
type peer struct {
	network *Network
	node    catalog.Node
	ctx     context.Context
	stop    context.CancelFunc
	stopped chan struct{}
	fetches *mesh.Client

	// out and pingOut are nil while their streams are down.
	out, pingOut atomic.Pointer[duplex.Outbox]
	// heard is set by every read from the data stream, so that one long frame
	// counts as progress.
	heard atomic.Bool

	mu       sync.Mutex
	liveness liveness
	reported replica.Status
}

func newPeer(ctx context.Context, n *Network, row catalog.Node) *peer {
	p := &peer{network: n, node: row, stopped: make(chan struct{})}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.fetches = mesh.NewClient(p.ctx, n.identity)
	return p
}

func (p *peer) run() {
	defer close(p.stopped)
	var dialling sync.WaitGroup
	dialling.Go(func() { p.keepDialling(pingPath, maxPingQueueBytes, p.receivePongs) })
	if bytes.Compare(p.network.store[:], p.node.ID[:]) < 0 {
		dialling.Go(func() { p.keepDialling(streamPath, maxQueueBytes, p.exchange) })
	}
	for process.Sleep(p.ctx, beatInterval) {
		p.beat()
	}
	dialling.Wait()
	p.update(func(*liveness) {})
}

func (p *peer) keepDialling(path string, queueBytes int, use func(io.Reader, *duplex.Outbox) error) {
	for {
		out := duplex.NewOutbox(queueBytes)
		target := url.URL{Path: path, RawQuery: p.network.handshake(p.node.ID)}
		err := p.network.identity.Stream(p.ctx, p.node.Addr, target, out, func(in io.Reader) error {
			return use(in, out)
		})
		p.network.log.Debug("no stream to a storage node", "peer", p.node.Name, "path", path, "error", err)
		if !process.Sleep(p.ctx, redialPause) {
			return
		}
	}
}

func (p *peer) acceptStream(w http.ResponseWriter, r *http.Request) {
	out := duplex.NewOutbox(maxQueueBytes)
	defer context.AfterFunc(p.ctx, func() { _ = out.Close() })()
	mesh.Accept(w, r, out, func(in io.Reader) { _ = p.exchange(in, out) })
}

// exchange makes a stream the pair's one, and delivers its messages until it ends.
func (p *peer) exchange(in io.Reader, out *duplex.Outbox) error {
	if old := p.out.Swap(out); old != nil {
		_ = old.Close()
	}
	p.update((*liveness).streamUp)
	p.ping()
	defer func() {
		if p.out.CompareAndSwap(out, nil) {
			p.update((*liveness).streamDown)
		}
	}()
	for frames := wire.NewReader(progressReader{in, &p.heard}, maxFrameBytes); ; {
		kind, body, err := frames.Next()
		if err != nil {
			return err
		}
		if kind == kindKeepalive {
			continue
		}
		m, err := decode(kind, body)
		if err != nil {
			p.network.log.Error("a storage node sent a malformed message", "peer", p.node.Name, "error", err)
			return err
		}
		m.Peer = p.node.ID
		p.network.local.Receive(m)
	}
}

type progressReader struct {
	io.Reader
	heard *atomic.Bool
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.heard.Store(true)
	}
	return n, err
}

// update changes the liveness, and tells the node if that changes its verdict.
func (p *peer) update(change func(*liveness)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.liveness)
	status := p.liveness.status()
	if p.ctx.Err() != nil {
		status = replica.Status{}
	}
	if status == p.reported {
		return
	}
	if status.Live != p.reported.Live && p.ctx.Err() == nil {
		p.network.log.Info("a storage node's liveness changed", "peer", p.node.Name, "live", status.Live)
	}
	p.reported = status
	p.network.local.Observe(p.node.ID, status)
}

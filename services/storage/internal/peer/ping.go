package peer

import (
	"io"
	"net/http"

	"github.com/whitewater-go/whitewater/internal/mesh"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	pingPath          = "/peer/ping"
	maxPingQueueBytes = 1 << 10
)

// A frame that does not fit its queue is a missed beat, and is judged as one.
func (p *peer) beat() {
	out := p.out.Load()
	heard := p.heard.Swap(false) && out != nil
	p.update(func(w *watch) { w.beat(heard) })
	if out != nil {
		_ = out.Put(wire.NewFrame(kindKeepalive))
	}
	p.ping()
}

func (p *peer) ping() {
	if out := p.pingOut.Load(); out != nil {
		_ = out.Put(wire.NewFrame(kindPing))
	}
}

// answerPings withholds pongs while this node could not do its part for a range:
// while its disk is stuck, or while it hears no data from the one who asks.
func (p *peer) answerPings(w http.ResponseWriter, r *http.Request) {
	mesh.Accept(w, r, p.pong)
}

func (p *peer) pong(conn *mesh.Conn) {
	for pings := mesh.NewFrames(conn, maxPingQueueBytes); ; {
		if _, _, err := pings.Next(); err != nil || p.ctx.Err() != nil {
			return
		}
		p.mu.Lock()
		flowing := p.watch.flowing()
		p.mu.Unlock()
		if health, wall := p.network.local.Health(); health.Live && flowing {
			_ = conn.Send(wire.NewFrame(kindPong, wire.Encoder{}.U64(uint64(wall)).Bool(health.Leaving).U8(uint8(health.Space)))) // a failure ends the reading
		}
	}
}

func (p *peer) hearPongs(in io.Reader, out *wire.Outbox) {
	p.pingOut.Store(out)
	defer p.update((*watch).pingsDown)
	defer p.pingOut.Store(nil)
	p.ping()
	for pongs := mesh.NewFrames(in, maxPingQueueBytes); ; {
		_, body, err := pongs.Next()
		if err != nil {
			return
		}
		d := wire.Decode(body)
		// The clock comes first: this pong may let the node become an owner.
		p.network.local.ObserveClock(p.node.ID, order.Stamp(d.U64()))
		said := replica.Status{Leaving: d.U8() == 1, Space: replica.Space(d.U8())}
		p.update(func(w *watch) { w.pong(said) })
	}
}

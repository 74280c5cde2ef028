package peer

import (
	"context"
	"io"
	"net/http"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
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
	p.update(func(w *liveness) { w.beat(heard) })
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

func (p *peer) answerPings(w http.ResponseWriter, r *http.Request) {
	pongs := duplex.NewOutbox(maxPingQueueBytes)
	// A node that has moved gets a new peer, and must dial again to reach that one.
	defer context.AfterFunc(p.ctx, func() { _ = pongs.Close() })()
	mesh.Accept(w, r, pongs, func(in io.Reader) {
		p.answer(in, func(pong wire.Frame) { _ = pongs.Put(pong) })
	})
}

// answer withholds pongs while this node could not do its part for a range: while its disk is stuck, or while it
// hears no data from the one who asks. The first ping says how far the asker has seen this store. If that is further
// than it is, no pong ever follows, so the asker neither counts on this store nor forgets what it has seen.
func (p *peer) answer(in io.Reader, send func(wire.Frame)) {
	pings := wire.NewReader(in, maxPingQueueBytes)
	_, body, err := pings.Next()
	d := wire.Decode(body)
	if err != nil || p.network.local.Witness(p.ctx, p.node.ID, decodeVersion(&d)) != nil {
		_, _ = io.Copy(io.Discard, in) // closing would only have the asker dial again
		return
	}
	for err == nil && p.ctx.Err() == nil {
		p.mu.Lock()
		flowing := p.liveness.flowing()
		p.mu.Unlock()
		if health, wall := p.network.local.Health(); health.Live && flowing {
			pong := wire.Encoder{}.U64(uint64(wall)).Bool(health.Leaving).U8(uint8(health.Space))
			send(wire.NewFrame(kindPong, appendVersion(pong, p.network.local.Version())))
		}
		_, _, err = pings.Next()
	}
}

func (p *peer) receivePongs(in io.Reader, out *duplex.Outbox) error {
	seen, err := p.network.local.Seen(p.ctx, p.node.ID)
	if err != nil {
		return err
	}
	if err := out.Put(wire.NewFrame(kindPing, appendVersion(nil, seen))); err != nil {
		return err
	}
	p.pingOut.Store(out)
	defer p.update((*liveness).pingsDown)
	defer p.pingOut.Store(nil)
	for pongs := wire.NewReader(in, maxPingQueueBytes); ; {
		_, body, err := pongs.Next()
		if err != nil {
			return err
		}
		d := wire.Decode(body)
		// The clock comes first: this pong may let the node become an owner.
		p.network.local.ObserveClock(p.node.ID, order.Stamp(d.U64()))
		said := replica.Status{Leaving: d.U8() == 1, Space: replica.Space(d.U8())}
		if version := decodeVersion(&d); version != seen {
			seen = version
			p.network.local.See(p.node.ID, version)
		}
		p.update(func(w *liveness) { w.pong(said) })
	}
}

func appendVersion(e wire.Encoder, v catalog.StoreVersion) wire.Encoder {
	return e.U64(uint64(v.Run)).U64(v.Writes)
}

func decodeVersion(d *wire.Decoder) catalog.StoreVersion {
	return catalog.StoreVersion{Run: int64(d.U64()), Writes: d.U64()}
}

package peer

import (
	"time"

	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	beatInterval = 200 * time.Millisecond
	// A node is suspected after patienceBeats of silence on either stream.
	patienceBeats = 7
	// A node is steady after steadyBeats of being live.
	steadyBeats = 25
)

// watch decides whether a node is live: it answers pings, and its data stream is
// flowing. It counts this node's own beats instead of reading a clock, so a node
// that was itself frozen or starved blames nobody for the time that it lost.
type watch struct {
	// Beats left before the last pong, and the last data, no longer count.
	pongCredit, dataCredit int
	liveBeats              int
	said                   replica.Status
}

func (w *watch) streamUp()   { w.dataCredit = patienceBeats }
func (w *watch) streamDown() { w.dataCredit, w.liveBeats = 0, 0 }
func (w *watch) pingsDown()  { w.pongCredit, w.liveBeats = 0, 0 }

func (w *watch) pong(said replica.Status) { w.pongCredit, w.said = patienceBeats, said }

func (w *watch) beat(heardData bool) {
	w.pongCredit, w.dataCredit = max(w.pongCredit-1, 0), max(w.dataCredit-1, 0)
	if heardData {
		w.dataCredit = patienceBeats
	}
	if w.liveBeats++; !w.status().Live {
		w.liveBeats = 0
	}
}

func (w *watch) flowing() bool { return w.dataCredit > 0 }

func (w *watch) status() replica.Status {
	if w.pongCredit == 0 || !w.flowing() {
		return replica.Status{}
	}
	return replica.Status{Live: true, Steady: w.liveBeats >= steadyBeats, Leaving: w.said.Leaving, Space: w.said.Space}
}

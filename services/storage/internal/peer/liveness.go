package peer

import (
	"time"

	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	beatInterval = 200 * time.Millisecond
	// A node is suspected after suspectAfterBeats of silence on either stream.
	suspectAfterBeats = 7
	// A node is steady after steadyBeats of being live.
	steadyBeats = 25
)

// liveness decides whether a node is live: it answers pings, and its data stream is
// flowing. It counts this node's own beats instead of reading a clock, so a node
// that was itself frozen or starved blames nobody for the time that it lost.
type liveness struct {
	// Beats left before the last pong, and the last data, no longer count.
	pongCredit, dataCredit int
	liveBeats              int
	said                   replica.Status
}

func (l *liveness) streamUp()   { l.dataCredit = suspectAfterBeats }
func (l *liveness) streamDown() { l.dataCredit, l.liveBeats = 0, 0 }
func (l *liveness) pingsDown()  { l.pongCredit, l.liveBeats = 0, 0 }

func (l *liveness) pong(said replica.Status) { l.pongCredit, l.said = suspectAfterBeats, said }

func (l *liveness) beat(heardData bool) {
	l.pongCredit = max(l.pongCredit-1, 0)
	l.dataCredit = max(l.dataCredit-1, 0)
	if heardData {
		l.dataCredit = suspectAfterBeats
	}
	l.liveBeats++
	if !l.status().Live {
		l.liveBeats = 0
	}
}

func (l *liveness) flowing() bool { return l.dataCredit > 0 }

func (l *liveness) status() replica.Status {
	if l.pongCredit == 0 || !l.flowing() {
		return replica.Status{}
	}
	return replica.Status{Live: true, Steady: l.liveBeats >= steadyBeats, Leaving: l.said.Leaving, Space: l.said.Space}
}

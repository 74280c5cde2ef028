package host

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A range that has answered no append for stalledAfter takes no more once it holds maxStalledBytes.
const (
	stalledAfter    = time.Second
	maxStalledBytes = 1 << 20
)

// backlogs keeps a range that cannot commit, with all the resends that it is sent, from
// using up the room for appends that a node's ranges share.
type backlogs map[uuid.UUID]backlog

type backlog struct {
	bytes   int
	movedAt time.Time
}

func (all backlogs) admit(rng uuid.UUID, bytes int, now time.Time) error {
	b, waiting := all[rng]
	if !waiting {
		b.movedAt = now
	}
	if stalled := now.Sub(b.movedAt); b.bytes >= maxStalledBytes && stalled > stalledAfter {
		const cause = "the range's replicas have committed nothing for %v"
		return api.Errorf(api.Overloaded, cause, stalled.Round(time.Second)).
			WithRemedy("send the same request again; `wwctl status` says what they are waiting for")
	}
	all[rng] = backlog{b.bytes + bytes, b.movedAt}
	return nil
}

func (all backlogs) answered(rng uuid.UUID, bytes int, now time.Time) {
	left := all[rng].bytes - bytes
	if left == 0 {
		delete(all, rng)
		return
	}
	all[rng] = backlog{bytes: left, movedAt: now}
}

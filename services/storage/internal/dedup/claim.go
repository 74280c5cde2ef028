package dedup

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

const (
	// maxNames keeps a range's State within what a snapshot can carry. Past it only names that the Feed has
	// never had are refused.
	maxNames = 1 << 20
	// A range with maxKept unnamed producers promises no more of them to keep them. They still write.
	maxKept = 1 << 18
	// keepFor lets one renewal be missed.
	keepFor = 2*storagerpc.ProducerRenewal + minIdle
)

// JudgeClaim gives the entry that grants a claim. Its Kind is entry.None if there is nothing to log, as when
// the name has a session at that epoch or a later one.
//
// Two instances may claim one epoch at once. The first in the log gets it, and the second finds it taken. Each learns
// from Session whether it is the Holder, so they cannot both believe that they are.
func (m *State) JudgeClaim(c storagerpc.Claim, now order.Stamp) (entry.Entry, error) {
	if c.Renew {
		return m.judgeRenewal(c.Producer, now), nil
	}
	p, known := m.claimants(c.Producer)[c.Producer]
	isNewName := !known && stream.IsNamed(c.Producer) && c.Epoch == stream.FirstEpoch
	switch {
	case m.Floor(c.Producer) == DroppedFloor:
		return entry.Entry{}, api.Errorf(api.StaleEpoch, "the Pipe has been dropped").WithRemedy("stop running it")
	case known && p.epoch >= c.Epoch:
		return entry.Entry{}, nil
	case isNewName && len(m.named) >= maxNames:
		const cause = "a range of the Feed has %d producer names, and keeps each for ever"
		return entry.Entry{}, api.Errorf(api.Overloaded, cause, maxNames).
			WithRemedy("use a name again, leave short-lived producers unnamed, or make room with SPLIT FEED")
	}
	return entry.Entry{Kind: entry.Claim, Stamp: now, Producer: c.Producer, Epoch: c.Epoch, Holder: c.Holder}, nil
}

// judgeRenewal keeps an unnamed producer that does not date its batches, unless it may have been forgotten already.
func (m *State) judgeRenewal(id uuid.UUID, now order.Stamp) entry.Entry {
	p, kind := m.find(id)
	if kind != entry.UnnamedRecords {
		return entry.Entry{}
	}
	opened, _ := stream.OpenedAt(id)
	until := now.Add(keepFor)
	justKept := p.kept && p.usedAt > until.Add(-storagerpc.ProducerRenewal/2)
	noRoom := !p.kept && len(m.unnamed) >= maxKept
	if opened < p.knownSince || justKept || noRoom {
		return entry.Entry{}
	}
	return entry.Entry{Kind: entry.Keep, Stamp: until, Producer: id}
}

// Session is the producer's session after a claim.
func (m *State) Session(c storagerpc.Claim) storagerpc.Claimed {
	p, known := m.claimants(c.Producer)[c.Producer]
	if !known {
		return storagerpc.Claimed{Acked: order.NoOffset}
	}
	return storagerpc.Claimed{Epoch: p.epoch, Holder: p.holder, Acked: p.acked}
}

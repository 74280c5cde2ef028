package dedup

import (
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Verdict says what to do with an Append.
type Verdict struct {
	// Take holds the new records, if its batch has any.
	Take       entry.Entry
	Duplicates []stream.Duplicate
	// Refusal, if set, is about the first record that is neither new nor a
	// duplicate. The records ahead of it are still taken.
	Refusal error
}

// JudgeProducer decides on a batch from the stream path. first is the stamp
// that its first new record gets.
func (m Memory) JudgeProducer(a rpc.Append, first order.Stamp) Verdict {
	p, known := m.producers[a.Producer]
	switch {
	case !known:
		return Verdict{Refusal: api.Errorf(api.ProducerExpired, "the producer was never opened, or has been idle for over %v", AnonymousLifetime).
			WithRemedy("open a new one, with a name if it must outlive long pauses")}
	case p.epoch != a.Epoch:
		return Verdict{Refusal: api.Errorf(api.StaleEpoch, "the producer's name was opened again at epoch %d, but this batch is from epoch %d", p.epoch, a.Epoch).
			WithRemedy("stop the older instance, or give each instance its own name")}
	}
	for _, previous := range a.Previous {
		// Taking this batch would raise the mark past the missing one, whose
		// retry would then pass for a duplicate.
		if previous.Offset > p.marks[previous.Window] {
			return Verdict{Refusal: api.Errorf(api.ProducerDisorder, "the batch follows offset %d, which has not arrived", previous.Offset).
				WithRemedy("send every unacknowledged batch again, in order")}
		}
	}

	verdict := Verdict{Take: entry.Entry{Kind: entry.ProducerRecords, Stamp: first, Producer: a.Producer, Epoch: a.Epoch, Base: uint64(a.Base), Acked: a.Acked}}
	verdict.Take.Batch = a.Batch.Filter(func(i int) bool {
		taken := a.Offset(i) <= p.marks[a.Batch.Window(i)]
		if taken {
			verdict.Duplicates = append(verdict.Duplicates, stream.Duplicate{Index: uint32(i)})
		}
		return !taken
	})
	// A range that holds all of a batch, and knows that nothing before it is
	// missing, need not wait for the producer to say that it was acknowledged.
	if a.Whole && max(p.acked, a.Acked) >= a.Follows {
		verdict.Take.Acked = a.Last()
	}
	return verdict
}

// JudgeClaim gives the entry that grants a claim. Its Kind is entry.None if the
// name has a session at that epoch or a later one.
func (m Memory) JudgeClaim(c rpc.Claim, now order.Stamp) (entry.Entry, error) {
	p, known := m.producers[c.Producer]
	if c.Renew {
		if !known || p.named || p.expired(now) || p.usedAt.Add(rpc.ProducerRenewal) > now {
			return entry.Entry{}, nil
		}
		return entry.Entry{Kind: entry.AnonymousClaim, Stamp: now, Producer: c.Producer, Epoch: p.epoch, Holder: p.holder}, nil
	}
	if known && p.epoch >= c.Epoch {
		return entry.Entry{}, nil
	}
	if !known && !m.hasRoom(now) {
		return entry.Entry{}, api.Errorf(api.Overloaded, "the Feed already has %d producers", MaxProducers).
			WithRemedy("keep producers open instead of opening one for each record; idle anonymous ones are forgotten after %v", AnonymousLifetime)
	}
	grant := entry.Entry{Kind: entry.AnonymousClaim, Stamp: now, Producer: c.Producer, Epoch: c.Epoch, Holder: c.Holder}
	if c.Named {
		grant.Kind = entry.NamedClaim
	}
	return grant, nil
}

func (m Memory) hasRoom(now order.Stamp) bool {
	if len(m.producers) < MaxProducers {
		return true
	}
	for _, p := range m.producers {
		if p.expired(now) {
			return true
		}
	}
	return false
}

// Session is the producer's session after a claim.
func (m Memory) Session(c rpc.Claim) rpc.Claimed {
	p, known := m.producers[c.Producer]
	if !known {
		return rpc.Claimed{Acked: order.NoOffset}
	}
	return rpc.Claimed{Epoch: p.epoch, Holder: p.holder, Acked: p.acked}
}

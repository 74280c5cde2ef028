package replica

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Two neighbours merge in three commits. The lower logs an offer, which binds it.
// The upper logs its own end, or else that it declines for ever. The lower then
// logs the same. It takes appends until then, so a neighbour that is down or
// unwilling costs it nothing.
//
// Offers and answers may be lost, repeated or late, so an answer is sent only once it is committed. Otherwise:
//
//  1. The upper range declines without logging it, and the lower, no longer bound, splits.
//  2. A late copy of the offer reaches the upper range, which now accepts, and ends.
//  3. Its successor needs the state of both parents, so it never starts, and those key windows have no range.

// Offer is the question that the lower range asks, or the upper one's answer.
type Offer struct {
	Successor catalog.Range `json:"successor"`
	Answer    Answer        `json:"answer,omitempty"`
}

// Answer is an upper range's committed decision on an Offer.
type Answer string

// An Offer without one of these is the question.
const (
	Accepted Answer = "accepted"
	Declined Answer = "declined"
)

// Merge offers to merge, and replies once the offer is committed.
func (o *Owner) Merge(merge storagerpc.Merge, reply func(rpc.Nothing, error)) {
	lower, upper := o.r.Range, merge.Neighbour
	voters, err := o.founders()
	if err == nil {
		span := order.Span{First: lower.Span.First, Last: upper.Span.Last}
		successor := catalog.Successor(storagerpc.SuccessorID(merge.Seed, span), span, voters, lower, upper)
		err = o.reshape(entry.Change{Offer: &successor})
	}
	o.answer(err, reply)
}

// repeatOffer asks every node, since the neighbour's owner could be on any.
func (r *replica) repeatOffer() {
	if successor := r.state.Offer; successor != nil {
		for _, store := range slices.SortedFunc(maps.Keys(r.set.nodes), catalog.CompareIDs) {
			r.set.sendOffer(Message{Peer: store, Range: successor.Parents[1], Offer: &Offer{Successor: *successor}})
		}
	}
}

func (s *Set) sendOffer(m Message) {
	if m.Peer == s.Store {
		s.loopback = append(s.loopback, m)
	} else if s.nodes[m.Peer].Live {
		s.emit(m)
	}
}

func (s *Set) answerOffer(question Message, answer Answer) {
	successor := question.Offer.Successor
	offer := &Offer{Successor: successor, Answer: answer}
	s.sendOffer(Message{Peer: question.Peer, Range: successor.Parents[0], Offer: offer})
}

func (s *Set) receiveOffer(m Message) {
	r := s.byRange[m.Range]
	switch {
	case r == nil && m.Offer.Answer == "":
		// An offer may come so late that the range has ended otherwise, and been dropped.
		if successor := s.gone[m.Range].Successor; successor != uuid.Nil && successor != m.Offer.Successor.ID {
			s.answerOffer(m, Declined)
		}
	case r == nil || r.stopped:
	case m.Offer.Answer == "":
		r.considerOffer(m)
	case r.owner() != nil:
		r.owner().takeAnswer(*m.Offer)
	}
}

// answerTo is the committed answer to an offer, if there is one.
func (s *Shape) answerTo(successor catalog.Range) Answer {
	switch {
	case s.ended() && s.Successors[0].ID == successor.ID:
		return Accepted
	case s.ended() || slices.Contains(s.Declined, successor.ID):
		return Declined
	}
	return ""
}

func (r *replica) considerOffer(m Message) {
	successor := m.Offer.Successor
	if answer := r.state.answerTo(successor); answer != "" {
		r.set.answerOffer(m, answer)
		return
	}
	o := r.owner()
	if o == nil || o.shape.answerTo(successor) != "" {
		return // whoever commits the answer will send it
	}
	change := entry.Change{Decline: successor.ID}
	if voters, err := o.founders(); err == nil && catalog.SameStores(voters, successor.Founders) {
		change = entry.Change{Succeed: []catalog.Range{successor}}
	}
	if err := o.reshape(change); err == nil {
		o.whenApplied(func(err error) {
			if err == nil {
				r.considerOffer(m)
			}
		})
	}
}

// takeAnswer ignores a failed proposal: the offer is repeated, and so is the answer.
func (o *Owner) takeAnswer(offer Offer) {
	switch own := o.shape.Offer; {
	case own == nil || own.ID != offer.Successor.ID:
	case offer.Answer == Accepted:
		_ = o.reshape(entry.Change{Succeed: []catalog.Range{*own}})
	default:
		_ = o.reshape(entry.Change{Decline: own.ID})
	}
}

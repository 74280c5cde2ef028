package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// IndexNode is an index node's row. Copies are placed on its name, not on its data
// directory: they cast no votes, so a wiped node may simply fill up again.
type IndexNode struct {
	Meta
	Addr string `json:"addr"`
	// Draining nodes hold nothing while there are enough others. Each lets go of a
	// copy once the new holders have caught up with it.
	Draining bool `json:"draining,omitempty"`
}

// IndexReport is what an index node tells control. One of its fields is set. News that
// is out of date changes nothing.
type IndexReport struct {
	Register *IndexRegistration `json:"register,omitempty"`
	Drain    *IndexDrain        `json:"drain,omitempty"`
	// Lost names a node that has long been silent.
	Lost string `json:"lost,omitempty"`
	// Whole says that every holder of a Rowset has it, so one may give way.
	Whole *WholeRowset `json:"whole,omitempty"`
	Start *BuildStart  `json:"start,omitempty"`
	Built *BuildEnd    `json:"built,omitempty"`
	// Abandon ends a rebuild that would lose rows, unless it has since been forced.
	Abandon *BuildEnd `json:"abandon,omitempty"`
}

// IndexRegistration is an index node saying where it is.
type IndexRegistration struct {
	Name string `json:"name"`
	Addr string `json:"addr"`
}

// IndexDrain is the autoscaler starting or cancelling a node's drain.
type IndexDrain struct {
	Name     string `json:"name"`
	Draining bool   `json:"draining"`
}

// WholeRowset names a Rowset as it stood at a Change.
type WholeRowset struct {
	Rowset uuid.UUID `json:"rowset"`
	Seen   Change    `json:"seen"`
}

// BuildStart pins the generation that is building, if its CopyID is still Was.
type BuildStart struct {
	Rowset uuid.UUID   `json:"rowset"`
	Was    uuid.UUID   `json:"was"`
	After  order.Stamp `json:"after"`
	Base   uint64      `json:"base"`
}

// BuildEnd is about the generation that is building, if its CopyID is Copy.
type BuildEnd struct {
	Rowset uuid.UUID   `json:"rowset"`
	Copy   uuid.UUID   `json:"copy"`
	Cursor *api.Cursor `json:"cursor,omitempty"`
}

// KnowsIndexNode reports whether registering would change nothing.
func (s State) KnowsIndexNode(r IndexRegistration) bool {
	node, ok := s.IndexNodes.Named(r.Name)
	return ok && node.Addr == r.Addr
}

// ApplyIndexReport returns the State after the news.
func ApplyIndexReport(s State, news IndexReport) State {
	before := s.Change
	switch {
	case news.Register != nil && !s.KnowsIndexNode(*news.Register):
		known, _ := s.IndexNodes.Named(news.Register.Name)
		put(&s, &s.IndexNodes, IndexNode{Meta{ID: uuid.NewSHA1(uuid.Nil, []byte(news.Register.Name)), Name: news.Register.Name}, news.Register.Addr, known.Draining})
		s.reassignHolders()
	case news.Drain != nil:
		if node, ok := s.IndexNodes.Named(news.Drain.Name); ok && node.Draining != news.Drain.Draining {
			node.Draining = news.Drain.Draining
			put(&s, &s.IndexNodes, node)
			s.reassignHolders()
		}
	case news.Lost != "":
		if node, ok := s.IndexNodes.Named(news.Lost); ok && s.IndexNodes.Len() > Copies {
			node.Dropped = true
			put(&s, &s.IndexNodes, node)
			s.reassignHolders()
		}
	case news.Whole != nil:
		if r, ok := s.Rowset(news.Whole.Rowset); ok && !r.Dropped && r.Change == news.Whole.Seen {
			if next := s.Spread(r); !slices.Equal(next, r.Holders) {
				r.Holders = next
				s.putRowset(r)
			}
		}
	case news.Start != nil:
		if r, ok := s.building(news.Start.Rowset, news.Start.Was); ok && (!r.Building.Pinned || news.Start.After > r.Building.After) {
			r.Building.Pinned, r.Building.After, r.Building.Base = true, news.Start.After, news.Start.Base
			s.putRowset(r)
		}
	case news.Abandon != nil:
		if r, ok := s.building(news.Abandon.Rowset, news.Abandon.Copy); ok && !r.Building.Forced {
			r.Building = Build{}
			s.putRowset(r)
		}
	case news.Built != nil:
		if r, ok := s.building(news.Built.Rowset, news.Built.Copy); ok {
			if r.Active, r.Building = r.Building, (Build{}); news.Built.Cursor != nil {
				r.Active.Cursor = *news.Built.Cursor
			}
			s.putRowset(r)
		}
	}
	if s.Change != before {
		s.Revision++
	}
	return s
}

func (s State) building(rowset, copyID uuid.UUID) (Rowset, bool) {
	r, ok := s.Rowset(rowset)
	return r, ok && !r.Dropped && r.Building.Number > 0 && r.CopyID(r.Building) == copyID
}

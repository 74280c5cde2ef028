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

// IndexReport is what an index node tells control. One of its fields is set. A report that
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
	// Alter gives a store's alteration its time, or its outcome.
	Alter *AlterationReport `json:"alter,omitempty"`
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
	// Missing and Whole are as in a Build.
	Missing order.Stamp `json:"missing,omitempty"`
	Whole   bool        `json:"whole,omitempty"`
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

// ApplyIndexReport returns the State after the report.
func ApplyIndexReport(s State, report IndexReport) State {
	before := s.Change
	switch {
	case report.Register != nil && !s.KnowsIndexNode(*report.Register):
		s.registerIndexNode(*report.Register)
	case report.Drain != nil:
		s.drainIndexNode(*report.Drain)
	case report.Lost != "":
		s.dropIndexNode(report.Lost)
	case report.Whole != nil:
		s.spreadRowset(*report.Whole)
	case report.Start != nil:
		s.pinBuild(*report.Start)
	case report.Abandon != nil:
		s.abandonBuild(*report.Abandon)
	case report.Alter != nil:
		s.advanceAlteration(*report.Alter)
	case report.Built != nil:
		s.activateBuild(*report.Built)
	}
	if s.Change != before {
		s.Revision++
	}
	return s
}

func (s *State) registerIndexNode(r IndexRegistration) {
	known, _ := s.IndexNodes.Named(r.Name)
	meta := Meta{ID: uuid.NewSHA1(uuid.Nil, []byte(r.Name)), Name: r.Name}
	s.putIndexNode(IndexNode{Meta: meta, Addr: r.Addr, Draining: known.Draining})
}

func (s *State) drainIndexNode(drain IndexDrain) {
	if node, ok := s.IndexNodes.Named(drain.Name); ok && node.Draining != drain.Draining {
		node.Draining = drain.Draining
		s.putIndexNode(node)
	}
}

// dropIndexNode keeps a silent node while there is no other to take its copies.
func (s *State) dropIndexNode(name string) {
	if node, ok := s.IndexNodes.Named(name); ok && s.IndexNodes.Len() > Copies {
		node.Dropped = true
		s.putIndexNode(node)
	}
}

func (s *State) putIndexNode(node IndexNode) {
	put(s, &s.IndexNodes, node)
	s.reassignHolders()
}

func (s *State) spreadRowset(whole WholeRowset) {
	r, ok := s.Rowset(whole.Rowset)
	if !ok || r.Dropped || r.Change != whole.Seen {
		return
	}
	if next := s.Spread(r); !slices.Equal(next, r.Holders) {
		r.Holders = next
		s.putRowset(r)
	}
}

// pinBuild only ever moves a build's start forward.
func (s *State) pinBuild(start BuildStart) {
	r, ok := s.building(start.Rowset, start.Was)
	if !ok || r.Building.Pinned && start.After <= r.Building.After {
		return
	}
	r.Building.Pinned = true
	r.Building.After = start.After
	r.Building.Base = start.Base
	r.Building.Missing = start.Missing
	r.Building.Whole = start.Whole
	s.putRowset(r)
}

func (s *State) abandonBuild(end BuildEnd) {
	if r, ok := s.building(end.Rowset, end.Copy); ok && !r.Building.Forced {
		r.Building = Build{}
		s.putRowset(r)
	}
}

func (s *State) activateBuild(end BuildEnd) {
	r, ok := s.building(end.Rowset, end.Copy)
	if !ok {
		return
	}
	r.Active = r.Building
	r.Building = Build{}
	if end.Cursor != nil {
		r.Active.Cursor = *end.Cursor
	}
	s.putRowset(r)
}

func (s State) building(rowset, copyID uuid.UUID) (Rowset, bool) {
	r, ok := s.Rowset(rowset)
	return r, ok && !r.Dropped && r.Building.Number > 0 && r.CopyID(r.Building) == copyID
}

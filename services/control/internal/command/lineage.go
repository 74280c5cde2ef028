package command

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Raft's terms and indexes name an entry only while no voter forgets. After one was started from an old copy,
// two histories can use the same numbers. So each leader marks its entries with a random id, and the run of
// entries under one id is a line, named by a hash of all that led up to it. Two histories share no line
// that began after they parted, and nor does a mixture of the two.

// maxLines bounds a Lineage.
const maxLines = 256

// Holds reports whether the history has passed through a Point. One that is too old to tell gets the
// benefit of the doubt.
func (l Lineage) Holds(p Point) bool {
	reaches := func(end Point) bool { return p.Index <= end.Index && p.Change <= end.Change }
	if p.Line == l.Now.Line {
		return reaches(l.Now)
	}
	if at := slices.IndexFunc(l.Ends, func(end Point) bool { return end.Line == p.Line }); at >= 0 {
		return reaches(l.Ends[at])
	}
	return len(l.Ends) == maxLines && reaches(l.Ends[0])
}

func (l Lineage) begin(leader uuid.UUID, index uint64) Lineage {
	name := wire.Encoder{}.U64(l.Now.Index).U64(uint64(l.Now.Change)).UUID(leader).U64(index)
	kept := l.Ends[max(0, len(l.Ends)-maxLines+1):]
	now := Point{Line: uuid.NewSHA1(l.Now.Line, name)}
	return Lineage{Leader: leader, Now: now, Ends: append(slices.Clone(kept), l.Now)}
}

// ApplyAt is Apply for the entry at an index of the log, and keeps the Lineage.
func (m *Machine) ApplyAt(index uint64, e Entry) Outcome {
	// Earlier releases named no leader, and their snapshots have no Lineage.
	m.Lineage.Now.Change = m.Catalog.Change
	if e.Leader != uuid.Nil {
		if e.Leader != m.Lineage.Leader {
			m.Lineage = m.Lineage.begin(e.Leader, index)
		}
		m.Lineage.Now.Index = index
		m.Catalog.Line = m.Lineage.Now.Line
	}
	outcome := m.Apply(e)
	m.Lineage.Now.Change = m.Catalog.Change
	return outcome
}

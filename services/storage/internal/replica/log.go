package replica

import (
	"slices"
	"sort"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// log is a replica's log as Raft sees it, answered wholly from memory: every
// term, every entry not yet applied, and applied ones while a follower needs
// them. Asked for older entries it says "compacted", which starts a catch-up.
type log struct {
	Bounds
	terms []TermStart
	// tail ends at Last.
	tail []*raftpb.Entry
	// cachedBytes is shared by the whole Set.
	cachedBytes *int
	state       *State
}

var _ raft.Storage = (*log)(nil)

func (l *log) firstCached() uint64 { return l.Last + 1 - uint64(len(l.tail)) }

// cached is nil if the entry is not in memory.
func (l *log) cached(index uint64) *raftpb.Entry {
	if index < l.firstCached() || index > l.Last {
		return nil
	}
	return l.tail[index-l.firstCached()]
}

// append adds entries, replacing any from their first index on. It reports
// whether the terms changed.
func (l *log) append(entries []*raftpb.Entry) (termsChanged bool) {
	from := entries[0].GetIndex()
	if from <= l.Last {
		l.truncate(from - 1)
		termsChanged = true
	}
	for _, e := range entries {
		if len(l.terms) == 0 || l.terms[len(l.terms)-1].Term != e.GetTerm() {
			l.terms = append(l.terms, TermStart{Index: e.GetIndex(), Term: e.GetTerm(), Tag: entry.TagOf(e)})
			termsChanged = true
		}
	}
	l.tail = append(l.tail, entries...)
	l.Last = from + uint64(len(entries)) - 1
	*l.cachedBytes += sizeOf(entries)
	return termsChanged
}

// truncate drops the entries after last, none of which may have been applied.
func (l *log) truncate(last uint64) {
	kept := last + 1 - l.firstCached()
	*l.cachedBytes -= sizeOf(l.tail[kept:])
	l.tail = slices.Clip(l.tail[:kept])
	l.terms = termsThrough(l.terms, last)
	l.Last = last
}

// reset has the log end at a Snapshot.
func (l *log) reset(last uint64, terms []TermStart) {
	*l.cachedBytes -= sizeOf(l.tail)
	l.tail = nil
	l.terms = terms
	l.Last, l.Commit = last, last
}

// evict forgets applied entries before index, and later ones too while the Set
// holds more than maxBytes.
func (l *log) evict(before uint64, maxBytes int) {
	for first := l.firstCached(); first <= l.state.Applied && (first < before || *l.cachedBytes > maxBytes); first++ {
		*l.cachedBytes -= sizeOf(l.tail[:1])
		l.tail[0] = nil
		l.tail = l.tail[1:]
	}
}

func sizeOf(entries []*raftpb.Entry) (bytes int) {
	const overhead = 128
	for _, e := range entries {
		bytes += overhead + len(e.GetData())
	}
	return bytes
}

func (l *log) termAt(index uint64) uint64 { return l.pointAt(index).Term }

func (l *log) pointAt(index uint64) Point {
	p := Point{Index: index}
	if after := sort.Search(len(l.terms), func(i int) bool { return l.terms[i].Index > index }); after > 0 {
		p.Term, p.Tag = l.terms[after-1].Term, l.terms[after-1].Tag
	}
	return p
}

func (l *log) holds(p Point) bool { return p.Index <= l.Last && l.pointAt(p.Index) == p }

func (l *log) startOf(term uint64) (TermStart, bool) {
	at := sort.Search(len(l.terms), func(i int) bool { return l.terms[i].Term >= term })
	if at == len(l.terms) || l.terms[at].Term != term {
		return TermStart{}, false
	}
	return l.terms[at], true
}

func (l *log) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	return &raftpb.HardState{Term: new(l.Bounds.Term), Vote: new(l.Vote), Commit: new(l.Commit)}, l.state.Conf, nil
}

func (l *log) FirstIndex() (uint64, error) { return 1, nil }

func (l *log) LastIndex() (uint64, error) { return l.Last, nil }

func (l *log) Term(index uint64) (uint64, error) {
	if index > l.Last {
		return 0, raft.ErrUnavailable
	}
	return l.termAt(index), nil
}

func (l *log) Entries(lo, hi, maxBytes uint64) ([]*raftpb.Entry, error) {
	first := l.firstCached()
	if lo < first {
		return nil, raft.ErrCompacted
	}
	entries := l.tail[lo-first : hi-first]
	var bytes uint64
	for i, e := range entries {
		bytes += uint64(proto.Size(e))
		if bytes > maxBytes && i > 0 {
			entries = entries[:i]
			break
		}
	}
	return slices.Clone(entries), nil
}

// Snapshot tells a follower how far to fetch. It carries no state: the follower
// fetches that too, if it needs it.
func (l *log) Snapshot() (*raftpb.Snapshot, error) {
	applied := l.state.Applied
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{Index: new(applied), Term: new(l.termAt(applied))}}, nil
}

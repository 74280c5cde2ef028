package replica

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Snapshot stands in for entries that have expired. The receiver takes it as its
// state only after it has stored every entry that is still kept, and the request
// ids that the range inherited. Until then it vouches for none of them.
type Snapshot struct {
	// State is a checkpoint at the sender's applied index.
	State []byte      `json:"state"`
	Terms []TermStart `json:"terms"`
}

// Snapshot describes the range's replica here.
func (s *Set) Snapshot(id uuid.UUID) (*Snapshot, error) {
	r, err := s.find(id)
	if err != nil {
		return nil, err
	}
	return &Snapshot{State: r.state.Encode(), Terms: termsThrough(r.log.terms, r.state.Applied)}, nil
}

func termsThrough(terms []TermStart, index uint64) []TermStart {
	return slices.DeleteFunc(append([]TermStart{}, terms...), func(t TermStart) bool { return t.Index > index })
}

// snapshotCopy is the way to a Snapshot. It outlasts changes of owner, but not a restart.
//
// Installing the Snapshot tells the owner that this replica has the log through its index. If that came first, and the
// entries after, the owner could promote the replica and remove a voter while the records had one copy too few. So the
// entries are stored first, beyond the log's Bounds, where a restart takes them for leftovers.
type snapshotCopy struct {
	state State
	terms []TermStart
	// onto is where the replica's own log ends. Copies are stored beyond it.
	onto uint64
	next uint64
	// requestsAfter is nil once there are no more request ids to fetch.
	requestsAfter *uuid.UUID
}

func (r *replica) beginCopy(snapshot Snapshot) {
	state, err := DecodeState(snapshot.State)
	if err != nil {
		r.set.fail(r, err)
		return
	}
	theirs := log{terms: snapshot.Terms}
	agreed := min(r.log.Last, state.Applied)
	for agreed > r.log.Commit && r.log.pointAt(agreed) != theirs.pointAt(agreed) {
		agreed--
	}
	switch {
	case theirs.termAt(state.Applied) > r.term:
		r.catchUp = nil // the sender knows a later owner
	case agreed >= state.Cut.Index:
		r.stepAppend(agreed, nil) // the expired entries are here after all
	case r.copying != nil:
		// More has expired meanwhile. What has been copied so far stays good.
		r.copying.state = state
		r.copying.terms = snapshot.Terms
		r.copying.next = max(r.copying.next, state.Cut.Index+1)
	default:
		if agreed < r.log.Last {
			// These can never commit, and the copies may take their rows.
			r.log.truncate(agreed)
			r.reload(Write{Terms: termsThrough(r.log.terms, agreed)})
		}
		r.copying = &snapshotCopy{state: state, terms: snapshot.Terms, onto: agreed, next: state.Cut.Index + 1}
		if r.Range.Parents != nil {
			r.copying.requestsAfter = new(uuid.Nil)
		}
	}
}

// fillNextFetch fills in the next Fetch, unless the copy is complete.
func (c *snapshotCopy) fillNextFetch(f *Fetch) bool {
	theirs := log{terms: c.terms}
	f.From, f.Through = c.next, c.state.Applied
	f.Holding = theirs.pointAt(c.state.Applied)
	if f.From > f.Through {
		f.RequestsAfter = c.requestsAfter
	}
	return f.From <= f.Through || f.RequestsAfter != nil
}

func (r *replica) copy(f *Fetch, got Fetched) {
	c := r.copying
	w := Write{Copies: got.Entries, Requests: got.Requests}
	for _, raw := range got.Entries {
		e, err := entry.Parse(raw)
		if err != nil {
			r.set.fail(r, err)
			return
		}
		w.Requests = slices.AppendSeq(w.Requests, dedup.Requests(e))
		c.next = raw.GetIndex() + 1
	}
	if len(got.Requests) > 0 {
		c.requestsAfter = &got.Requests[len(got.Requests)-1].ID
	} else if f.RequestsAfter != nil {
		c.requestsAfter = nil
	}
	r.write(w, nil)
}

func (r *replica) install() {
	c := r.copying
	r.copying = nil
	r.state = c.state
	r.log.reset(c.state.Applied, c.terms)
	r.reload(Write{Terms: slices.Clone(c.terms)})
	r.writes.checkpointNow = true // which deletes what has expired, and starts any successors
}

// reload stores a log that was changed behind Raft's back, and has Raft start on it afresh.
func (r *replica) reload(w Write) {
	owner, term := r.lead, r.term
	catchUp := r.catchUp
	w.Checkpoint = r.state.Encode()
	w.Requests = r.writes.requests
	r.writes.requests = nil
	r.write(w, nil)
	r.hideUntilWritten() // the new Raft takes the whole log for stored, and may apply it
	r.startRaft()
	r.hearOwner(owner, term)
	r.catchUp = catchUp
}

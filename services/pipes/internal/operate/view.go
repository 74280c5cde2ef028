package operate

import (
	"iter"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// maxUncountedBytes bounds the keys of the rows that a view has refused, each with keyOverheadBytes.
const (
	maxUncountedBytes = 64 << 20
	keyOverheadBytes  = 64
)

var errTooManyUncounted = api.Disallow("its totals are at their limit, and lack too many rows to keep track of").
	WithRemedy("raise LIMIT BYTES with CREATE OR REPLACE PIPE, or delete rows and run RETRY PIPE")

// view is the totals of a store. It keeps no rows: the old row of a change goes through the stages again, and meets
// the fate that it met when it was new. Only a limit is not the same each time, so it remembers the rows that met one.
type view struct {
	*window
	chain     *Chain
	uncounted map[string]bool
	bytes     int64
	old       Record
}

func newView(w *window, c *Chain) *view {
	return &view{window: w, chain: c, uncounted: map[string]bool{}}
}

func (v *view) beginReading(s *Step) bool {
	v.Hold(true)
	return v.clear(s)
}

func (v *view) endReading(*Step) bool {
	v.Hold(false)
	return true
}

func (v *view) clear(s *Step) bool {
	for key := range v.uncounted {
		if s.full() {
			return false
		}
		v.saveUncounted(s, key, nil)
	}
	return v.Reset(v.enter(s))
}

func (v *view) remove(s *Step, change *api.Change) bool {
	if v.uncounted[string(change.Key)] {
		v.saveUncounted(s, string(change.Key), nil)
		return false
	}
	v.old.loadRow(api.Content{Key: change.Key, Payload: change.Previous}, v.chain.zone)
	verdict := v.chain.first.Take(s, &v.old)
	items := v.taken()
	if verdict == nil {
		v.Remove(v.enter(s), items)
	}
	v.old = Record{}
	return verdict == nil
}

func (v *view) put(s *Step, r *Record) error {
	change := r.Input.Change
	if change.Kind == api.ChangeUpdate {
		v.remove(s, change)
	}
	r.loadRow(r.Content, v.chain.zone)
	verdict := v.chain.judge(s, r)
	if rejects(verdict) && kindOf(verdict) == api.RejectRefused {
		v.saveUncounted(s, string(change.Key), yes)
	}
	return verdict
}

func (v *view) saveUncounted(s *Step, key string, value []byte) {
	partLog{s, journal.Uncounted}.Save([]byte(key), value)
	v.setUncounted(key, len(value) > 0)
}

func (v *view) setUncounted(key string, is bool) {
	switch size := int64(len(key) + keyOverheadBytes); {
	case is && !v.uncounted[key]:
		v.uncounted[key] = true
		v.bytes += size
	case !is && v.uncounted[key]:
		delete(v.uncounted, key)
		v.bytes -= size
	}
}

// Restore implements Holder.
func (v *view) Restore(c journal.Change) error {
	if c.Part != journal.Uncounted {
		return v.window.Restore(c)
	}
	v.setUncounted(string(c.Key), len(c.Value) > 0)
	return nil
}

// Snapshot implements Holder.
func (v *view) Snapshot() iter.Seq[journal.Change] {
	return func(yield func(journal.Change) bool) {
		for key := range v.uncounted {
			if !yield(journal.Change{Part: journal.Uncounted, Key: []byte(key), Value: yes}) {
				return
			}
		}
		v.window.Snapshot()(yield)
	}
}

// Size implements Holder.
func (v *view) Size() (count int, bytes int64) {
	count, bytes = v.window.Size()
	return count + len(v.uncounted), bytes + v.bytes
}

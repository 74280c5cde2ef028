package membership

import (
	"slices"

	"github.com/google/uuid"
)

// maxRuns bounds a WriteHistory. Writes from before the oldest run that it keeps are known only by their number.
const maxRuns = 128

// Mark names one synced write of a voter's store. Its peers remember the latest that they have seen.
type Mark struct {
	Run   uuid.UUID `json:"run"`
	Write uint64    `json:"write"`
}

// Run is the time from one opening of a store to the next, and First the number of its first write.
type Run struct {
	ID    uuid.UUID `json:"id"`
	First uint64    `json:"first"`
}

// WriteHistory is the writes that a store holds. A count alone would not do: an old copy that is started
// writes too, and in time passes the count that its peers have seen. It is never changed in place.
type WriteHistory struct {
	Runs   []Run
	Writes uint64
}

// Mark names the latest write.
func (p WriteHistory) Mark() Mark {
	if len(p.Runs) == 0 {
		return Mark{}
	}
	return Mark{Run: p.Runs[len(p.Runs)-1].ID, Write: p.Writes}
}

// Next is the WriteHistory after one more write.
func (p WriteHistory) Next(run uuid.UUID) WriteHistory {
	p.Writes++
	if p.Mark().Run != run {
		kept := p.Runs[max(0, len(p.Runs)-maxRuns+1):]
		p.Runs = append(slices.Clone(kept), Run{ID: run, First: p.Writes})
	}
	return p
}

// Holds reports whether the store still has a write. If not, it has gone back in time.
func (p WriteHistory) Holds(m Mark) bool {
	if m.Write > p.Writes {
		return false
	}
	for _, run := range slices.Backward(p.Runs) {
		if run.First <= m.Write {
			return run.ID == m.Run
		}
	}
	return true
}

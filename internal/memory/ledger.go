package memory

import "github.com/google/uuid"

// maxSmallBytes is the most that a request may hold and count as small.
const maxSmallBytes = 512 << 10

// ledger decides who may have how much of a Budget. It touches no clock or lock.
//
// Each rule says how much must stay free after a request has had what it asks for. That rises with what its owner
// holds already, so no owner gets everything, and one that holds little is served while one that holds much is not.
type ledger struct {
	total, used int64
	// accounts has only the owners that hold something.
	accounts map[uuid.UUID]account
}

// account is what one owner's small and large requests hold.
type account struct{ small, large int64 }

func (l *ledger) isSmall(bytes int64) bool { return bytes <= min(maxSmallBytes, l.total/8) }

// most is the most that one request is charged. One that needs more is charged this, so no two of them run at once.
func (l *ledger) most() int64 { return l.total / 4 * 3 }

// allows reports whether a request that holds from bytes may go on to hold to.
func (l *ledger) allows(owner uuid.UUID, from, to int64) bool {
	from, to = min(from, l.most()), min(to, l.most())
	free := l.total - l.used - (to - from)
	held := l.accounts[owner]
	keptForSmall := l.total / 16
	switch {
	case from == to:
		return true
	case l.isSmall(to):
		return free >= held.small/2
	case l.isSmall(from):
		return free >= max(keptForSmall, held.large)
	default:
		// A large request that is under way may go on where none could begin. Or else an owner's requests could fill
		// its share between them, and each wait for another to finish.
		return free >= max(keptForSmall, (held.large-from)/2)
	}
}

// spare is how much an owner may take for what it can do without: plenty while the Budget is mostly free, and
// otherwise a little if it holds little.
func (l *ledger) spare(owner uuid.UUID) int64 {
	whileQuiet := (l.total/3 - l.used) / 2
	whileModest := (l.total-l.used-l.total/16)/8 - l.accounts[owner].large
	return max(whileQuiet, whileModest, 0)
}

// move records that a request which held from bytes now holds to.
func (l *ledger) move(owner uuid.UUID, from, to int64) {
	from, to = min(from, l.most()), min(to, l.most())
	held := l.accounts[owner]
	add := func(size, change int64) {
		if l.isSmall(size) {
			held.small += change
		} else {
			held.large += change
		}
	}
	add(from, -from)
	add(to, to)
	l.used += to - from
	if held == (account{}) {
		delete(l.accounts, owner)
	} else {
		l.accounts[owner] = held
	}
}

// Package sim runs the real range code over a fake network, clock and disk, and
// checks what its clients were told. Everything follows from one seed.
//
// A run has two parts. First clients write and read while nodes crash, freeze and
// lose their disks, messages are lost and reordered, and ranges split, merge, move
// and expire. Then the faults end, and everything must finish, agree and fall silent.
package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/history"
)

const (
	stormTime = 10 * time.Second
	// calmTime is how long recovery may take.
	calmTime = 30 * time.Second
)

// Stats counts what runs have been through, by kind.
type Stats map[string]int

type world struct {
	clock
	random *rand.Rand
	stats  Stats
	// failure is the first broken promise.
	failure error
	storm   bool
	// ambushes is the chance of one at each change to a range.
	ambushes float64

	nodes   []*node
	network network
	catalog catalog.State
	feed    uuid.UUID
	root    catalog.Range

	history history.History
	// archive is the records that have expired, as they were read just before.
	archive []record
	// answeredAt is when each request was acknowledged.
	answeredAt map[history.ID]time.Duration
	// working counts the clients that have yet to finish.
	working int
}

// Run plays one seed, and adds to stats.
func Run(seed uint64, stats Stats) (err error) {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), stats: stats, storm: true, answeredAt: map[history.ID]time.Duration{}}
	defer w.stopAll()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("at %v: panic: %v\n%s", w.now, cause, debug.Stack())
		}
	}()
	w.found()
	for _, client := range []func(*actor){w.requester("a"), w.requester("b"), w.produce, w.fence, w.follow, w.follow, w.expire} {
		w.working++
		w.spawn(func(a *actor) { client(a); w.working-- })
	}
	w.spawn(w.arrange)
	w.spawn(w.reshape)
	w.spawn(w.harm)

	done := false
	w.spawn(func(a *actor) { w.conclude(a); done = true })
	for !done && w.failure == nil {
		if w.step(); w.now > stormTime+calmTime {
			w.fail(errors.Join(fmt.Errorf("the Riverbed did not recover and fall silent: %d clients are at work", w.working), w.unsettled()))
		}
	}
	return w.failure
}

func (w *world) fail(err error) {
	if w.failure == nil && err != nil {
		w.failure = fmt.Errorf("at %v: %w", w.now, err)
	}
}

func (w *world) conclude(a *actor) {
	a.sleep(stormTime)
	w.storm = false // the faults that are under way end by themselves
	for w.working > 0 || w.unsettled() != nil {
		a.sleep(100 * time.Millisecond)
	}
	var view view
	for {
		if records, err := w.read(a, &view, w.expiredThrough()); err == nil {
			w.stats["records"] += len(w.archive) + len(records)
			w.fail(w.history.Check(seen(append(w.archive, records...))))
			break
		}
	}
	// Idle ranges are silent.
	for sent := -1; sent != w.network.sent || w.unsettled() != nil; {
		sent = w.network.sent
		a.sleep(time.Second)
	}
	w.fail(w.compareLogs())
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

func (w *world) newID() (id uuid.UUID) {
	for i := range id {
		id[i] = byte(w.random.Uint32())
	}
	return id
}

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

// Package sim runs the real range code and log store over a fake network, clock and disk, and
// checks what its clients were told. Everything follows from one seed.
//
// A run has two parts. First clients write and read while nodes crash and freeze, disks
// fill, rot, are wiped and go back in time, messages are lost and reordered, and ranges split, merge, move
// and expire. Then the faults end, and everything must finish, agree and fall silent.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/dev/history"
)

const (
	faultTime = 10 * time.Second
	// One seed in forkEvery plays a fork in place of random faults, and sealShare of the rest seal the Feed.
	forkEvery, sealShare = 10, 0.15
	// recoveryTime is how long recovery may take.
	recoveryTime = 50 * time.Second
)

var errSettled = errors.New("every range is as the catalog has it")

// Stats counts what runs have been through, by kind.
type Stats map[string]int

type world struct {
	clock
	random *rand.Rand
	stats  Stats
	// failure is the first broken promise.
	failure  error
	faultsOn bool
	// changeCrashChance is the chance of a crash at each change to a range.
	changeCrashChance float64
	// sealing says that a seal has been asked for.
	sealing bool
	// controlDown keeps the nodes from the catalog. mayBeLost says that an acknowledgement given now promises nothing.
	controlDown, mayBeLost bool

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
	w := &world{
		random:     rand.New(rand.NewPCG(seed, 0)),
		stats:      stats,
		faultsOn:   true,
		answeredAt: map[history.ID]time.Duration{},
	}
	defer w.stopAll()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("at %v: panic: %v\n%s", w.now, cause, debug.Stack())
		}
	}()
	if seed%forkEvery == 0 {
		w.bootstrap(catalog.Copies)
		w.spawn(w.fork)
	} else {
		w.bootstrap(catalog.Copies + w.random.IntN(3))
		w.beginFaults()
	}
	w.spawn(w.arrange)

	done := false
	w.spawn(func(a *actor) {
		w.verify(a)
		done = true
	})
	for !done && w.failure == nil {
		w.step()
		if w.now > faultTime+recoveryTime {
			w.fail(fmt.Errorf("the Riverbed did not recover and fall silent: %d clients are at work: %w\n%s",
				w.working, cmp.Or(w.unsettled(), errSettled), w.describe()))
		}
	}
	return w.failure
}

func (w *world) beginFaults() {
	clients := []func(*actor){w.requester("a"), w.requester("b"), w.produce, w.fence, w.follow, w.follow, w.expire}
	for _, client := range clients {
		w.client(client)
	}
	if w.chance(sealShare) {
		w.client(w.seal)
	}
	w.spawn(w.reshape)
	w.spawn(w.injectFaults)
	w.after(faultTime, func() { w.faultsOn = false }) // the faults that are under way end by themselves
}

// client starts one that has to finish before the run can.
func (w *world) client(work func(*actor)) {
	w.working++
	w.spawn(func(a *actor) {
		work(a)
		w.working--
	})
}

func (w *world) fail(err error) {
	if w.failure == nil && err != nil {
		w.failure = fmt.Errorf("at %v: %w", w.now, err)
	}
}

// verify waits for the faults and the clients to end, and then checks the history, the silence and the replicas.
func (w *world) verify(a *actor) {
	for w.faultsOn || w.working > 0 || w.unsettled() != nil {
		a.sleep(100 * time.Millisecond)
	}
	var view view
	for {
		if records, err := w.read(a, &view, w.expiredThrough()); err == nil {
			w.stats["records"] += len(w.archive) + len(records)
			w.fail(w.history.Check(seen(append(w.archive, records...))))
			break
		}
		a.sleep(100 * time.Millisecond)
	}
	// Idle ranges are silent.
	for sent := -1; sent != w.network.sent || w.unsettled() != nil; {
		sent = w.network.sent
		a.sleep(time.Second)
	}
	for {
		err := w.compareLogs()
		if !errors.Is(err, errRepairing) {
			w.fail(err)
			return
		}
		a.sleep(100 * time.Millisecond)
	}
}

// describe lists every replica, for a run that is stuck.
func (w *world) describe() string {
	var text strings.Builder
	fmt.Fprintf(&text, "so far: %v\n", w.stats)
	for _, row := range w.catalog.AllRangesOf(w.feed) {
		fmt.Fprintf(&text, "range %.4s %s on %.4s, leaving %.4s, end %v\n",
			row.ID, row.Span, row.Stores, row.Leaving, row.End)
	}
	for _, n := range w.nodes {
		if n.run == nil {
			fmt.Fprintf(&text, "%s is down\n", n.name)
			continue
		}
		fmt.Fprintf(&text, "%s is store %.4s, tainted %t, %+v\n", n.name, n.store, n.tainted, n.set.Divergence())
		for _, id := range n.set.Ranges() {
			r, err := n.set.Report(id)
			fmt.Fprintf(&text, "  range %.4s: owner %.4s, epoch %d, voters %.4s, applied %d of %d, %v\n",
				id, r.Owner, r.Epoch, r.Voters, r.Applied, r.Last, err)
		}
	}
	return text.String()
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

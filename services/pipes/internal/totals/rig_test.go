package totals

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

const second = int64(time.Second)

// present is the ingest time at which a rig begins.
var present = instant("2030-01-01T00:00:00Z")

func instant(text string) int64 {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t.UnixNano()
}

// event is a record. Its Feed and its producer are small numbers.
type event struct {
	at             int64
	key, payload   string
	feed, producer byte
	// base and step give its offset, and stamp its ingest time. A rig's write sets them.
	base  uint64
	step  uint32
	stamp int64
	// removes says that it is taken back out of a view.
	removes bool
}

// rig drives Totals as a Pipe does, and is the Step that they write to.
type rig struct {
	t *testing.T
	*Totals
	definition Definition
	feeds      []uuid.UUID
	now        int64
	offsets    map[[2]byte]uint64

	// room is how many more things the Step in hand takes.
	room    int
	journal [][]journal.Change
	rows    map[string]string
	emitted []api.Content
	used    []event
	refused []error
}

func newRig(t *testing.T, clauses string) *rig {
	commands, err := wcl.Parse("CREATE PIPE a.p FROM FEED a.f " + clauses)
	require.NoError(t, err)
	require.NoError(t, commands[0].Validate())
	c := commands[0].(api.DefinePipe)
	r := &rig{
		t: t, definition: Definition{Operation: c.Operation.WithDefaults(), Emits: c.EmitFeed != ""},
		feeds: []uuid.UUID{{0}}, now: present, offsets: map[[2]byte]uint64{}, rows: map[string]string{},
	}
	r.restart()
	return r
}

func (r *rig) Full() bool               { return r.room <= 0 }
func (r *rig) Reserve(int)              { r.room-- }
func (r *rig) Emit(content api.Content) { r.emitted = append(r.emitted, content) }
func (r *rig) StoreSequence() uint64    { return 1 }

func (r *rig) Save(key, value []byte) {
	entry := &r.journal[len(r.journal)-1]
	*entry = append(*entry, journal.Change{Part: journal.Totals, Key: key, Value: value})
}

func (r *rig) Store(row journal.Row) {
	r.rows[string(row.Key)] = string(row.Payload)
	if row.Delete {
		delete(r.rows, string(row.Key))
	}
}

// restart gives the rig new Totals, which have only the journal to go by.
func (r *rig) restart() {
	var err error
	r.Totals, err = New(r.definition)
	require.NoError(r.t, err)
	for _, c := range slices.Concat(r.journal...) {
		require.NoError(r.t, r.Restore(c))
	}
}

// compact trims the journal as a worker does: behind a Snapshot, and the Entry before it.
func (r *rig) compact() {
	r.journal = append(r.journal[max(len(r.journal)-1, 0):], slices.Collect(r.Snapshot()))
}

func (r *rig) begin(room int) {
	r.room, r.journal = room, append(r.journal, nil)
	r.Reads(r, r.feeds)
}

// step makes one Step. It returns the events that had no room in it, and whether all was done up to a time.
func (r *rig) step(events []event, until int64, room int) (left []event, done bool) {
	r.begin(room)
	for len(events) > 0 && r.Advance(r, order.Stamp(events[0].stamp)) {
		r.take(events[0])
		events = events[1:]
	}
	done = len(events) == 0 && r.Advance(r, order.Stamp(until))
	r.Flush(r)
	return events, done
}

func (r *rig) take(e event) {
	content := api.Content{Key: []byte(e.key), Payload: []byte(e.payload)}
	items := []Item{{Record: &extract.Record{Content: content}, At: e.at}}
	if e.removes {
		r.Remove(r, items)
		return
	}
	position := order.Position{Stamp: order.Stamp(e.stamp), Window: order.WindowOf(content.Key)}
	standing := r.Observe(&Arrival{
		Feed: uuid.UUID{e.feed}, Position: position,
		Producer: uuid.UUID{1, e.producer}, Streamed: true, Base: e.base, Step: e.step, At: e.at, Timed: true,
	})
	if err := r.Add(r, &standing, items); err != nil {
		r.refused = append(r.refused, err)
	} else {
		r.used = append(r.used, e)
	}
}

// write makes one batch of events, which are all of one Feed and producer.
func (r *rig) write(events ...event) []event {
	sender := [2]byte{events[0].feed, events[0].producer}
	for i := range events {
		r.now++
		events[i].base, events[i].step, events[i].stamp = r.offsets[sender], uint32(i), r.now
	}
	r.offsets[sender] += uint64(len(events))
	return events
}

// read takes events that have been written, and does all that is due by now.
func (r *rig) read(events ...event) {
	for done := false; !done; {
		events, done = r.step(events, r.now, math.MaxInt)
	}
}

// send writes and reads an event of the first Feed at each of some seconds.
func (r *rig) send(seconds ...int64) {
	for _, s := range seconds {
		r.read(r.write(event{at: s * second, key: "k", payload: "{}"})...)
	}
}

func (r *rig) wait(d time.Duration) {
	r.now += int64(d)
	r.read()
}

func (r *rig) late() (count int) {
	for _, err := range r.refused {
		if errors.Is(err, ErrLate) {
			count++
		}
	}
	return count
}

// payloads lists the table's rows in the order of their keys.
func (r *rig) payloads() (all []string) {
	for _, key := range slices.Sorted(maps.Keys(r.rows)) {
		all = append(all, r.rows[key])
	}
	return all
}

// results shows each emitted record of totals with a column n as start=n#revision.
func (r *rig) results() string {
	var all []string
	for _, content := range r.emitted {
		var row struct {
			Start time.Time `json:"window_start"`
			N     *int      `json:"n"`
		}
		require.NoError(r.t, json.Unmarshal(content.Payload, &row))
		if row.N == nil {
			all = append(all, fmt.Sprintf("%d=gone", row.Start.Unix()))
		} else {
			all = append(all, fmt.Sprintf("%d=%d#%s", row.Start.Unix(), *row.N, content.Metadata[api.WindowRevision]))
		}
	}
	return strings.Join(all, " ")
}

package operate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

const second = int64(time.Second)

func event(ingest, at int64, payload string) Input {
	return inputOf(ingest, api.Content{Key: []byte("k"), Payload: []byte(payload), EventTime: new(api.Nanos(at))})
}

var sourceFeed = uuid.UUID{1}

func inputOf(ingest int64, content api.Content) Input {
	var b batch.Builder
	b.Add(batch.Record{Content: content}, 0)
	return Input{Run: &Run{Feed: sourceFeed, Stamped: batch.Stamped{First: order.Stamp(ingest), Batch: b.Finish()}}}
}

// driver drives a Window as the runner does, through encoded Entries.
type driver struct {
	t       *testing.T
	command api.DefinePipe
	window  *Chain
	at      journal.Checkpoint
	journal [][]journal.Change
	results []string
	store   map[string]pane.Row
}

func newDriver(t *testing.T, clauses string) *driver {
	commands, err := wcl.Parse("CREATE PIPE a.p FROM FEED a.f " + clauses)
	require.NoError(t, err)
	require.NoError(t, commands[0].Validate())
	b := &driver{t: t, command: commands[0].(api.DefinePipe), store: map[string]pane.Row{}}
	b.restart()
	return b
}

func (b *driver) restart() {
	var err error
	b.window, err = NewChain(b.command.Operation.WithDefaults(), b.command.EmitFeed != "")
	require.NoError(b.t, err)
	for _, changes := range b.journal {
		require.NoError(b.t, b.window.Restore(changes))
	}
}

func (b *driver) compact() {
	b.journal = b.journal[max(len(b.journal)-1, 0):]
	for changes := range b.window.Snapshot() {
		b.journal = append(b.journal, changes)
	}
}

// step makes one Entry, which is full after room items, and returns the Inputs that are left.
func (b *driver) step(inputs []Input, closed int64, room int) []Input {
	s := NewStep(b.at, Setting{Sources: []uuid.UUID{sourceFeed}})
	s.items = maxStepItems - room
	b.window.Apply(s, inputs, order.Stamp(closed))
	entry, err := journal.Decode(s.Finish().Encode())
	require.NoError(b.t, err)
	b.at = entry.Checkpoint
	b.journal = append(b.journal, entry.Changes)
	for _, row := range entry.Rows {
		b.store[string(row.Key)], _ = pane.ParseRow(row.Key, row.Payload)
		if row.Delete {
			delete(b.store, string(row.Key))
		}
	}
	out := entry.Outputs[journal.Output]
	for i := range out.Len() {
		var r api.WindowResult
		require.NoError(b.t, json.Unmarshal(out.Content(i).Payload, &r))
		value := *cmp.Or(r.Sum, r.Min, r.Max)
		result := fmt.Sprintf("%s@%d=%s/%d#%d", r.Group, int64(r.Start)/second, value, r.Count, r.Revision)
		b.results = append(b.results, result)
	}
	return inputs[entry.Inputs:]
}

func (b *driver) play(closed int64, inputs ...Input) string {
	inputs = b.step(inputs, closed, maxStepItems)
	for len(inputs) > 0 || b.window.Due(b.at.Time) <= b.at.Time.Clock {
		inputs = b.step(inputs, closed, maxStepItems)
	}
	return strings.Join(b.results, " ")
}

const summed = " BY JSON g SUM JSON v EMIT TO FEED a.out"

func TestWindowsFollowTheirRules(t *testing.T) {
	// Each event is its ingest second, its event second, its group and its value.
	type events [][4]int64
	for name, story := range map[string]struct {
		clauses string
		events  events
		until   int64
		want    string
		counts  api.PipeCounts
	}{
		"the clock closes after max_late": {
			clauses: "WINDOW 10s MAX_LATE 5s",
			events:  events{{1, 1, 2, 1}, {9, 2, 1, 9}, {14, 9, 1, 3}, {14, 10, 1, 4}},
			until:   15,
			want:    "1@0=3/1#1 2@0=1/1#1",
			counts:  api.PipeCounts{Late: 1},
		},
		"but not a moment before": {
			clauses: "WINDOW 10s MAX_LATE 5s",
			events:  events{{1, 1, 1, 1}},
			until:   14,
		},
		"a watermark closes, then is late": {
			clauses: "WINDOW 10s WATERMARK 2s",
			events:  events{{50, 1, 1, 1}, {50, 11, 1, 2}, {50, 9, 1, 3}, {50, 12, 1, 4}, {50, 9, 1, 5}},
			until:   50,
			want:    "1@0=4/2#1",
			counts:  api.PipeCounts{Late: 1},
		},
		"grace revises with full totals": {
			clauses: "WINDOW 10s WATERMARK 1s GRACE 5s",
			events:  events{{50, 1, 1, 1}, {50, 16, 1, 0}, {50, 2, 1, 2}, {50, 2, 2, 7}, {50, 17, 1, 0}, {50, 3, 1, 4}},
			until:   50,
			want:    "1@0=1/1#1 1@0=3/2#2 2@0=7/1#1",
			counts:  api.PipeCounts{Late: 1},
		},
		"windows hop": {
			clauses: "WINDOW 10s SLIDE 5s MAX_LATE 9s",
			events:  events{{12, 12, 1, 1}, {16, 16, 1, 2}},
			until:   99,
			want:    "1@5=1/1#1 1@10=3/2#1 1@15=2/1#1",
		},
		"silence closes after idle": {
			clauses: "WINDOW 10s WATERMARK 1s",
			events:  events{{50, 1, 1, 1}},
			until:   110,
			want:    "1@0=1/1#1",
		},
		"but not before": {
			clauses: "WINDOW 10s WATERMARK 1s",
			events:  events{{50, 1, 1, 1}},
			until:   109,
		},
		"the far future closes nothing": {
			clauses: "WINDOW 10s WATERMARK 1s",
			events:  events{{50, 1, 1, 1}, {50, math.MaxInt64 / second, 1, 1}},
			until:   50,
			counts:  api.PipeCounts{Future: 1},
		},
		"expiry comes without emitting": {
			clauses: "WINDOW 10s WATERMARK 1s EXPIRE 5s",
			events:  events{{1, 1, 1, 1}},
			until:   999,
		},
		"a key limit spares known groups": {
			clauses: "WINDOW 10s MAX_LATE 5s LIMIT KEYS 1",
			events:  events{{1, 1, 1, 1}, {1, 1, 2, 1}, {1, 1, 1, 1}, {21, 21, 2, 5}},
			until:   99,
			want:    "1@0=2/2#1 2@20=5/1#1",
			counts:  api.PipeCounts{Refused: 1},
		},
		"a byte limit charges each row": {
			clauses: "WINDOW 10s MAX_LATE 5s LIMIT BYTES 89",
			events:  events{{1, 1, 1, 1}, {1, 1, 2, 1}},
			until:   99,
			want:    "1@0=1/1#1",
			counts:  api.PipeCounts{Refused: 1},
		},
	} {
		b := newDriver(t, story.clauses+summed)
		var inputs []Input
		for i, e := range story.events {
			stamp := e[0]*second - int64(len(story.events)-1-i) // no two records of a key have the same
			inputs = append(inputs, event(stamp, e[1]*second, fmt.Sprintf(`{"g":%d,"v":%d}`, e[2], e[3])))
		}
		require.Equal(t, story.want, b.play(story.until*second, inputs...), name)
		got := b.at.Counts
		require.Equal(t, story.counts, api.PipeCounts{Late: got.Late, Future: got.Future, Refused: got.Refused}, name)
	}
}

func TestABacklogGivesWhatLiveInputDoesThroughAnyRestart(t *testing.T) {
	for _, clauses := range []string{
		"WINDOW 10s MAX_LATE 5s",
		"WINDOW 10s SLIDE 3s WATERMARK 2s GRACE 6s IDLE 4s",
		"WINDOW 5s WATERMARK 3s GRACE 4s IDLE 9s EXPIRE 8s LIMIT KEYS 4 LIMIT BYTES 400",
	} {
		for seed := range uint64(5) {
			random := rand.New(rand.NewPCG(seed, 0))
			now := 100 * second
			var inputs []Input
			for range 200 {
				now += 1 + random.Int64N(second)*[]int64{1, 1, 1, 1, 1, 1, 1, 20}[random.IntN(8)]
				at := now - random.Int64N(14*second)
				payload := fmt.Sprintf(`{"g":%d,"v":"0.%d"}`, random.IntN(6), random.IntN(99))
				inputs = append(inputs, event(now, at, payload))
			}
			backlog, live := newDriver(t, clauses+summed), newDriver(t, clauses+summed)
			want := backlog.play(now, inputs...)
			for i, in := range inputs {
				stamp := int64(in.First)
				live.step(nil, stamp-random.Int64N(5*second), 2)
				for rest := inputs[i : i+1]; len(rest) > 0; {
					rest = live.step(rest, 0, 1+random.IntN(3))
					if random.IntN(4) == 0 {
						live.compact()
					}
					live.restart()
				}
			}
			require.NotEmpty(t, want)
			require.Equal(t, want, live.play(now), "%s, seed %d", clauses, seed)
			require.Equal(t, backlog.store, live.store)
			require.Equal(t, backlog.at.Counts, live.at.Counts)
		}
	}
}

func TestAWindowHoldsAMillionGroups(t *testing.T) {
	b := newDriver(t, "WINDOW 1m BY KEY COUNT")
	run := &Run{}
	inputs := make([]Input, 1000)
	for n := range 1000 {
		var records batch.Builder
		for i := range inputs {
			records.Add(batch.Record{Content: api.Content{Key: fmt.Append(nil, n*1000+i)}}, 0)
			inputs[i] = Input{Run: run, At: i}
		}
		run.Stamped = batch.Stamped{First: 1, Batch: records.Finish()}
		b.window.Apply(NewStep(b.at, Setting{}), inputs, 0)
	}
	count, _ := b.window.Size()
	require.Equal(t, 1_000_000, count)
}

func TestOneRecordCannotMakeAnEntryTooLargeToStore(t *testing.T) {
	b := newDriver(t, "WINDOW 1000s SLIDE 1s WATERMARK 1s GRACE 1h"+summed)
	revising := func(groupBytes int) Input {
		payload := fmt.Sprintf(`{"g":%q,"v":1}`, strings.Repeat("<", groupBytes))
		return event(9001*second-int64(groupBytes), 7000*second, payload)
	}
	timely := event(9000*second, 9000*second, `{"g":1,"v":1}`)
	b.play(9001*second, timely, revising(api.MaxGroupBytes), revising(1024))
	require.EqualValues(t, 1, b.at.Counts.Refused)
	require.Len(t, b.results, 1000)
}

func TestATombstoneIsNotCountedAndALateRecordIsRejected(t *testing.T) {
	b := newDriver(t, "WINDOW 10s WATERMARK 1s"+summed)
	const payload = `{"g":1,"v":5}`
	tombstone := inputOf(100*second+1, api.Content{
		Key: []byte("k"), Payload: []byte(payload), EventTime: new(api.Nanos(99 * second)),
		Metadata: map[string][]byte{api.Tombstone: yes},
	})
	inputs := []Input{event(100*second, second, payload), tombstone}
	for i, at := range []int64{2, 20, 3} {
		inputs = append(inputs, event(101*second+int64(i), at*second, payload))
	}
	require.Equal(t, "1@0=10/2#1 1@20=5/1#1", b.play(999*second, inputs...))
	require.Equal(t, []uint64{1, 1}, []uint64{b.at.Counts.Filtered, b.at.Counts.Late})
	require.EqualValues(t, 1, b.at.Written[journal.Rejects])
}

func TestEachAggregationCombinesItsValues(t *testing.T) {
	for aggregation, want := range map[string]string{"SUM": "8.5", "MIN": "-1.5", "MAX": "7"} {
		b := newDriver(t, "WINDOW 10s MAX_LATE 5s BY JSON g "+aggregation+" JSON v EMIT TO FEED a.out")
		var inputs []Input
		for i, value := range []string{"2", "-1.5", "7", "1"} {
			inputs = append(inputs, event(second+int64(i), second, `{"g":1,"v":`+value+`}`))
		}
		require.Equal(t, "1@0="+want+"/4#1", b.play(99*second, inputs...), aggregation)
	}
}

func TestARecordsElementsAreBoundedByWhatTheyTake(t *testing.T) {
	order := func(lines, noteBytes int) string {
		return fmt.Sprintf(`{"note":%q,"lines":[%s1]}`, strings.Repeat("x", noteBytes), strings.Repeat("1,", lines-1))
	}
	r := newRoughRun(t, 1, `FROM FEED a.f EACH 'payload.lines' SELECT '{"n": item, "note": payload.note}'
		COMPUTE lines = COUNT, top = TOP 500 JSON n`)
	r.work([]Input{
		arriving(firstFeed, today+1, order(500, 0)),
		arriving(firstFeed, today+2, order(70, 1<<20)),
		arriving(firstFeed, today+3, order(100, 0)), // which change one large row, once
	}, 0)
	require.Contains(t, r.table["total"], `"lines":600,`)
	require.Contains(t, r.at.Counts.LastSkip, "over 64 MiB")
}

func TestATimeWithoutAZoneIsInUTCLikeTheWindows(t *testing.T) {
	r := newRoughRun(t, 1, "FROM FEED a.f TIME JSON at WINDOW 1d COMPUTE n = COUNT")
	r.work([]Input{arriving(firstFeed, today, `{"at":"2019-03-10 09:30:00"}`)}, 0)
	require.Empty(t, r.at.Counts.LastSkip)
	require.Len(t, r.table, 1)
	for _, row := range r.table {
		require.Equal(t, `{"window_start":"2019-03-10T00:00:00Z","window_end":"2019-03-11T00:00:00Z","n":1}`, row)
	}
}

package dedup

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

const noon = order.Stamp(1_800_000_000 * time.Second)

var lower, upper = order.AllWindows().Cut(128)

// keyIn has a key for each window.
var keyIn = func() (keys [order.Windows][]byte) {
	for n, missing := 0, order.Windows; missing > 0; n++ {
		key := fmt.Append(nil, n)
		if w := order.WindowOf(key); keys[w] == nil {
			keys[w] = key
			missing--
		}
	}
	return keys
}()

func unnamedAt(n int, opened order.Stamp) uuid.UUID {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[8:], uint64(n))
	return stream.UnnamedProducer(id, opened)
}

// oneRecord is a batch of one record, from a producer that has had all before it acknowledged.
func oneRecord(producer uuid.UUID, offset order.Offset, window order.Window, date order.Stamp) storagerpc.Append {
	var b batch.Builder
	b.Add(batch.Record{Content: api.Content{Key: keyIn[window]}}, 0)
	return storagerpc.Append{Origin: storagerpc.FromProducer, Producer: producer, Epoch: 1, Send: stream.Send{
		Base: offset, Follows: offset - 1, Acked: offset - 1, Date: date, Batch: b.Finish(),
	}}
}

func rangeAtNoon(t *testing.T) *testRange {
	l := newTestRange(t)
	l.now = noon
	return l
}

// pass lets time go by, and forgets what an owner then would.
func (l *testRange) pass(d time.Duration) {
	l.now = l.now.Add(d)
	if forget := l.state.JudgeForgetting(l.now, order.AllWindows()); forget.Kind != entry.None {
		l.commit(forget)
	}
}

func (l *testRange) takes(a storagerpc.Append) {
	l.Helper()
	v := l.append(a)
	require.NoError(l, v.Refusal)
	require.Equal(l, a.Batch.Len(), v.Take.Batch.Len())
}

func (l *testRange) hasAlready(a storagerpc.Append) {
	l.Helper()
	require.Len(l, l.append(a).Duplicates, a.Batch.Len())
}

func (l *testRange) hasForgotten(a storagerpc.Append) {
	l.Helper()
	require.ErrorIs(l, l.append(a).Refusal, api.ProducerExpired)
}

func (l *testRange) renew(producer uuid.UUID) bool {
	keep, err := l.state.JudgeClaim(storagerpc.Claim{Producer: producer, Renew: true}, l.now)
	require.NoError(l, err)
	if keep.Kind != entry.None {
		l.commit(keep)
	}
	return keep.Kind != entry.None
}

// flood is a range of one key window, to which new unnamed producers keep coming.
type flood struct {
	t         *testing.T
	state     State
	now       order.Stamp
	perSecond int
}

func (f *flood) write(a storagerpc.Append) Verdict {
	v := f.state.JudgeProducer(a, f.now)
	if v.Take.Batch.Len() > 0 {
		f.state.Apply(v.Take)
	}
	return v
}

// run lets time go by, a second at a time, and forgets what an owner would.
func (f *flood) run(d time.Duration) {
	next := oneRecord(uuid.Nil, 0, 0, 0)
	for range d / time.Second {
		f.now = f.now.Add(time.Second)
		if time.Duration(f.now)%ForgetInterval == 0 {
			f.state.Apply(f.state.JudgeForgetting(f.now, order.Span{}))
		}
		for n := range f.perSecond {
			next.Producer, next.Date = unnamedAt(n+1, f.now), f.now
			if v := f.write(next); v.Refusal != nil {
				f.t.Fatalf("a new producer was refused: %v", v.Refusal)
			}
		}
	}
}

func TestMemoryStaysLevelUnderAMillionProducers(t *testing.T) {
	f := &flood{t: t, state: NewState(), now: noon, perSecond: 1000}
	for range 1000 {
		f.run(time.Second)
		require.LessOrEqual(t, len(f.state.unnamed), f.perSecond*int((minIdle+ForgetInterval)/time.Second))
	}
}

func TestABatchInAFloodOutlastsTheClientsRetries(t *testing.T) {
	// The client gives up on an attempt after this much silence.
	const lastAttempt = 30 * time.Second
	f := &flood{t: t, state: NewState(), now: noon, perSecond: 100}
	idle := unnamedAt(0, f.now)
	require.NoError(t, f.write(oneRecord(idle, 0, 0, f.now)).Refusal)
	f.run(2 * minIdle)
	require.NotContains(t, f.state.unnamed, idle)

	arrived, lost := oneRecord(idle, 1, 0, f.now), oneRecord(unnamedAt(0, f.now), 0, 0, f.now)
	require.Equal(t, 1, f.write(arrived).Take.Batch.Len())
	f.run(client.DefaultProducerRetryFor + lastAttempt)
	require.Len(t, f.write(arrived).Duplicates, 1)
	require.Equal(t, 1, f.write(lost).Take.Batch.Len())

	f.run(minIdle)
	require.ErrorIs(t, f.write(arrived).Refusal, api.ProducerExpired)
}

func TestAForgottenProducerGoesOnButItsOldBatchesAreRefused(t *testing.T) {
	l := rangeAtNoon(t)
	id := unnamedAt(1, l.now)
	old := oneRecord(id, 0, 3, l.now)
	l.takes(old)
	l.pass(maxIdle / 2)
	l.hasAlready(old)

	l.pass(maxIdle)
	require.Empty(t, l.state.unnamed)
	l.hasForgotten(old)
	next := oneRecord(id, 1, 4, l.now)
	l.takes(next)
	l.hasAlready(next)
	l.hasForgotten(old)

	follower := oneRecord(id, 2, 3, l.now)
	follower.Previous = []stream.Mark{{Window: 3, Offset: 0}}
	l.takes(follower)
	early := oneRecord(id, 4, 3, l.now)
	early.Acked, early.Previous = 2, []stream.Mark{{Window: 3, Offset: 3}}
	require.ErrorIs(t, l.append(early).Refusal, api.ProducerDisorder)
}

func TestABatchFromAClockThatRunsAheadIsNeverDoubledAndShutsNobodyOut(t *testing.T) {
	l := rangeAtNoon(t)
	ahead := oneRecord(unnamedAt(1, l.now), 0, 0, l.now.Add(10*maxIdle))
	l.takes(ahead)
	l.pass(2 * maxIdle)
	l.hasAlready(ahead)
	l.takes(oneRecord(unnamedAt(2, l.now), 0, 0, 0))
	l.pass(20 * maxIdle)
	l.hasForgotten(ahead)
}

func TestARenewalKeepsAProducerWithoutDatesButRevivesNone(t *testing.T) {
	l := rangeAtNoon(t)
	id := unnamedAt(1, l.now)
	require.True(t, l.renew(id))
	require.False(t, l.renew(id), "it has just been renewed")
	l.takes(oneRecord(unnamedAt(2, l.now), 0, 0, 0))
	for range 4 {
		l.pass(maxIdle / 2)
		require.True(t, l.renew(id))
	}
	require.Len(t, l.state.unnamed, 1)
	l.state = l.state.Within(lower)
	first := oneRecord(id, 0, 0, 0)
	l.takes(first)

	l.pass(2 * maxIdle)
	require.False(t, l.renew(id))
	l.hasForgotten(first)
}

func TestANameIsNeverForgottenAndAStrangerNeverPresumed(t *testing.T) {
	l := rangeAtNoon(t)
	first := oneRecord(stream.NamedProducer(testID, "till"), 0, 0, 0)
	l.takes(first)
	l.pass(2 * droppedLifetime)
	l.hasAlready(first)
	l.hasForgotten(oneRecord(uuid.New(), 0, 0, l.now))
}

func TestTheFencesOfTheDroppedGoInTheEnd(t *testing.T) {
	l := rangeAtNoon(t)
	live, dropped, pipe := uuid.UUID{1}, uuid.UUID{2}, uuid.UUID{3}
	l.claim(pipe, 1)
	l.takes(oneRecord(pipe, 0, 0, 0))
	l.commit(entry.Entry{Kind: entry.Fence, Producer: live, Epoch: 2})
	for _, id := range []uuid.UUID{dropped, pipe} {
		l.commit(entry.Entry{Kind: entry.Fence, Producer: id, Epoch: DroppedFloor})
	}
	l.pass(time.Second)
	l.pass(droppedLifetime / 2)
	require.Equal(t, DroppedFloor, l.state.Floor(dropped))
	require.Empty(t, l.state.Pipes())
	l.hasForgotten(oneRecord(pipe, 0, 0, 0))
	_, err := l.state.JudgeClaim(storagerpc.Claim{Producer: pipe, Epoch: 1, Named: true}, l.now)
	require.ErrorIs(t, err, api.StaleEpoch, "with a new session it would write its last batch again")

	l.pass(droppedLifetime)
	require.Equal(t, map[uuid.UUID]writer{live: {floor: 2}}, l.state.writers)
}

// Batches of any age, with any dates, come again and again to ranges that forget, split and merge.
func TestNoRecordIsTakenTwiceWhateverIsForgotten(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		now := noon
		whole := NewState()
		halves := [2]*State{&whole, &whole}
		var sent []storagerpc.Append
		taken := map[int]bool{}
		for range 400 {
			now = now.Add(time.Duration(random.Int64N(int64(maxIdle / 8))))
			switch step := random.IntN(10); {
			case step < 3 || len(sent) == 0:
				date := now.Add(time.Duration(random.IntN(5)-2) * maxIdle)
				producer := unnamedAt(random.IntN(6), noon)
				window := order.Window(64 * random.IntN(4))
				sent = append(sent, oneRecord(producer, order.Offset(len(sent)), window, date))
			case step < 7:
				n := max(random.IntN(len(sent)), random.IntN(len(sent)))
				m := halves[sent[n].Batch.Window(0)/128]
				if v := m.JudgeProducer(sent[n], now); v.Take.Batch.Len() > 0 {
					require.False(t, taken[n], "seed %d doubled offset %d", seed, n)
					taken[n] = true
					m.Apply(v.Take)
				}
			case step < 9:
				m := halves[random.IntN(2)]
				m.Apply(m.JudgeForgetting(now, order.AllWindows()))
			case halves[0] == halves[1]:
				halves = [2]*State{new(halves[0].Within(lower)), new(halves[0].Within(upper))}
			default:
				halves[0].Join(*halves[1])
				halves[1] = halves[0]
			}
		}
		require.NotEmpty(t, taken)
	}
}

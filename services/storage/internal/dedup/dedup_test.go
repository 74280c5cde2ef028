package dedup

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

var testID = uuid.UUID{7}

// testRange plays a range that commits whatever it takes, and restarts from a
// checkpoint after every entry.
type testRange struct {
	*testing.T
	state State
	index map[uuid.UUID]Request
	now   order.Stamp
}

func newTestRange(t *testing.T) *testRange {
	return &testRange{T: t, state: NewState(), index: map[uuid.UUID]Request{}, now: 1}
}

func (l *testRange) commit(e entry.Entry) {
	e, err := entry.Parse(&raftpb.Entry{Data: e.Append(nil)})
	require.NoError(l, err)
	l.state.Apply(e)
	for request := range Requests(e) {
		l.index[request.ID] = request
	}
	d := wire.Decode(l.state.Append(nil))
	l.state = DecodeState(&d)
	l.now += 100
	require.NoError(l, d.Finish())
}

func (l *testRange) claim(producer uuid.UUID, epoch order.Epoch) storagerpc.Claimed {
	c := storagerpc.Claim{Producer: producer, Epoch: epoch, Holder: uuid.UUID{byte(epoch)}, Named: true}
	grant, err := l.state.JudgeClaim(c, l.now)
	require.NoError(l, err)
	if grant.Kind != entry.None {
		l.commit(grant)
	}
	return l.state.Session(c)
}

func (l *testRange) append(a storagerpc.Append) (v Verdict) {
	if a.Origin == storagerpc.FromProducer {
		v = l.state.JudgeProducer(a, l.now)
	} else {
		v, _ = l.state.JudgeRequests(a, l.now, order.AllWindows(), func(id uuid.UUID) (Request, bool, error) {
			request, ok := l.index[id]
			return request, ok, nil
		})
	}
	if v.Take.Batch.Len() > 0 {
		l.commit(v.Take)
	}
	return v
}

// send is count records of one key from an offset, after the offset before it.
func send(epoch order.Epoch, from order.Offset, count int) storagerpc.Append {
	var b batch.Builder
	var window order.Window
	for i := range count {
		window = b.Add(batch.Record{Content: api.Content{Key: []byte("k")}}, uint32(i))
	}
	return storagerpc.Append{Origin: storagerpc.FromProducer, Producer: testID, Epoch: epoch, Send: stream.Send{
		Base: from, Follows: from - 1, Acked: order.NoOffset,
		Previous: []stream.Mark{{Window: window, Offset: from - 1}}, Batch: b.Finish(),
	}}
}

// request is a request's number, and its payload.
type request [2]byte

func requests(origin storagerpc.Origin, epoch order.Epoch, sequence order.Offset, all ...request) storagerpc.Append {
	var b batch.Builder
	for i, r := range all {
		content := api.Content{Key: []byte("k"), Payload: r[1:]}
		b.Add(batch.Record{RequestID: uuid.UUID{r[0]}, Content: content}, uint32(i))
	}
	send := stream.Send{Base: sequence, Batch: b.Finish()}
	return storagerpc.Append{Origin: origin, Producer: testID, Epoch: epoch, Send: send}
}

func TestABatchWaitsForTheOneBeforeIt(t *testing.T) {
	l := newTestRange(t)
	l.claim(testID, 1)
	require.ErrorIs(t, l.append(send(1, 2, 2)).Refusal, api.ProducerDisorder)
	require.Equal(t, 2, l.append(send(1, 0, 2)).Take.Batch.Len())

	overlapping := l.append(send(1, 1, 3))
	require.Equal(t, []stream.Duplicate{{Index: 0}}, overlapping.Duplicates)
	require.Equal(t, 2, overlapping.Take.Batch.Len())
}

func TestANamedProducerResumesOnlyAfterWhatIsKnownWhole(t *testing.T) {
	l := newTestRange(t)
	require.Equal(t, order.NoOffset, l.claim(testID, 1).Acked)
	l.append(send(1, 0, 5))
	share := send(1, 5, 5)
	share.Acked = 2
	l.append(share)
	require.EqualValues(t, 2, l.claim(testID, 2).Acked, "other ranges may lack their shares of offsets 3 to 9")
	require.ErrorIs(t, l.append(send(1, 10, 1)).Refusal, api.StaleEpoch)

	whole := send(2, 3, 10)
	whole.Whole = true
	require.Len(t, l.append(whole).Duplicates, 7)
	require.EqualValues(t, 12, l.claim(testID, 3).Acked)
	require.EqualValues(t, 3, l.claim(testID, 2).Epoch, "an older claim wins nothing")
}

func TestRequestsAreTakenUpToTheFirstConflict(t *testing.T) {
	l := newTestRange(t)
	first := l.append(requests(storagerpc.FromWriter, 1, 0, request{1, 'a'})).Take

	mixed := []request{{2, 'b'}, {1, 'a'}, {2, 'b'}, {3, 'c'}, {1, 'x'}, {4, 'd'}}
	v := l.append(requests(storagerpc.FromWriter, 1, 0, mixed...))
	require.ErrorIs(t, v.Refusal, api.RequestConflict)
	require.Equal(t, []stream.Duplicate{{Index: 1, Stamp: first.Stamp}, {Index: 2, Stamp: v.Take.Stamp}}, v.Duplicates)
	require.Equal(t, 2, v.Take.Batch.Len())
	require.EqualValues(t, 3, v.Take.Records().Record(1, api.Source{}).Sequence)
}

func TestOnlyTheShareThatBeginsARequestHasStepZero(t *testing.T) {
	for part, want := range []uint32{0, 1} {
		share := requests(storagerpc.FromWriter, 1, 0, request{1, 0}, request{2, 0}, request{3, 0}, request{4, 0})
		share.Batch = share.Batch.Filter(func(i int) bool { return i%2 == part })
		l := newTestRange(t)
		taken := l.append(share).Take.Records()
		require.Equal(t, want, taken.Step(0))
		next := l.append(requests(storagerpc.FromWriter, 1, 0, request{5, 0})).Take.Records()

		sequence := func(s batch.Stamped, i int) uint64 { return s.Record(i, api.Source{}).Sequence }
		require.Equal(t, []uint64{1, 2, 3}, []uint64{sequence(taken, 0), sequence(taken, 1), sequence(next, 0)})
	}
}

func TestAFencedWriterStillHearsOfItsEarlierAppends(t *testing.T) {
	l := newTestRange(t)
	l.append(requests(storagerpc.FromWriter, 1, 0, request{1, 'a'}))
	l.commit(entry.Entry{Kind: entry.Fence, Producer: testID, Epoch: 2})

	require.NoError(t, l.append(requests(storagerpc.FromWriter, 1, 0, request{1, 'a'})).Refusal)
	require.ErrorIs(t, l.append(requests(storagerpc.FromWriter, 1, 0, request{2, 'b'})).Refusal, api.StaleEpoch)
	require.EqualValues(t, 1, l.append(requests(storagerpc.FromWriter, 2, 0, request{2, 'b'})).Take.Base)
}

func TestARawSessionCountsOneByOne(t *testing.T) {
	l := newTestRange(t)
	for i, step := range []struct {
		epoch    order.Epoch
		sequence order.Offset
		want     error
	}{
		{1, 40, nil},
		{1, 41, nil},
		{1, 41, api.SequenceReused},
		{1, 40, api.StaleSequence},
		{1, 43, api.SequenceGap},
		{0, 7, nil},
		{1, 42, nil},
	} {
		v := l.append(requests(storagerpc.FromSession, step.epoch, step.sequence, request{byte(i + 1), 0}))
		require.ErrorIs(t, v.Refusal, step.want, fmt.Sprint(step))
	}
}

func TestRawSessionsAreBounded(t *testing.T) {
	m := NewState()
	for i := range maxSessions + 1 {
		m.Apply(entry.Entry{Kind: entry.SessionRecords, Epoch: order.Epoch(i), Stamp: order.Stamp(i)})
	}
	require.Len(t, m.sessions, maxSessions/2+1)
	require.Contains(t, m.sessions, sessionKey{epoch: maxSessions})
}

package dedup

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

func TestASplitSharesProducersOut(t *testing.T) {
	const each = 100
	l := rangeAtNoon(t)
	var sent []storagerpc.Append
	for n := range each {
		name, window := stream.NamedProducer(testID, fmt.Sprint(n)), order.Window(n*37)
		l.claim(name, 1)
		sent = append(sent, oneRecord(name, 0, window, 0), oneRecord(unnamedAt(n, l.now), 0, window, l.now))
		l.takes(sent[2*n])
		l.takes(sent[2*n+1])
	}
	named, unnamed, marks := 0, 0, 0
	for _, span := range order.Divide(16) {
		part := rangeAtNoon(t)
		part.state = l.state.Within(span)
		for _, a := range sent {
			if span.Holds(a.Batch.Window(0)) {
				part.hasAlready(a)
			}
			if stream.IsNamed(a.Producer) && span.Holds(stream.HomeWindow(a.Producer)) {
				session := part.state.Session(storagerpc.Claim{Producer: a.Producer})
				require.EqualValues(t, 1, session.Epoch, "the name would pass for new")
			}
		}
		named, unnamed = named+len(part.state.named), unnamed+len(part.state.unnamed)
		for _, p := range part.state.named {
			marks += len(p.marks.offsets)
		}
	}
	require.LessOrEqual(t, named, 2*each)
	require.Equal(t, each, unnamed)
	require.Equal(t, each, marks)
}

func TestASuccessorFencesANamesFirstSessionWhereItNeverWrote(t *testing.T) {
	l, name := rangeAtNoon(t), stream.NamedProducer(testID, "till")
	l.claim(name, 2)
	for _, span := range []order.Span{lower, upper} {
		m := l.state.Within(span)
		require.ErrorIs(t, m.JudgeProducer(oneRecord(name, 0, span.First, 0), l.now).Refusal, api.StaleEpoch)
	}
}

func TestAMergedRangeInheritsBothParentsFences(t *testing.T) {
	for fenced := range 2 {
		name := stream.NamedProducer(testID, "till")
		parents := [2]*testRange{rangeAtNoon(t), rangeAtNoon(t)}
		for _, parent := range parents {
			parent.commit(entry.Entry{Kind: entry.Fence, Producer: testID, Epoch: 2})
			parent.claim(name, 2)
		}
		parents[fenced].commit(entry.Entry{Kind: entry.Fence, Producer: testID, Epoch: 3})
		parents[fenced].commit(entry.Entry{Kind: entry.Fence, Producer: uuid.UUID{8}, Epoch: 5})
		parents[fenced].claim(name, 3)

		merged := rangeAtNoon(t)
		merged.state = parents[0].state.Within(lower)
		merged.state.Join(parents[1].state.Within(upper))
		fencedOut := requests(storagerpc.FromWriter, 2, 0, request{1, 'a'})
		require.ErrorIs(t, merged.append(fencedOut).Refusal, api.StaleEpoch)
		require.EqualValues(t, 5, merged.state.Floor(uuid.UUID{8}))
		superseded := oneRecord(name, 0, 0, 0)
		superseded.Epoch = 2
		require.ErrorIs(t, merged.append(superseded).Refusal, api.StaleEpoch)
	}
}

func TestTheFirstReleasesCheckpointsAndEntriesGiveTheSameAnswers(t *testing.T) {
	name, idle, busy := stream.NamedProducer(testID, "till"), uuid.UUID{1}, uuid.UUID{2}
	e := wire.Encoder{}.Count(1).UUID(testID).Uvarint(4).Uvarint(9).Count(0).Count(3)
	for _, id := range []uuid.UUID{name, idle, busy} {
		e = e.UUID(id).Bool(id == name).Uvarint(1).UUID(testID).U64(3).U64(uint64(noon))
		for w := range order.Windows {
			e = e.Uvarint(map[int]uint64{200: 6}[w]) // one more than the mark
		}
	}
	l, d := rangeAtNoon(t), wire.Decode(e)
	l.state = DecodeFirstReleaseState(&d)
	require.NoError(t, d.Finish())
	require.EqualValues(t, 4, l.state.Floor(testID))
	session := l.state.Session(storagerpc.Claim{Producer: name})
	require.Equal(t, storagerpc.Claimed{Epoch: 1, Holder: testID, Acked: 3}, session)
	l.hasAlready(oneRecord(idle, 5, 200, 0))

	logged := oneRecord(busy, 6, 7, 0)
	l.commit(entry.Entry{
		Kind: entry.ProducerRecords, Stamp: noon.Add(maxIdle), Producer: busy, Epoch: 1, Base: 6, Batch: logged.Batch,
	})
	l.commit(entry.Entry{Kind: entry.NamedClaim, Stamp: noon.Add(maxIdle) + 1, Producer: uuid.UUID{3}, Epoch: 1})
	l.commit(entry.Entry{Kind: entry.AnonymousClaim, Stamp: noon.Add(maxIdle) + 2, Producer: uuid.UUID{4}, Epoch: 1})
	l.hasForgotten(oneRecord(idle, 5, 200, 0))
	l.hasAlready(logged)
	l.hasAlready(oneRecord(name, 5, 200, 0))
	for _, id := range []uuid.UUID{name, busy, {3}, {4}} {
		l.takes(oneRecord(id, 7, 200, 0))
	}

	l.state = l.state.Within(upper)
	l.state.Join(NewState())
	l.hasForgotten(oneRecord(busy, 8, 7, 0))
}

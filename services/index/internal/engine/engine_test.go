package engine

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAStoreKeepsEachMutationsOutcomeInItsOwnStateForADay(t *testing.T) {
	n := newNode(t, Definition{Manual: true})
	n.now += order.Stamp(ReceiptLifetime) - 10 // the worst moment
	first, absent := one(put("k", "first")), one(put("k", "late"))
	absent.Ops[0].If = mutation.IfAbsent
	done, refused := n.mutate(first), n.mutate(absent)
	require.ErrorIs(t, refused.Refusal, api.ConditionFailed)
	n.mutate(one(mutation.Op{Kind: mutation.Clear}))

	n.refill()
	n.now += order.Stamp(ReceiptLifetime) - 10
	require.Equal(t, done, n.mutate(first))
	require.Equal(t, refused, n.mutate(absent), "it would succeed now, but its caller was told otherwise")
	require.Empty(t, n.rows())

	n.now += order.Stamp(ReceiptLifetime)
	n.mutate(one(put("other", "")))
	n.save()
	receipts := 0
	for key := range n.disk {
		receipts += strings.Count(key[:1], string(spaceReceipts))
	}
	require.Equal(t, 1, receipts)
}

func TestASeriesTakesEachStepOnceForEver(t *testing.T) {
	n := newNode(t, Definition{Manual: true})
	series := uuid.New()
	step := func(step uint64) mutation.Mutation {
		return mutation.Mutation{Series: series, Step: step, Ops: []mutation.Op{put("k", fmt.Sprint(step))}}
	}
	n.mutate(step(1))
	n.mutate(step(5))
	n.now += order.Stamp(30 * ReceiptLifetime)
	n.save()
	for _, again := range []uint64{1, 4, 5} {
		require.EqualValues(t, 2, n.mutate(step(again)).Sequence)
	}
	require.Equal(t, []string{"k=5"}, n.rows())
}

func TestAnAuditFindsAKeyThatIsGoneOrOld(t *testing.T) {
	n := newNode(t, Definition{Manual: true})
	n.mutate(one(put("k", "old")))
	n.save()
	old := maps.Clone(n.disk)
	key := string(n.rowKey([]byte("k")))
	n.mutate(one(put("k", "new")))
	n.save()
	require.NoError(t, n.Audit())
	n.disk[key] = old[key]
	require.ErrorIs(t, n.Audit(), ErrDamaged)
	delete(n.disk, key)
	require.ErrorIs(t, n.Audit(), ErrDamaged)
}

func TestTheChangelogIsBoundedAndSaysWhatItHasLetGo(t *testing.T) {
	n := newNode(t, Definition{Manual: true, ChangelogBytes: 8 << 10})
	early := n.cursor(Place{})
	for i := range 1000 {
		n.mutate(one(put("k", strings.Repeat("x", 100))))
		if i%100 == 0 {
			n.save()
		}
	}
	require.InDelta(t, 9<<10, n.LogBytes, 1<<10)
	_, err := n.Locate(api.ReadChanges{After: early})
	require.ErrorIs(t, err, api.ChangesExpired)
	page, err := n.Changes(Place{Sequence: n.LogFloor}, 1000, nil, 0)
	require.NoError(t, err)
	require.Len(t, page.Changes, 1000-int(n.LogFloor))
}

func TestAJournalOfALaterFormatStopsTheCopy(t *testing.T) {
	encoded := one(put("k", "v")).Encode()
	encoded[0]++
	err := newNode(t, Definition{Manual: true}).Apply(order.Position{Stamp: 1}, api.Content{Payload: encoded})
	require.ErrorContains(t, err, "run the release that wrote it")
}

func TestAMutationThatWouldChangeTooManyBytesChangesNone(t *testing.T) {
	n := newNode(t, Definition{Manual: true})
	large := put("k", strings.Repeat("x", api.MaxRowBytes))
	var deletes []mutation.Op
	for i := range maxChangedBytes/api.MaxRowBytes + 2 {
		large.Key = []byte{byte(i)}
		n.mutate(one(large))
		deletes = append(deletes, mutation.Op{Kind: mutation.Delete, Key: large.Key})
	}
	all, half := one(deletes[0]), one(deletes[0])
	all.Ops, half.Ops = deletes, deletes[:len(deletes)/2]
	refused := n.mutate(all)
	require.ErrorIs(t, refused.Refusal, api.StoreTooLarge)
	require.EqualValues(t, len(deletes), refused.Sequence)
	require.Nil(t, n.mutate(half).Refusal)
}

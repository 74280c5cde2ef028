package replica

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

func quietSet(store catalog.StoreID) *Set {
	return NewSet(Config{
		Store: store, Rand: rand.New(rand.NewPCG(1, 1)), Log: slog.New(slog.DiscardHandler), Limits: DefaultLimits(),
	})
}

// runUntilIdle runs a Set whose ranges have one voter until it has nothing left to do.
func runUntilIdle(t *testing.T, s *Set) {
	s.Tick()
	for {
		effects := s.Drain()
		require.NoError(t, effects.Fault)
		if len(effects.Writes) == 0 {
			return
		}
		s.Written(len(effects.Writes))
	}
}

// ownedAlone starts a range whose only voter is the Set's store.
func ownedAlone(t *testing.T, s *Set, id uuid.UUID, span order.Span) *Owner {
	stores := []catalog.StoreID{s.Store}
	row := catalog.Range{Meta: catalog.Meta{ID: id}, Span: span, Stores: stores, Founders: stores}
	s.Restore(Saved{Descriptor: Descriptor{Range: row, ID: 1}, State: NewState(stores)})
	for range quorumTicks {
		runUntilIdle(t, s)
	}
	owner, err := s.Owner(row.ID)
	require.NoError(t, err)
	return owner
}

func TestAnExpiryThatMeetsARangesEndIsSentOnToTheSuccessors(t *testing.T) {
	s := quietSet(catalog.StoreID{1})
	owner := ownedAlone(t, s, uuid.UUID{2}, order.AllWindows())
	row := owner.r.Range
	successor := catalog.Successor(uuid.UUID{3}, row.Span, row.Stores, row)
	require.NoError(t, owner.reshape(entry.Change{Succeed: []catalog.Range{successor}}))
	var err error
	owner.Expire(entry.Cut{Through: 7}, func(_ rpc.Nothing, answer error) { err = answer })
	runUntilIdle(t, s)
	redirect, ok := errors.AsType[*rpc.RedirectError](err)
	require.True(t, ok, err)
	require.Len(t, redirect.Ended.Successors, 1)
	kept, err := s.Readable(row.ID, 0)
	require.NoError(t, err)
	require.Zero(t, kept.Cut.Through, "readers would be refused for records that no Horizon says are gone")
}

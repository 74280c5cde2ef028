package consume

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAPageHoldsItsMemoryAndEndsWhereThatDoes(t *testing.T) {
	inWorld(t, func(w *world) {
		const recordBytes = 1 << 20
		for range 10 {
			w.append(orders, api.Content{Key: []byte("k"), Payload: make([]byte, recordBytes)})
		}
		budget := memory.NewBudget("the gateway", "requests", 8*recordBytes)
		slowReader := budget.Lease(uuid.Nil)
		page := must(w.service.Fetch(w.Context(), api.Fetch{Feed: orders}, slowReader))(w)
		require.Equal(w, 4, page.Len())
		require.Greater(w, slowReader.Held(), 5*recordBytes)

		rest := api.Fetch{Feed: orders, After: page.Next(), Limit: 1}
		_, err := w.service.Fetch(w.Context(), rest, budget.Lease(uuid.Nil))
		require.ErrorIs(w, err, api.Overloaded)
		time.AfterFunc(time.Second, slowReader.Release)
		require.Equal(w, 1, must(w.service.Fetch(w.Context(), rest, budget.Lease(uuid.Nil)))(w).Len())
	})
}

func TestAReaderGivesBackTheMemoryOfAPageThatItDiscards(t *testing.T) {
	inWorld(t, func(w *world) {
		const recordBytes = 1 << 20
		for range 2 {
			w.append(orders, api.Content{Key: []byte("k"), Payload: make([]byte, recordBytes)})
		}
		s := w.open(w.newReader(api.AtBeginning()), 1)
		w.beforeRead = func() { require.NoError(w, s.ack(s.fetch())) } // another fetch comes first
		lease := memory.NewBudget("the gateway", "requests", 64*recordBytes).Lease(uuid.Nil)
		page := must(s.reader.Fetch(w.Context(), api.ReaderFetch{InSession: s.request()}, lease))(w)
		require.Equal(w, 1, page.Len())
		require.Equal(w, page.leased, lease.Held())
	})
}

package rows

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

func TestAnAnswerComesOnlyOnceThereIsRoomAndKeepsJustWhatItNeeds(t *testing.T) {
	for _, bytes := range []int{10, 3 * spareRoom} {
		lease := memory.NewBudget("the test", "rows", 512<<20).Lease(uuid.Nil)
		read := func(room int) (int, error) {
			require.GreaterOrEqual(t, lease.Held(), answerCopies*room)
			if room < bytes {
				return 0, &rpc.RoomError{Bytes: bytes}
			}
			return bytes, nil
		}
		got, err := withRoom(memory.With(t.Context(), lease), spareRoom, func(n int) int { return n }, read)
		require.NoError(t, err)
		require.Equal(t, bytes, got)
		require.Equal(t, answerCopies*bytes, lease.Held())
	}
}

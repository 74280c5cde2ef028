package feeds

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

func TestAProducerResumesAfterTheHighestOffsetOfAnyRange(t *testing.T) {
	claim := storagerpc.Claim{Epoch: 2, Holder: uuid.UUID{1}}
	var sessions []storagerpc.Claimed
	for _, acked := range []order.Offset{7, 41, order.NoOffset} {
		sessions = append(sessions, storagerpc.Claimed{Epoch: 2, Holder: claim.Holder, Acked: acked})
	}
	won, _, acked := tally(claim, sessions)
	require.True(t, won)
	require.EqualValues(t, 41, acked)

	sessions[1].Epoch, sessions[1].Holder = 5, uuid.UUID{2}
	won, epoch, _ := tally(claim, sessions)
	require.False(t, won)
	require.EqualValues(t, 5, epoch)
}

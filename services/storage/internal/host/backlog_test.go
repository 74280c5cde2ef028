package host

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestOnlyARangeThatHasStalledIsRefusedMore(t *testing.T) {
	all, busy, other, now := backlogs{}, uuid.UUID{1}, uuid.UUID{2}, time.Unix(0, 0)
	for range 64 {
		require.NoError(t, all.admit(busy, maxStalledBytes, now))
	}
	now = now.Add(2 * stalledAfter)
	require.ErrorIs(t, all.admit(busy, 1, now), api.Overloaded)
	require.NoError(t, all.admit(other, 1, now))

	all.answered(busy, maxStalledBytes, now)
	require.NoError(t, all.admit(busy, 1, now))
	all.answered(other, 1, now)
	require.NotContains(t, all, other)
}

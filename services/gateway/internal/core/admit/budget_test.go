package admit

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestSpareMemoryLeavesHalfToOthers(t *testing.T) {
	budget := NewBudget(100)
	require.NoError(t, budget.Lease().TakeSpare(25))
	require.NoError(t, budget.Lease().TakeSpare(25))
	require.ErrorIs(t, budget.Lease().TakeSpare(1), api.Overloaded)
	require.NoError(t, budget.Lease().Take(50))
	require.ErrorIs(t, budget.Lease().Take(1), api.Overloaded)
	require.NoError(t, budget.Lease().TakeSpare(0))
}

func TestALoneRequestMayHaveTheWholeBudget(t *testing.T) {
	budget := NewBudget(100)
	lease := budget.Lease()
	require.NoError(t, lease.TakeSpare(1000))
	require.ErrorIs(t, budget.Lease().Take(1), api.Overloaded)
	lease.Release()
	require.Zero(t, budget.Pressure())
}

package memory

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyATightLimitMakesABudgetSmaller(t *testing.T) {
	require.EqualValues(t, 512*mib, Limit(0).Percent(10).Size(512*mib, 50))
	require.EqualValues(t, 512*mib, Limit(4000*mib).Size(512*mib, 50))
	require.EqualValues(t, 200*mib, Limit(800*mib).Percent(50).Size(512*mib, 50))
}

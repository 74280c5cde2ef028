package main

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/memory"
)

func TestTheCollectorKeepsToTheLowerOfTheContainersLimitAndItsOwn(t *testing.T) {
	const mib = 1 << 20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	limitHeap(func() (uint64, error) { return 0, memlimit.ErrNoLimit })
	require.Zero(t, memory.ProcessLimit())

	limitHeap(memlimit.Limit(2000 * mib))
	require.EqualValues(t, 1700*mib, memory.ProcessLimit())
	limitHeap(memlimit.Limit(4000 * mib))
	require.EqualValues(t, 1700*mib, memory.ProcessLimit())
	limitHeap(memlimit.Limit(1000 * mib))
	require.EqualValues(t, 850*mib, memory.ProcessLimit())
}

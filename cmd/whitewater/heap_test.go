package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheHeapGrowsByWhatItCostsToScan(t *testing.T) {
	const mib = 1 << 20
	require.Equal(t, 100, gcPercent(0, 0), "before the first collection")
	require.Equal(t, 100, gcPercent(10*mib, mib), "a small heap")
	require.Equal(t, 33, gcPercent(200*mib, mib), "batches")
	require.Equal(t, 100, gcPercent(200*mib, 100*mib), "many ranges")
	require.Equal(t, 1, gcPercent(8000*mib, mib), "never zero, which would collect without pause")
}

package disk

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Such as control's snapshots, of which Raft lists only those that it can read.
func TestAFileThatLooksMissingForLackOfDescriptorsIsNoDamage(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return nil }))
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	err := d.Open(func(bool) error {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
		return ErrDamaged
	})
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.ErrorIs(t, err, syscall.EMFILE)
	require.ErrorContains(t, err, "cannot tell whether the data is damaged")
	require.Empty(t, setAsideIn(d.root))
}

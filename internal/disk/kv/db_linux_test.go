package kv

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A child that is being started has a copy of each open file, and with it each lock.
func TestALockThatOutlivesTheDatabaseIsNoDamage(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, openDB(t, d).Close())
	before := d.ID
	inherited, err := os.Open(d.Path("badger"))
	require.NoError(t, err)
	defer inherited.Close()
	require.NoError(t, syscall.Flock(int(inherited.Fd()), syscall.LOCK_EX|syscall.LOCK_NB))

	require.NoError(t, openDB(t, d).Close())
	require.Equal(t, before, d.ID)
}

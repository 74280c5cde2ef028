package tablecheck

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFaultIsRotOnlyIfTheTableStaysUnreadable(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "000001.sst"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(100))

	require.NotErrorIs(t, blameFile(file, 100, errFault), ErrRotten)
	require.ErrorIs(t, blameFile(file, 100, errFault), ErrUnread)
	require.ErrorIs(t, blameFile(file, 200, errFault), ErrRotten, "cut short")
	require.ErrorIs(t, blameFile(file, 100, errors.New("a wrong checksum")), ErrRotten)
}

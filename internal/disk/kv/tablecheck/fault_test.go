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

	require.NotErrorIs(t, classifyFile(file, 100, errFault), ErrCorrupt)
	require.ErrorIs(t, classifyFile(file, 100, errFault), ErrTransient)
	require.ErrorIs(t, classifyFile(file, 200, errFault), ErrCorrupt, "cut short")
	require.ErrorIs(t, classifyFile(file, 100, errors.New("a wrong checksum")), ErrCorrupt)
}

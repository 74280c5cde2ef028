package segment

import (
	"bytes"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestValuesThatShareBlocksGiveThemBackOnceAllHaveGone(t *testing.T) {
	d := lockDir(t, t.TempDir())
	s, err := Open(d, 0)
	require.NoError(t, err)
	value := bytes.Repeat([]byte{1}, 5000)
	var logs [2][]Extent
	for i := range 201 {
		extent, err := s.Append(value)
		require.NoError(t, err)
		logs[i%2] = append(logs[i%2], extent)
	}
	require.NoError(t, s.Finish())
	kept := logs[0][100]
	s.Release(logs[0][:100])
	s.Release(logs[1])

	var stat unix.Stat_t
	reader := s.Reader()
	defer reader.Close()
	read, err := reader.Read(kept, nil)
	require.NoError(t, errors.Join(err, unix.Stat(d.Path(kept.Segment.fileName()), &stat)))
	require.Equal(t, value, read)
	require.Less(t, stat.Blocks*512, int64(32<<10))
}

package segment

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/disktest"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

func TestASegmentAndItsExtentsKeepTheirBytes(t *testing.T) {
	const name = "segments/000000000300"
	values := []string{"the first entry", "and the second"}
	volume := disktest.New()
	store, err := Open(volume, 299)
	require.NoError(t, err)
	var encoded wire.Encoder
	for _, value := range values {
		extent, err := store.Append([]byte(value))
		require.NoError(t, err)
		encoded = extent.Append(encoded)
	}
	require.NoError(t, store.Finish())
	written, err := disk.ReadFile(volume, name)
	require.NoError(t, err)

	require.NoError(t, disk.CreateSynced(volume, name, storedtest.Bytes(t, "segment", written)))
	extents := wire.Decode(storedtest.Bytes(t, "extents", encoded))
	reader := store.Reader()
	defer reader.Close()
	for _, want := range values {
		value, err := reader.Read(DecodeExtent(&extents), nil)
		require.NoError(t, err)
		require.Equal(t, want, string(value))
	}
	require.NoError(t, extents.Finish())
}

package frames

import (
	"hash/crc32"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

func TestMetadataEntriesAreCountedBeforeTheyAreBuilt(t *testing.T) {
	record := wire.Encoder("FSA1").U16(0).UUID(uuid.Nil).U64(1).U8(0).U32(0).U32(0).U16(3)
	for name := range byte(3) {
		record = record.U16(1).U32(0).U8(name)
	}
	data := wire.Encoder{}.U32(2)
	for range 2 {
		data = data.U32(uint32(len(record))).Bytes(record).U32(crc32.ChecksumIEEE(record))
	}
	appends, err := ParseAppends(data)
	require.NoError(t, err)
	require.Len(t, appends[1].Metadata, 3)
	require.Equal(t, 2+2*3, CountItems(data))
}

package frames

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func idOf(b byte) uuid.UUID { return uuid.UUID(bytes.Repeat([]byte{b}, 16)) }

// The checksums in these two tests are those of the protocol's own vectors.
func TestAPageHasTheProtocolsLayout(t *testing.T) {
	page := AppendRecord(AppendPageHeader(nil, 1, "c"), api.Record{
		Cursor: "c", MessageID: idOf(0x11), ProducerID: idOf(0x22), Sequence: 1,
		EventTime: 2, IngestTime: 3, Key: []byte("k"), Payload: []byte("v"),
	})
	want := "01000000" + "0100000063" + "0100000063" + "50000000" + "00000048" + "46535232" +
		strings.Repeat("11", 16) + strings.Repeat("22", 16) +
		"0000000000000001" + "0000000000000002" + "0000000000000003" +
		"00000001" + "00000001" + "0000" + "6b76" + "975ec8ad"
	require.Equal(t, want, hex.EncodeToString(page))
}

func appendVector() []byte {
	data, _ := hex.DecodeString("00000001" + "00000034" + "46534131" + "000177" + strings.Repeat("11", 16) +
		"0000000000000001" + "01" + "0000000000000002" + "000000016b" + "0000000176" + "0000" + "efd0b59d")
	return data
}

func TestAnAppendBatchHasTheProtocolsLayout(t *testing.T) {
	appends, err := ParseAppends(appendVector())
	require.NoError(t, err)
	require.Equal(t, []api.WriterAppend{{
		RequestID: idOf(0x11), Writer: "w", SessionEpoch: 1,
		Content: api.Content{Key: []byte("k"), Payload: []byte("v"), EventTime: new(api.Nanos(2))},
	}}, appends)
}

func TestADamagedAppendBatchIsRefused(t *testing.T) {
	for i := range appendVector() {
		_, err := ParseAppends(appendVector()[:i])
		require.Error(t, err, "cut at %d", i)
		flipped := appendVector()
		flipped[i] ^= 1
		_, err = ParseAppends(flipped)
		require.Error(t, err, "flipped at %d", i)
	}
	_, err := ParseAppends(append(appendVector(), 0))
	require.ErrorIs(t, err, wire.ErrTrailing)
}

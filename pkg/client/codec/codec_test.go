package codec_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/whitewater-go/whitewater/pkg/client/codec"
	"github.com/whitewater-go/whitewater/pkg/client/codec/avro"
	"github.com/whitewater-go/whitewater/pkg/client/codec/protobuf"
)

type order struct {
	Item  string `json:"item" avro:"item"`
	Total int64  `json:"total" avro:"total"`
}

const orderSchema = `{"type":"record","name":"Order",
	"fields":[{"name":"item","type":"string"},{"name":"total","type":"long"}]}`

func roundTrip[T any](t *testing.T, c codec.Codec[T], value T, want string) T {
	t.Helper()
	data, err := c.Encode(value)
	require.NoError(t, err)
	require.Equal(t, want, string(data))
	back, err := c.Decode(data)
	require.NoError(t, err)
	return back
}

func TestCodecsWriteTheFormatsOwnBytes(t *testing.T) {
	require.Equal(t, "é\xff", roundTrip(t, codec.String(), "é\xff", "é\xff"))
	require.Equal(t, []byte{0, 1}, roundTrip(t, codec.Bytes(), []byte{0, 1}, "\x00\x01"))
	tea := order{"<tea>", 3}
	require.Equal(t, tea, roundTrip(t, codec.JSON[order](), tea, `{"item":"<tea>","total":3}`))
	wrapped := roundTrip(t, protobuf.Codec[*wrapperspb.StringValue](), wrapperspb.String("tea"), "\x0a\x03tea")
	require.Equal(t, "tea", wrapped.GetValue())

	orders, err := avro.Codec[order](orderSchema)
	require.NoError(t, err)
	require.Equal(t, tea, roundTrip(t, orders, tea, "\x0a<tea>\x06"))

	parseAddr := func(data []byte) (netip.Addr, error) { return netip.ParseAddr(string(data)) }
	addresses := codec.New(netip.Addr.MarshalText, parseAddr)
	require.Equal(t, netip.IPv6Loopback(), roundTrip(t, addresses, netip.IPv6Loopback(), "::1"))
}

func TestBytesOfAnotherShapeAreAnError(t *testing.T) {
	_, err := codec.JSON[order]().Decode([]byte(`{"total":"three"}`))
	require.Error(t, err)
	_, err = protobuf.Codec[*wrapperspb.StringValue]().Decode([]byte("\x0a\x03te"))
	require.Error(t, err)

	orders, err := avro.Codec[order](orderSchema)
	require.NoError(t, err)
	for _, data := range []string{"", "\x0a<te", "\x0a<tea>", "\x0a<tea>\x06\x00"} {
		_, err = orders.Decode([]byte(data))
		require.ErrorContains(t, err, "do not fit the Avro schema", "%q", data)
	}
	_, err = avro.Codec[order](`{"type":"nothing"}`)
	require.ErrorContains(t, err, "reading the Avro schema")
}

func TestAvroBelievesNoLengthFarBeyondItsRecord(t *testing.T) {
	texts, err := avro.Codec[[]string](`{"type":"array","items":"string"}`)
	require.NoError(t, err)
	_, err = texts.Decode([]byte{0xfe, 0xff, 0xff, 0x3f})
	require.ErrorContains(t, err, "counts more items than the bytes can hold")
}

func TestAvroReadsBackALargeValue(t *testing.T) {
	texts, err := avro.Codec[string](`"string"`)
	require.NoError(t, err)
	data, err := texts.Encode(strings.Repeat("x", 2<<20))
	require.NoError(t, err)
	text, err := texts.Decode(data)
	require.NoError(t, err)
	require.Len(t, text, 2<<20)
}

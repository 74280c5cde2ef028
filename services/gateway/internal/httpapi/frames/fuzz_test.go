package frames

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/fuzztest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// What FuzzFrames takes its bytes for, besides the body of a stream's frame of that kind.
const (
	asStream wire.Kind = stream.KindDatedSend + 1 + iota
	asAppendBatch
	asAppend
	subjects
)

// FuzzFrames covers every frame that crosses the public port: the streams' and the protocol's. Any bytes are refused
// within memory in proportion to them, or decode to something that encodes and decodes to the same.
func FuzzFrames(f *testing.F) {
	records := twoRecords()
	send := stream.Send{Base: 5, Follows: 4, Acked: -1, Previous: []stream.Mark{{Window: 1, Offset: 3}}, Trace: "t"}
	ack := stream.Ack{Through: 1, Receipts: []stream.Receipt{
		{Span: order.Span{Last: 127}, First: 9},
		{Span: order.Span{First: 128, Last: 255}, First: 7, Duplicates: []stream.Duplicate{{Stamp: 3}}},
	}}
	dated := send
	dated.Date = 77
	refusal := stream.ErrorFrame(api.Errorf(api.InvalidRequest, "cause").WithRemedy("remedy"))
	var all []byte
	for _, frame := range []wire.Frame{
		send.Frame(), dated.Frame(), ack.Frame(), refusal, stream.EndFrame(true),
		batch.Stamped{First: 9, Base: 2, Trace: "t"}.Frame(stream.KindRecords),
	} {
		d := wire.Decode(slices.Concat(frame...))
		kind, body := takeFrame(&d)
		f.Add(uint8(kind), body, records.Bytes()[4:])
		all = append(all, slices.Concat(frame...)...)
	}
	f.Add(uint8(asStream), all, []byte{})
	f.Add(uint8(asAppendBatch), appendVector(), []byte{})
	f.Add(uint8(asAppendBatch), []byte(wire.Encoder{}.U32(api.MaxBatchRecords)), []byte{})
	f.Add(uint8(asAppend), appendVector()[8:60], []byte{})
	withMetadata := api.WriterAppend{Content: api.Content{Metadata: map[string][]byte{"a": {1}, "": {}}}}
	f.Add(uint8(asAppend), appendBody(withMetadata), []byte{})

	f.Fuzz(func(t *testing.T, subject uint8, data, batchData []byte) {
		// Valid checksums let the fuzzer reach what is behind them.
		withBatch := slices.Concat(data, wire.Encoder{}.U32(order.Checksum(batchData)), batchData)
		switch kind := wire.Kind(subject) % subjects; kind {
		case asStream:
			checkStream(t, data)
		case asAppendBatch:
			checkAppends(t, data)
		case asAppend:
			checkAppends(t, appendBatch(data))
		case stream.KindSend, stream.KindDatedSend:
			checkSend(t, kind, withBatch)
		case stream.KindRecords:
			checkRecords(t, withBatch)
		case stream.KindAck:
			checkAck(t, data)
		default:
			require.Error(t, stream.Unexpected(kind, data))
		}
	})
}

func twoRecords() batch.Batch {
	var b batch.Builder
	b.Add(batch.Record{Content: api.Content{Key: []byte("a"), Metadata: map[string][]byte{"m": {1}}}}, 0)
	b.Add(batch.Record{Content: api.Content{Key: []byte("abc"), Payload: []byte("paid")}}, 2)
	return b.Finish()
}

// decode is parse, held to memory in proportion to the data.
func decode[Value any](t *testing.T, data []byte, parse func([]byte) (Value, error)) (value Value, ok bool) {
	var err error
	fuzztest.AllocatesInProportion(t, len(data), 48, func() { value, err = parse(data) })
	return value, err == nil
}

// checkStream reads frames as they trickle in, and gathers them into the same bytes again.
func checkStream(t *testing.T, data []byte) {
	const maxBytes = 1 << 10
	reader := wire.NewReader(iotest.OneByteReader(bytes.NewReader(data)), maxBytes)
	var sent bytes.Buffer
	gatherer := wire.Gatherer{To: func(frame wire.Frame) error {
		_, err := frame.WriteTo(&sent)
		return err
	}}
	whole := 0
	for d := wire.Decode(data); ; {
		atEnd := !d.More()
		wantKind, wantBody := takeFrame(&d)
		kind, body, err := reader.NextBorrowed()
		if d.Short() || len(wantBody) > maxBytes {
			require.Error(t, err)
			require.Equal(t, atEnd, errors.Is(err, io.EOF), "a stream ends cleanly only between frames")
			break
		}
		require.NoError(t, err)
		require.Equal(t, wantKind, kind)
		require.Equal(t, string(wantBody), string(body))
		frame := wire.NewFrame(kind, body)
		require.NoError(t, gatherer.Send(frame))
		whole += frame.Size()
		wire.Return(body)
	}
	require.NoError(t, gatherer.Flush())
	require.Equal(t, string(data[:whole]), sent.String())
}

func checkSend(t *testing.T, kind wire.Kind, body []byte) {
	send, ok := decode(t, body, func(body []byte) (stream.Send, error) { return stream.ParseSendFrame(kind, body) })
	if !ok {
		return
	}
	require.GreaterOrEqual(t, send.Base, order.Offset(0))
	require.GreaterOrEqual(t, send.Last(), send.Offset(0))
	require.GreaterOrEqual(t, send.Offset(0), send.Base)
	d := wire.Decode(slices.Concat(send.Frame()...))
	again, err := stream.ParseSendFrame(takeFrame(&d))
	require.NoError(t, err)
	require.Equal(t, send, again)
}

func checkAck(t *testing.T, body []byte) {
	ack, ok := decode(t, body, stream.ParseAck)
	if !ok {
		return
	}
	again, err := stream.ParseAck(ack.Frame().Body())
	require.NoError(t, err)
	require.Equal(t, ack, again)

	records, placed := twoRecords(), 0
	for i, placement := range stream.Outcomes(records, ack.Receipts) {
		require.Equal(t, records.Window(i), placement.Position.Window)
		placed++
	}
	require.Equal(t, records.Len(), placed)
}

func checkRecords(t *testing.T, body []byte) {
	stamped, ok := decode(t, body, batch.ParseStamped)
	if !ok {
		return
	}
	again, err := batch.ParseStamped(stamped.Frame(stream.KindRecords).Body())
	require.NoError(t, err)
	require.Equal(t, stamped, again)
	// A client decodes whatever has a good checksum, vetted or not.
	for record := range stamped.Records(api.Source{}) {
		content := api.Content{Key: record.Key, Payload: record.Payload, Metadata: record.Metadata}
		if batch.Check(content) == nil {
			checkPageRecord(t, record, batch.FrameBytes(content))
		}
	}
}

// checkPageRecord follows a record's lengths through a page, as an SDK does.
func checkPageRecord(t *testing.T, record api.Record, bodyBytes int) {
	d := wire.Decode(AppendRecord(nil, record))
	require.EqualValues(t, record.Cursor, d.Bytes(uint64(binary.LittleEndian.Uint32(d.Bytes(4)))))
	require.EqualValues(t, bodyBytes+8, binary.LittleEndian.Uint32(d.Bytes(4)))
	body := d.Bytes(uint64(d.U32()))
	require.Len(t, body, bodyBytes)
	require.Equal(t, crc32.ChecksumIEEE(body), d.U32())
	require.NoError(t, d.Finish())
}

func checkAppends(t *testing.T, data []byte) {
	appends, ok := decode(t, data, ParseAppends)
	if !ok {
		return
	}
	var bodies [][]byte
	for _, a := range appends {
		bodies = append(bodies, appendBody(a))
	}
	again, err := ParseAppends(appendBatch(bodies...))
	require.NoError(t, err)
	require.Equal(t, appends, again)
}

func appendBatch(bodies ...[]byte) []byte {
	e := wire.Encoder{}.U32(uint32(len(bodies)))
	for _, body := range bodies {
		e = e.U32(uint32(len(body))).Bytes(body).U32(crc32.ChecksumIEEE(body))
	}
	return e
}

func appendBody(a api.WriterAppend) []byte {
	e := wire.Encoder("FSA1").U16(uint16(len(a.Writer))).Bytes([]byte(a.Writer))
	e = e.UUID(a.RequestID).U64(a.SessionEpoch).Bool(a.EventTime != nil)
	if a.EventTime != nil {
		e = e.U64(uint64(*a.EventTime))
	}
	e = e.U32(uint32(len(a.Key))).Bytes(a.Key).U32(uint32(len(a.Payload))).Bytes(a.Payload)
	e = e.U16(uint16(len(a.Metadata)))
	for name, value := range a.Metadata {
		e = e.U16(uint16(len(name))).U32(uint32(len(value))).Bytes([]byte(name)).Bytes(value)
	}
	return e
}

// takeFrame reads a frame without a wire.Reader.
func takeFrame(d *wire.Decoder) (wire.Kind, []byte) {
	size, kind := d.U32(), wire.Kind(d.U8())
	return kind, d.Bytes(uint64(size))
}

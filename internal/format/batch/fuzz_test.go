package batch

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/fuzztest"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Any bytes are refused, or are a batch whose records are the same however they are read, cut or encoded again.
func FuzzBatch(f *testing.F) {
	_, built := sample()
	f.Add(built.Bytes()[4:], uint64(0b101))
	var bodies wire.Encoder
	for i := range built.Len() {
		bodies = bodies.Blob(built.Body(i))
		f.Add([]byte(bodies), uint64(i))
	}
	falseCount := wire.Encoder{}.U8(0).Blob([]byte("k")).Count(api.MaxMetadataEntries)
	f.Add([]byte(wire.Encoder{}.Blob(falseCount)), uint64(0))
	f.Add([]byte(wire.Encoder{}.U8(version).U32(MaxRecords)), uint64(0))

	f.Fuzz(func(t *testing.T, data []byte, choice uint64) {
		// A valid checksum lets the fuzzer reach the table, and a valid table the records.
		checkBytes(t, append(binary.BigEndian.AppendUint32(nil, order.Checksum(data)), data...), choice)
		checkBytes(t, withTable(data), choice)
	})
}

// withTable makes a batch of bodies that follow their lengths, whatever is in them.
func withTable(bodies []byte) []byte {
	var b Builder
	b.Grow(0)
	for d := wire.Decode(bodies); d.More(); {
		body := d.Blob()
		var record api.Record
		_ = decodeBody(body, &record) // Vet is to find that
		b.data = b.data.Bytes(body)
		b.addRow(order.WindowOf(record.Key), uint32(3*b.Len()))
	}
	return b.Finish().Bytes()
}

func checkBytes(t *testing.T, data []byte, choice uint64) {
	var parsed Batch
	var err error
	fuzztest.AllocatesInProportion(t, len(data), 64, func() {
		if parsed, err = Parse(data); err == nil {
			err = parsed.Vet()
		}
	})
	if err != nil {
		return
	}
	whole := Stamped{First: 100, Producer: uuid.UUID{9}, Base: 7, Batch: parsed}
	records := recordsOf(whole)
	checkAccessors(t, whole, records)
	checkEncodedAgain(t, whole, records)
	checkCuts(t, whole, records, choice)

	damaged := slices.Clone(data)
	damaged[choice/8%uint64(len(data))] ^= 1 << (choice % 8)
	_, err = Parse(damaged)
	require.ErrorIs(t, err, ErrChecksum)
}

func recordsOf(s Stamped) []api.Record { return slices.Collect(s.Records(api.Source{})) }

// checkAccessors compares the shortcuts that read one field with a whole decoding.
func checkAccessors(t *testing.T, whole Stamped, records []api.Record) {
	require.Len(t, records, whole.Len())
	outline := whole.Outline()
	for i, record := range records {
		require.Equal(t, record, whole.Record(i, api.Source{}))
		require.Equal(t, record.Key, whole.Key(i))
		require.Equal(t, record.EventTime, whole.EventTime(i))
		require.Equal(t, order.WindowOf(record.Key), whole.Window(i))
		require.Equal(t, uint64(order.HashOf(record.Key)), outline.OutlinedHash(i))
		require.Equal(t, i+1, whole.CountThrough(outline.Position(i)))
		if id := whole.RequestID(i); id != uuid.Nil {
			require.Equal(t, id, record.MessageID)
		}
	}
}

func checkEncodedAgain(t *testing.T, whole Stamped, records []api.Record) {
	var b Builder
	for i := range whole.Len() {
		record := Record{RequestID: whole.RequestID(i), Content: whole.Content(i)}
		record.EventTime = new(whole.EventTime(i))
		require.NoError(t, Check(record.Content))
		b.Add(record, whole.Step(i))
	}
	whole.Batch = b.Finish()
	again, err := ParseStamped(whole.Frame(1).Body())
	require.NoError(t, err)
	require.NoError(t, again.Vet())
	require.Equal(t, records, recordsOf(again))
}

func checkCuts(t *testing.T, whole Stamped, records []api.Record, choice uint64) {
	keep := func(i int) bool { return choice>>(i%64)&1 == 1 }
	var want, got []api.Record
	filtered := whole.Filter(keep)
	for i, record := range records {
		if keep(i) {
			require.Equal(t, whole.Body(i), filtered.Body(len(want)))
			require.Equal(t, whole.Step(i), filtered.Step(len(want)))
			want = append(want, record)
		}
	}
	require.Equal(t, len(want), filtered.Len())

	require.NoError(t, whole.Runs(keep, func(run Stamped) (err error) {
		run.Batch, err = Parse(run.Bytes())
		got = append(got, recordsOf(run)...)
		return err
	}))
	require.Equal(t, want, got)
}

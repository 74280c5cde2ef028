package batch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func sample() ([]Record, Batch) {
	records := []Record{
		{Content: api.Content{Key: []byte("a"), Payload: []byte{}}},
		{RequestID: uuid.UUID{1}, Content: api.Content{
			Key: []byte("b"), Payload: []byte("paid"), EventTime: new(api.Nanos(-5)),
		}},
		{Content: api.Content{
			Key: []byte("c"), Payload: []byte{0, 255}, EventTime: new(api.Nanos(0)),
			Metadata: map[string][]byte{"z": {}, "é": []byte("1")},
		}},
	}
	var b Builder
	for i, r := range records {
		b.Add(r, uint32(10*i))
	}
	return records, b.Finish()
}

func TestRecordsComeBackAsTheyWentIn(t *testing.T) {
	records, built := sample()
	parsed, err := Parse(built.Bytes())
	require.NoError(t, err)
	require.NoError(t, parsed.Vet())
	stamped := Stamped{First: 100, Producer: uuid.UUID{9}, Base: 7, Batch: parsed}

	for i, eventTime := range []api.Nanos{100, -5, 0} {
		got := stamped.Record(i, api.Source{})
		require.Equal(t, records[i].Key, got.Key)
		require.Equal(t, records[i].Payload, got.Payload)
		require.Equal(t, records[i].Metadata, got.Metadata)
		require.Equal(t, eventTime, got.EventTime)
		require.Equal(t, api.Nanos(100+i), got.IngestTime)
		require.Equal(t, uint64(7+10*i), got.Sequence)
	}
	require.Equal(t, uuid.UUID{1}, stamped.Record(1, api.Source{}).MessageID)
	require.NotEqual(t, stamped.Record(0, api.Source{}).MessageID, stamped.Record(2, api.Source{}).MessageID)
}

func TestRecordsAreTheSameInBulkAsOneByOne(t *testing.T) {
	records, _ := sample()
	var b Builder
	for i := range 100 {
		b.Add(records[i%len(records)], uint32(i))
		if i%7 == 0 {
			clear(b.MoveTo(make([]byte, 0, b.Size())))
		}
	}
	parsed, err := Parse(b.Finish().Bytes())
	require.NoError(t, err)
	stamped := Stamped{First: 100, Producer: uuid.UUID{9}, Base: 7, Batch: parsed}
	source := api.Source{FeedID: uuid.UUID{15: 3}}
	all := slices.Collect(stamped.Records(source))
	require.Len(t, all, 100)
	for i, record := range all {
		require.Equal(t, stamped.Record(i, source), record)
		position, err := order.ParseCursor(record.Cursor, source.FeedID)
		require.NoError(t, err)
		require.Equal(t, stamped.Position(i), position)
	}
}

func TestCuttingABatchKeepsEachRecordsIdentity(t *testing.T) {
	_, built := sample()
	whole := Stamped{First: 100, Base: 7, Batch: built}
	require.Equal(t, whole.Record(2, api.Source{}), whole.Slice(1, 3).Record(1, api.Source{}))

	for mask := range 1 << built.Len() {
		kept := built.Filter(func(i int) bool { return mask>>i&1 == 1 })
		next := 0
		for i := range built.Len() {
			if mask>>i&1 == 1 {
				require.Equal(t, built.Body(i), kept.Body(next))
				require.Equal(t, built.Step(i), kept.Step(next))
				next++
			}
		}
		require.Equal(t, next, kept.Len())
	}
}

func TestEqualRecordsHaveEqualBodies(t *testing.T) {
	metadata := map[string][]byte{}
	for i := range 20 {
		metadata[fmt.Sprint(i)] = nil
	}
	var b Builder
	b.Add(Record{Content: api.Content{Key: []byte("k"), Metadata: metadata}}, 0)
	b.Add(Record{Content: api.Content{Key: []byte("k"), Metadata: metadata}}, 1)
	built := b.Finish()
	require.Equal(t, built.Body(0), built.Body(1))
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	_, built := sample()
	for bit := range 8 * len(built.Bytes()) {
		damaged := slices.Clone(built.Bytes())
		damaged[bit/8] ^= 1 << (bit % 8)
		_, err := Parse(damaged)
		require.ErrorIs(t, err, ErrChecksum)
	}
}

func TestARecordUnderTheWrongWindowIsRefused(t *testing.T) {
	_, built := sample()
	built.table[0]++
	require.ErrorContains(t, built.Vet(), "wrong key window")
}

func TestTheRecordLimitIsExact(t *testing.T) {
	payload := make([]byte, api.MaxRecordBytes-70)
	require.NoError(t, Check(api.Content{Key: []byte("k"), Payload: payload[1:]}))
	require.ErrorIs(t, Check(api.Content{Key: []byte("k"), Payload: payload}), api.InvalidRequest)
}

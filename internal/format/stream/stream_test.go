package stream

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Key "a" is in window 0xd2, and "abc" in 0x44.
func batchOf(keys ...string) batch.Batch {
	var b batch.Builder
	for i, key := range keys {
		b.Add(batch.Record{Content: api.Content{Key: []byte(key)}}, uint32(i))
	}
	return b.Finish()
}

func TestReceiptsAreDealtBackToTheirRecords(t *testing.T) {
	ack, err := ParseAck(Ack{Through: 4, Receipts: []Receipt{
		{Span: order.Span{First: 0, Last: 127}, First: 100},
		{Span: order.Span{First: 128, Last: 255}, First: 500, Duplicates: []Duplicate{{Index: 1, Stamp: 7}}},
	}}.Frame().Body())
	require.NoError(t, err)

	var got []Outcome
	for _, outcome := range Outcomes(batchOf("a", "abc", "a", "abc", "a"), ack.Receipts) {
		got = append(got, outcome)
	}
	require.Equal(t, []Outcome{
		{Position: order.Position{Stamp: 500, Window: 0xd2}},
		{Position: order.Position{Stamp: 100, Window: 0x44}},
		{Position: order.Position{Stamp: 7, Window: 0xd2}, Duplicate: true},
		{Position: order.Position{Stamp: 101, Window: 0x44}},
		{Position: order.Position{Stamp: 501, Window: 0xd2}},
	}, got)
}

func TestASendCannotFollowItself(t *testing.T) {
	send := Send{Base: 5, Follows: 4, Acked: 2, Previous: []Mark{{Window: 0xd2, Offset: 4}}, Batch: batchOf("a")}
	require.NoError(t, send.CheckOrder())
	send.Previous[0].Offset = 5
	require.Error(t, send.CheckOrder())
}

func FuzzParseSend(f *testing.F) {
	seed := Send{Base: 5, Follows: 4, Acked: -1, Previous: []Mark{{Window: 1, Offset: 3}}, Batch: batchOf("a", "abc")}
	f.Add(seed.Frame().Body())
	f.Fuzz(func(t *testing.T, body []byte) {
		if send, err := ParseSend(body); err == nil {
			require.GreaterOrEqual(t, send.Last(), send.Base)
			again, err := ParseSend(send.Frame().Body())
			require.NoError(t, err)
			require.Equal(t, send, again)
		}
	})
}

func FuzzParseAck(f *testing.F) {
	receipt := Receipt{Span: order.AllWindows(), First: 9, Duplicates: []Duplicate{{Index: 1}}}
	f.Add(Ack{Through: 1, Receipts: []Receipt{receipt}}.Frame().Body())
	f.Fuzz(func(t *testing.T, body []byte) {
		if ack, err := ParseAck(body); err == nil {
			dealt := 0
			for range Outcomes(batchOf("a", "abc"), ack.Receipts) {
				dealt++
			}
			require.Equal(t, 2, dealt)
		}
	})
}

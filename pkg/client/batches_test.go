package client_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestEachBatchCarriesTheAcknowledgedOffset(t *testing.T) {
	r := newRig(t, client.ProducerConfig{Name: "ingest"}, 4)
	s, first := r.begin(at(5))
	require.EqualValues(t, 4, first.Acked)
	r.send(at(6))
	require.EqualValues(t, 4, receive(t, s.sends).Acked, "offset 5 is sent, but not acknowledged")

	s.ack(first)
	r.send(at(7))
	require.EqualValues(t, 5, receive(t, s.sends).Acked)
	close(s.replies)
	require.EqualValues(t, 5, receive(t, receive(t, r.streams).sends).Acked)
}

func TestEachBatchNamesTheOffsetLastSentToEachOfItsWindows(t *testing.T) {
	r := newRig(t, client.ProducerConfig{}, -1)
	keyed := func(key string) client.Message { return client.Message{Key: []byte(key)} }
	mark := func(key string, offset order.Offset) stream.Mark {
		return stream.Mark{Window: order.WindowOf([]byte(key)), Offset: offset}
	}
	s, first := r.begin(keyed("a"))
	require.Empty(t, first.Previous)
	for _, key := range []string{"abc", "a", "k", "abc", "a"} {
		r.send(keyed(key))
	}
	second := receive(t, s.sends)
	require.Empty(t, second.Previous)
	s.ack(first)
	require.Equal(t, []stream.Mark{mark("a", 0), mark("abc", 1)}, receive(t, s.sends).Previous)
	s.ack(second)
	r.send(keyed("a"))
	require.Equal(t, []stream.Mark{mark("a", 5)}, receive(t, s.sends).Previous)
}

func TestABatchIsDatedOnceAndByTheFeedsClock(t *testing.T) {
	opened, later := order.Stamp(1000*time.Hour), order.Stamp(2000*time.Hour)
	url, streams := sessionGateway(t, func() api.ProducerSession {
		id := stream.UnnamedProducer(uuid.New(), opened)
		return api.ProducerSession{FeedID: mockFeed, ProducerID: id, Epoch: 1, ResumeAfter: -1}
	})
	p, err := connectTo(t, url).NewProducer(t.Context(), client.ProducerConfig{})
	require.NoError(t, err)
	defer p.Close()
	r := rig{p, t, streams}
	requireSoonAfter := func(stamp, date order.Stamp) {
		require.GreaterOrEqual(t, date, stamp)
		require.Less(t, date, stamp.Add(time.Hour))
	}

	s, first := r.begin(message())
	requireSoonAfter(opened, first.Date)
	r.send(message())
	second := receive(t, s.sends)
	s.replies <- stream.Ack{Through: 0, Receipts: []stream.Receipt{{Span: order.AllWindows(), First: later}}}.Frame()
	_, err = r.WaitAcknowledged(t.Context(), 0)
	require.NoError(t, err)

	close(s.replies)
	s = receive(t, r.streams)
	require.Equal(t, second.Date, receive(t, s.sends).Date, "with a later date, a retry could pass for new")
	r.send(message())
	requireSoonAfter(later, receive(t, s.sends).Date)
}

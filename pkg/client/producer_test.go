package client_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// rig is a Producer whose gateway the test plays.
type rig struct {
	*client.Producer
	t       *testing.T
	streams chan producerStream
}

func newRig(t *testing.T, cfg client.ProducerConfig, resumeAfter int64) rig {
	url, streams := producerGateway(t, resumeAfter)
	p, err := connectTo(t, url).NewProducer(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return rig{p, t, streams}
}

func message() client.Message { return client.Message{Key: []byte("k"), Payload: []byte("v")} }

func at(offset int64) client.Message { return client.Message{Key: []byte("k"), Offset: offset} }

func (r rig) send(m client.Message) client.Pending {
	r.t.Helper()
	pending, err := r.Send(r.t.Context(), m)
	require.NoError(r.t, err)
	return pending
}

// begin sends a Message, and returns the stream that it opens and its batch.
func (r rig) begin(m client.Message) (producerStream, stream.Send) {
	r.t.Helper()
	r.send(m)
	s := receive(r.t, r.streams)
	return s, receive(r.t, s.sends)
}

func (r rig) flush() int64 {
	r.t.Helper()
	flushed := receive(r.t, r.FlushAsync())
	require.NoError(r.t, flushed.Err)
	return flushed.Offset
}

func TestAProducerSendsAtOnceWhenIdleAndBatchesWhenBusy(t *testing.T) {
	r := newRig(t, client.ProducerConfig{}, -1)
	s, first := r.begin(message())
	for range 5 {
		r.send(message())
	}
	require.Equal(t, []int64{0}, offsets(first))
	require.Equal(t, []int64{1}, offsets(receive(t, s.sends)))
	s.ack(first)
	require.Equal(t, []int64{2, 3, 4, 5}, offsets(receive(t, s.sends)))
}

func TestProducersThatAreStuckHoldUpNoOtherOfTheirClient(t *testing.T) {
	url, streams := producerGateway(t, -1)
	c := connectTo(t, url)
	for range 100 {
		p, err := c.NewProducer(t.Context(), client.ProducerConfig{})
		require.NoError(t, err)
		t.Cleanup(p.Close)
		_, unanswered := rig{p, t, streams}.begin(message())
		require.Equal(t, []int64{0}, offsets(unanswered))
	}
}

func TestSendWaitsForRoomAndTrySendDoesNot(t *testing.T) {
	r := newRig(t, client.ProducerConfig{BufferBytes: 1}, -1)
	s, first := r.begin(message())

	refused, err := r.TrySend(message())
	require.ErrorIs(t, err, api.BufferFull)
	require.ErrorIs(t, err, api.TryAgain)
	_, err = refused.Wait(t.Context())
	require.ErrorIs(t, err, api.InvalidRequest)
	_, err = r.Send(ended(), message())
	require.ErrorIs(t, err, context.Canceled)
	require.EqualValues(t, 0, r.LastSentOffset())

	go s.ack(first)
	require.EqualValues(t, 1, r.send(message()).Offset)
	require.EqualValues(t, 0, r.LastAcknowledgedOffset())
}

func TestEachWayOfWaitingGivesTheHighestAcknowledgedOffset(t *testing.T) {
	r := newRig(t, client.ProducerConfig{}, -1)
	require.EqualValues(t, -1, r.flush())
	require.EqualValues(t, -1, r.LastSentOffset())
	s, first := r.begin(message())
	require.EqualValues(t, -1, r.LastAcknowledgedOffset())
	r.send(message())
	flushed := r.FlushAsync()

	s.ack(first)
	offset, err := r.WaitAcknowledged(t.Context(), 0)
	require.NoError(t, err)
	require.EqualValues(t, 0, offset)
	offset, err = r.Flush(ended())
	require.ErrorIs(t, err, context.Canceled)
	require.EqualValues(t, 0, offset)
	require.Empty(t, flushed)

	s.ack(receive(t, s.sends))
	require.Equal(t, client.Flushed{Offset: 1}, receive(t, flushed))
	offset, err = r.WaitAcknowledged(t.Context(), 0)
	require.NoError(t, err)
	require.EqualValues(t, 1, offset)
}

func TestAMessageGetsOneResultByEitherWay(t *testing.T) {
	r := newRig(t, client.ProducerConfig{}, -1)
	m, called := message(), make(chan client.Result, 2)
	m.OnDone = func(result client.Result, _ error) { called <- result }
	pending := r.send(m)
	m.Payload[0] = '!'
	s := receive(t, r.streams)
	sent := receive(t, s.sends)
	require.NotContains(t, string(sent.Batch.Body(0)), "!", "the Message's bytes were not copied")
	s.ack(sent)

	result, err := pending.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, order.Position{Stamp: 1, Window: sent.Batch.Window(0)}.Cursor(mockFeed), result.Cursor)
	r.Close()
	require.Len(t, called, 1)
	require.Equal(t, result, <-called)
}

func TestCloseFailsWhatIsPendingAndSaysWhatMayHaveBeenWritten(t *testing.T) {
	r := newRig(t, client.ProducerConfig{}, -1)
	s, first := r.begin(message())
	s.ack(first)
	r.flush()
	var fates []api.Outcome
	m := message()
	m.OnDone = func(_ client.Result, err error) {
		assert.ErrorIs(t, err, api.ProducerClosed)
		fates = append(fates, api.AsError(err).Outcome)
	}
	for range 3 {
		r.send(m)
	}
	flushed := r.FlushAsync()

	r.Close()
	require.Equal(t, []api.Outcome{api.Unknown, api.Unknown, api.Refused}, fates)
	require.ErrorIs(t, receive(t, flushed).Err, api.Unknown)
	require.EqualValues(t, 3, r.LastSentOffset())
	require.EqualValues(t, 0, r.LastAcknowledgedOffset())
	_, err := r.Send(t.Context(), message())
	require.ErrorIs(t, err, api.ProducerClosed)
	require.ErrorIs(t, err, api.Refused)
}

func TestABrokenStreamIsFollowedByTheSameBatches(t *testing.T) {
	for name, breakIt := range map[string]func(producerStream){
		"a lost connection": func(s producerStream) { close(s.replies) },
		"a passing refusal": func(s producerStream) {
			s.replies <- stream.ErrorFrame(api.Errorf(api.Overloaded, "busy"))
		},
		"an ack out of turn": func(s producerStream) {
			s.replies <- stream.Ack{Through: 9, Receipts: make([]stream.Receipt, 1)}.Frame()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, client.ProducerConfig{}, -1)
			s, first := r.begin(message())
			s.ack(first)
			r.flush()
			r.send(message())
			second := receive(t, s.sends)

			breakIt(s)
			s = receive(t, r.streams)
			require.Equal(t, second, receive(t, s.sends))
			s.ack(second)
			require.EqualValues(t, 1, r.flush())
		})
	}
}

func TestAFencedProducerFailsForGood(t *testing.T) {
	r := newRig(t, client.ProducerConfig{Name: "ingest"}, 4)
	s, _ := r.begin(at(7))
	s.replies <- stream.ErrorFrame(api.Errorf(api.StaleEpoch, "fenced"))
	offset, err := r.Flush(t.Context())
	require.ErrorIs(t, err, api.StaleEpoch)
	require.EqualValues(t, 4, offset)
	require.EqualValues(t, 7, r.LastSentOffset())
	_, err = r.TrySend(at(8))
	require.ErrorIs(t, err, api.StaleEpoch)
}

func TestAProducerGivesUpOnASilentGatewayAfterRetryFor(t *testing.T) {
	r := newRig(t, client.ProducerConfig{RetryFor: 50 * time.Millisecond}, -1)
	_, err := r.send(message()).Wait(t.Context())
	require.ErrorIs(t, err, api.Unavailable)
	require.ErrorContains(t, err, "nothing was acknowledged for 50ms")
}

func TestAMessageThatNeverLeftMayBeSentAgain(t *testing.T) {
	url := gateway(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == api.RouteProducerOpen {
			answer(api.ProducerSession{ResumeAfter: -1})(w, r)
			return
		}
		refuse(api.Overloaded)(w, r)
	})
	p, err := connectTo(t, url).NewProducer(t.Context(), client.ProducerConfig{RetryFor: 20 * time.Millisecond})
	require.NoError(t, err)
	defer p.Close()
	_, err = rig{Producer: p, t: t}.send(message()).Wait(t.Context())
	require.ErrorIs(t, err, api.TryAgain)
}

func TestANamedProducerDropsReplaysAndAllowsGaps(t *testing.T) {
	r := newRig(t, client.ProducerConfig{Name: "ingest"}, 10)
	require.EqualValues(t, 10, r.ResumeAfter())
	replayed, err := r.send(at(10)).Wait(t.Context())
	require.NoError(t, err)
	require.True(t, replayed.Deduplicated)

	s, first := r.begin(at(50))
	require.Equal(t, []int64{50}, offsets(first))
	for _, offset := range []int64{50, 11, -1} {
		_, err = r.TrySend(at(offset))
		require.ErrorContains(t, err, "does not rise above 50")
	}
	s.ack(first)
	offset, err := r.WaitAcknowledged(t.Context(), 20)
	require.NoError(t, err)
	require.EqualValues(t, 50, offset)
}

func TestABadMessageIsRefusedAndHarmsNothing(t *testing.T) {
	r := newRig(t, client.ProducerConfig{}, -1)
	tooLate := client.Message{Key: []byte("k"), EventTime: time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)}
	for _, m := range []client.Message{{}, at(3), tooLate} {
		_, err := r.Send(t.Context(), m)
		require.ErrorIs(t, err, api.Refused)
	}
	require.EqualValues(t, 0, r.send(message()).Offset)
}

func TestABlockingCallInACallbackIsAnError(t *testing.T) {
	r := newRig(t, client.ProducerConfig{}, -1)
	m, failures := message(), make(chan error, 3)
	m.OnDone = func(client.Result, error) {
		pending, err := r.Send(context.Background(), message()) // there is room, so it need not wait
		assert.NoError(t, err)
		_, err = pending.Wait(context.Background())
		failures <- err
		_, err = r.Flush(context.Background())
		failures <- err
		r.Close()
		_, err = r.Flush(context.Background())
		failures <- err
	}
	s, first := r.begin(m)
	s.ack(first)
	require.ErrorIs(t, receive(t, failures), api.BlockedCallback)
	require.ErrorIs(t, receive(t, failures), api.BlockedCallback)
	require.ErrorIs(t, receive(t, failures), api.ProducerClosed)
}

func TestManyGoroutinesShareAProducerThroughBrokenStreams(t *testing.T) {
	const senders, each = 8, 300
	r := newRig(t, client.ProducerConfig{BufferBytes: 4000, BatchBytes: 500}, -1)
	go func() {
		for {
			select {
			case s := <-r.streams:
				left := 20
				for sent := range s.sends {
					left--
					if left == 0 {
						break
					}
					s.ack(sent)
				}
				close(s.replies)
			case <-t.Context().Done():
				return
			}
		}
	}()

	var called atomic.Int64
	m := message()
	m.OnDone = func(result client.Result, err error) {
		assert.NoError(t, err)
		assert.Equal(t, called.Add(1)-1, result.Offset, "callbacks come once each, in order")
	}
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for range each {
				pending, err := r.Send(t.Context(), m)
				if assert.NoError(t, err) && pending.Offset%50 == 0 {
					acknowledged, err := r.Flush(t.Context())
					assert.NoError(t, err)
					assert.GreaterOrEqual(t, acknowledged, pending.Offset)
				}
			}
		})
	}
	sending.Wait()
	require.EqualValues(t, senders*each-1, r.flush())
	require.EqualValues(t, senders*each, called.Load())
}

package consume

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// sdkRetryPause is how long the published SDKs wait after a fetch that failed.
const sdkRetryPause = time.Second

// session calls a Reader as the published SDKs do: it never says what it has received.
type session struct {
	w      *world
	reader Reader
	epoch  uint64
}

func (w *world) newReader(start api.Start) Reader {
	name := "r" + strings.ReplaceAll(uuid.NewString(), "-", "")
	w.run(api.CreateReader{Name: name, Feed: orders, Start: start})
	return w.service.Reader(must(w.State().Reader(name))(w))
}

func (w *world) open(reader Reader, capacity int) session {
	opened := must(reader.Open(w.Context(), api.ReaderOpen{RequestID: uuid.New(), Capacity: capacity}))(w)
	return session{w, reader, opened.SessionEpoch}
}

func (s session) request() api.InSession {
	return api.InSession{RequestID: uuid.New(), SessionEpoch: s.epoch}
}

// send fetches a page, and writes all of it to the connection.
func (s session) send(request api.ReaderFetch) ReaderPage {
	page := must(s.reader.Fetch(s.w.Context(), request, nil))(s.w)
	if page.Settle != nil {
		page.Settle(true)
	}
	return page
}

func (s session) fetch() ReaderPage { return s.send(api.ReaderFetch{InSession: s.request()}) }

func (s session) ack(page ReaderPage) error {
	_, err := s.reader.Ack(s.w.Context(), api.ReaderAck{InSession: s.request(), Cursor: *page.Info.Delivered})
	return err
}

// drain acknowledges page after page, and returns all their payloads.
func (s session) drain() string {
	var got []string
	for page := s.fetch(); page.Len() > 0; page = s.fetch() {
		got = append(got, payloads(page.Records()))
		require.NoError(s.w, s.ack(page))
	}
	return strings.Join(got, " ")
}

func (s session) lag() uint64 {
	var view api.Reader
	_, _, err := s.reader.describe(s.w.Context(), &view)
	require.NoError(s.w, err)
	return *view.Lag
}

func TestWhicheverRepliesAreLostAnSDKGetsEveryRecordOnceAndInOrder(t *testing.T) {
	const all = "a b c d e f g h i j k"
	for seed := range uint64(20) {
		inWorld(t, func(w *world) {
			w.write(orders, all)
			s, random := w.open(w.newReader(api.AtBeginning()), 2), rand.New(rand.NewPCG(seed, 0))
			var got []string
			for range 60 {
				page := s.fetch()
				switch {
				case random.IntN(2) == 0:
					time.Sleep(sdkRetryPause)
				case page.Len() > 0:
					got = append(got, payloads(page.Records()))
					require.NoError(w, s.ack(page))
				}
			}
			require.Equal(w, all, strings.Join(got, " "), "seed %d", seed)
			require.Zero(w, s.lag())
		})
	}
}

func TestAPageThatWasSlowToGatherAndThenLostComesAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b")
		s := w.open(w.newReader(api.AtBeginning()), 1)
		w.beforeRead = func() { time.Sleep(sdkRetryPause) } // the client has given up meanwhile
		s.fetch()
		require.Equal(w, "a b", s.drain())
	})
}

func TestOfTwoWaitingFetchesNeitherGoesOnFromTheOthersPage(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.open(w.newReader(api.AtBeginning()), 1)
		pages := make(chan string)
		for range 2 { // the client has given up on one of them
			request := api.ReaderFetch{InSession: s.request(), WaitMillis: 5000}
			go func() { pages <- payloads(s.send(request).Records()) }()
		}
		synctest.Wait()
		w.write(orders, "a b")
		require.Equal(w, []string{"a", "a"}, []string{<-pages, <-pages})
	})
}

func TestAClientThatReadsAheadGetsTheNextPageAndMayAcknowledgeOnlyTheLast(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b c")
		s := w.open(w.newReader(api.AtBeginning()), 2)
		require.Equal(w, "a b", payloads(s.fetch().Records()))
		require.Equal(w, "c", payloads(s.fetch().Records()))
		require.Zero(w, s.fetch().Len())
		time.Sleep(time.Minute)
		last := s.fetch()
		require.Zero(w, last.Len())
		require.NoError(w, s.ack(last))
		require.Zero(w, s.lag())
	})
}

func TestAPageThatWasNotWrittenOrWhoseGatewayDiedComesAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b")
		s := w.open(w.newReader(api.AtBeginning()), 1)
		unsettled := func() ReaderPage {
			request := api.ReaderFetch{InSession: s.request()}
			return must(s.reader.Fetch(w.Context(), request, nil))(w)
		}
		unsettled().Settle(false)
		require.Equal(w, "a", payloads(unsettled().Records()))
		require.Equal(w, "a b", s.drain())
	})
}

func TestAReadersSessionFollowsTheProtocol(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b c d e")
		reader := w.newReader(api.AtBeginning())
		old := w.open(reader, 2)
		request := api.ReaderFetch{InSession: old.request(), Limit: new(int64(99))}
		first := old.send(request)
		require.Equal(w, "a b", payloads(first.Records()))
		request.Limit = new(int64(1))
		require.Equal(w, "a b", payloads(old.send(request).Records()), "the same request gives the same page")

		time.Sleep(time.Minute)
		second := old.send(api.ReaderFetch{InSession: old.request(), AckCursor: *first.Info.Delivered})
		require.Equal(w, "c d", payloads(second.Records()))
		require.Equal(w, first.Info.Delivered, second.Info.Acknowledged)

		s := w.open(reader, 10)
		require.ErrorIs(w, old.ack(second), api.StaleEpoch)
		require.ErrorIs(w, s.ack(second), api.InvalidCursor)
		require.Equal(w, "c d e", s.drain())
		require.NoError(w, s.ack(first))
		require.Zero(w, s.lag(), "an ack never moves it back")
	})
}

func TestAnAckThatASeekOvertookMovesNothingAndHasTheSDKOpenAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b")
		s := w.open(w.newReader(api.AtBeginning()), 10)
		page := s.fetch()
		require.NoError(w, s.reader.Seek(w.Context(), uuid.New(), api.AtBeginning()))
		require.ErrorIs(w, s.ack(page), api.StaleEpoch)
		require.Equal(w, "a b", s.drain())
	})
}

func TestAFetchThatASeekOvertookGoesOnFromTheNewPlace(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b")
		s := w.open(w.newReader(api.AtBeginning()), 1)
		require.NoError(w, s.ack(s.fetch()))
		w.beforeRead = func() { require.NoError(w, s.reader.Seek(w.Context(), uuid.New(), api.AtBeginning())) }
		require.Equal(w, "a b", s.drain())
	})
}

func TestAfterASeekToATimeThePageSizeMakesNoDifference(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, at := range []int{10, 20, 5, 30, 6, 40} {
			payload := []byte(strconv.Itoa(at))
			w.append(orders, api.Content{Key: []byte("k"), Payload: payload, EventTime: new(api.Nanos(at))})
		}
		reader := w.newReader(api.AtBeginning())
		for capacity := 1; capacity < 7; capacity++ {
			require.NoError(w, reader.Seek(w.Context(), uuid.New(), api.Start{Kind: api.StartTimestamp, Time: 20}))
			require.Equal(w, "20 5 30 6 40", w.open(reader, capacity).drain(), "in pages of %d", capacity)
		}
	})
}

func TestOnlyAnEmptyPageThatWasNotHeldAdvisesAPause(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.open(w.newReader(api.AtBeginning()), 1)
		require.Equal(w, 250, s.fetch().Info.RetryAfterMillis)
		require.Zero(w, s.send(api.ReaderFetch{InSession: s.request(), WaitMillis: 1000}).Info.RetryAfterMillis)
		w.write(orders, "a")
		require.Zero(w, s.fetch().Info.RetryAfterMillis)
	})
}

func TestAReaderIsToldOfWhatExpiresUnderItsFirstRead(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.open(w.newReader(api.AtBeginning()), 10)
		w.write(orders, "a b")
		var lost api.Nanos
		w.beforeRead = func() {
			lost = w.expire(orders)
			w.write(orders, "c")
		}
		page := s.fetch()
		require.Equal(w, "c", payloads(page.Records()))
		require.Equal(w, &api.Gap{FeedID: w.feedID(orders), Through: lost}, page.Info.Gap)
	})
}

func TestAReadersGapCoversAllThatExpiredSinceItsLastRecord(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.open(w.newReader(api.AtBeginning()), 1)
		w.write(orders, "a b")
		first := s.fetch()
		require.NoError(w, s.ack(first))
		w.expire(orders)
		s.fetch() // whose reply is lost
		w.write(orders, "c")
		lost := w.expire(orders)
		after := slices.Collect(first.Records())[0].IngestTime
		require.Equal(w, &api.Gap{FeedID: w.feedID(orders), After: after, Through: lost}, s.fetch().Info.Gap)
	})
}

func TestThePageOfAnAbandonedFetchThatRanLateComesAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b c")
		s := w.open(w.newReader(api.AtBeginning()), 1)
		require.NoError(w, s.ack(s.fetch()))
		s.fetch() // from a gateway that was frozen, to a connection that the client has left
		require.Equal(w, "b c", s.drain())
	})
}

func TestAnAbandonedFetchThatRanBeforeTheFirstAckLosesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b c")
		s := w.open(w.newReader(api.AtBeginning()), 1)
		first := s.fetch()
		s.fetch() // abandoned
		require.NoError(w, s.ack(first))
		require.Equal(w, "b c", s.drain())
	})
}

func TestAClientThatAcknowledgesSeveralPagesAtOnceGoesOnReadingAhead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b c d e")
		reader := w.newReader(api.AtBeginning())
		earlier := w.open(reader, 1)
		require.NoError(w, earlier.ack(earlier.fetch()))

		s := w.open(reader, 1)
		for _, want := range []string{"b c", "d e"} {
			first, second := s.fetch(), s.fetch()
			require.Equal(w, want, payloads(first.Records())+" "+payloads(second.Records()))
			require.NoError(w, s.ack(second))
		}
	})
}

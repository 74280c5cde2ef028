package quota

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const rate = 100_000

// riverbed is a bus, a control and index nodes for some Limiters. Its time is synctest's, so a sleep takes none.
type riverbed struct {
	*testing.T
	catalog             *catalogtest.Catalog
	domain, feed, store uuid.UUID
	busDown, indexDown  atomic.Bool
	feedBytes, rowBytes atomic.Uint64
	published           atomic.Int64

	mu       sync.Mutex
	handlers map[string][]func(context.Context, []byte) []byte
}

func inRiverbed(t *testing.T, limits string, test func(r *riverbed)) {
	synctest.Test(t, func(t *testing.T) {
		c := catalogtest.New(t, `CREATE DOMAIN shop; CREATE FEED shop.orders; DEFINE STATESTORE shop.stock;
			SET QUOTA ON DOMAIN shop `+limits)
		feed, _ := c.State().Feeds.Named("shop.orders")
		store, _ := c.State().StateStores.Named("shop.stock")
		r := &riverbed{
			T: t, catalog: c, domain: feed.Parent, feed: feed.ID, store: store.ID,
			handlers: map[string][]func(context.Context, []byte) []byte{},
		}
		stored := func(context.Context, []uuid.UUID) (map[uuid.UUID]uint64, error) {
			return map[uuid.UUID]uint64{r.domain: r.feedBytes.Load()}, nil
		}
		require.NoError(t, controlrpc.Stored.Serve(t.Context(), r, stored))
		test(r)
	})
}

func (r *riverbed) Serve(_ context.Context, subject string, handle func(context.Context, []byte) []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handlers[subject] = append(r.handlers[subject], handle)
	return nil
}

func (r *riverbed) Request(ctx context.Context, subject string, request []byte) (response []byte, _ error) {
	if r.busDown.Load() {
		return nil, rpc.ErrNobodyListens
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, handle := range r.handlers[subject] {
		response = handle(ctx, request)
	}
	return response, nil
}

func (r *riverbed) Publish(subject string, message []byte) error {
	r.published.Add(1)
	_, err := r.Request(context.Background(), subject, message)
	return err
}

func (r *riverbed) Sizes(context.Context, []catalog.Rowset) map[uuid.UUID]uint64 {
	if r.indexDown.Load() {
		return map[uuid.UUID]uint64{}
	}
	return map[uuid.UUID]uint64{r.store: r.rowBytes.Load()}
}

func (r *riverbed) start(ctx context.Context) *Limiter {
	l := NewLimiter(r.catalog.State)
	go func() { _ = l.Run(ctx, r, r) }()
	return l
}

func (r *riverbed) startMany(n int) (limiters []*Limiter) {
	for range n {
		limiters = append(limiters, r.start(r.Context()))
	}
	return limiters
}

// client makes one attempt to write, and says how many bytes went through.
type client func() int

// flooding asks every 10 ms, whatever it is told.
func (r *riverbed) flooding(l *Limiter, bytes int) client {
	return func() int {
		time.Sleep(10 * time.Millisecond)
		if l.Admit(r.feed, Write) != nil {
			return 0
		}
		l.Charge(r.feed, Write, bytes)
		return bytes
	}
}

func (r *riverbed) polite(l *Limiter, bytes int) client {
	return func() int {
		if err := l.Admit(r.feed, Write); err != nil {
			retry.Heed(r.Context(), retry.WaitAskedBy(err))
			return 0
		}
		l.Charge(r.feed, Write, bytes)
		return bytes
	}
}

func (r *riverbed) streaming(l *Limiter, bytes int) client {
	return func() int {
		if err := l.Await(r.Context(), r.feed, Write, StreamPatience); err != nil {
			time.Sleep(retry.WaitAskedBy(err))
			return 0
		}
		l.Charge(r.feed, Write, bytes)
		return bytes
	}
}

// shares runs the clients side by side, and gives what each got through as a fraction of the quota.
func shares(period time.Duration, clients ...client) (each []float64, total float64) {
	each = make([]float64, len(clients))
	began := time.Now()
	var running sync.WaitGroup
	for i, attempt := range clients {
		running.Go(func() {
			for time.Since(began) < period {
				each[i] += float64(attempt()) / rate / period.Seconds()
			}
		})
	}
	running.Wait()
	for _, share := range each {
		total += share
	}
	return each, total
}

const writeRate = "WRITE BYTES 100000"

func TestARateHoldsForTheRiverbedHoweverManyProcessesAreBusy(t *testing.T) {
	for _, busy := range []int{1, 2, 6} {
		inRiverbed(t, writeRate, func(r *riverbed) {
			limiters := r.startMany(6)
			var clients []client
			for _, l := range limiters[:busy] {
				clients = append(clients, r.flooding(l, rate/10))
			}
			each, total := shares(time.Minute, clients...)
			require.InDelta(r, 1, total, 0.08, "%d are busy", busy)
			require.InEpsilon(r, total/float64(busy), each[0], 0.05)

			use := limiters[5].Use(r.domain)
			require.InEpsilon(r, rate, use.WriteBytes, 0.4)
			require.True(r, use.WritesLimited)
			require.False(r, use.ReadsLimited)
			require.NoError(r, limiters[0].Admit(r.feed, Read))
		})
	}
}

func TestAProcessThatNeedsLittleLeavesTheRestToOthers(t *testing.T) {
	inRiverbed(t, writeRate, func(r *riverbed) {
		limiters := r.startMany(2)
		each, total := shares(2*time.Minute, r.flooding(limiters[0], rate/10), r.flooding(limiters[1], rate/1000))
		require.InDelta(r, 0.1, each[1], 0.001, "it was never refused")
		require.InDelta(r, 1, total, 0.06)
	})
}

func TestHoppingBetweenGatewaysGainsNothing(t *testing.T) {
	inRiverbed(t, writeRate, func(r *riverbed) {
		limiters := r.startMany(4)
		began := time.Now()
		_, total := shares(2*time.Minute, func() int {
			l := limiters[int(time.Since(began)/reportInterval)%len(limiters)]
			return r.flooding(l, rate/2)()
		})
		require.InDelta(r, 1, total, 0.15)
	})
}

func TestNeitherStreamsNorRequestsStarveTheOthers(t *testing.T) {
	inRiverbed(t, writeRate, func(r *riverbed) {
		l := r.start(r.Context())
		each, total := shares(time.Minute, r.streaming(l, rate/20), r.polite(l, rate/20))
		require.InDelta(r, 1, total, 0.05)
		require.Greater(r, min(each[0], each[1]), 0.03)
	})
}

func TestALargeRequestGetsThroughAndIsPaidForAfterwards(t *testing.T) {
	inRiverbed(t, writeRate, func(r *riverbed) {
		l := r.start(r.Context())
		require.NoError(r, l.Admit(r.store, Write))
		l.Charge(r.store, Write, 10*rate)

		refusal := l.Admit(r.feed, Write)
		require.ErrorIs(r, refusal, api.RateLimited)
		require.ErrorIs(r, refusal, api.TryAgain)
		require.Equal(r, 9250*time.Millisecond, retry.WaitAskedBy(refusal))
		require.ErrorIs(r, l.Await(r.Context(), r.feed, Write, StreamPatience), api.RateLimited)
		time.Sleep(retry.WaitAskedBy(refusal))
		require.NoError(r, l.Admit(r.feed, Write))
	})
}

func TestLiftingAQuotaEndsTheWaitsAndTheReports(t *testing.T) {
	inRiverbed(t, writeRate, func(r *riverbed) {
		l := r.start(r.Context())
		l.Charge(r.feed, Write, 100*rate)
		began := time.Now()
		time.AfterFunc(time.Second, func() { r.catalog.Run("DROP QUOTA ON DOMAIN shop") })
		require.NoError(r, l.Await(r.Context(), r.feed, Write, time.Hour))
		require.Less(r, time.Since(began), 2*time.Second)

		time.Sleep(time.Second)
		published := r.published.Load()
		time.Sleep(time.Minute)
		require.Equal(r, published, r.published.Load())
	})
}

func TestSharesStayWhileTheBusIsDownAndPassOnWhenAProcessStops(t *testing.T) {
	inRiverbed(t, writeRate, func(r *riverbed) {
		running, stop := context.WithCancel(r.Context())
		first, second := r.flooding(r.start(r.Context()), rate/10), r.flooding(r.start(running), rate/10)
		shares(5*time.Second, first, second)
		r.busDown.Store(true)
		_, total := shares(time.Minute, first, second)
		require.InDelta(r, 1, total, 0.05)

		stop()
		r.busDown.Store(false)
		_, total = shares(time.Minute, first)
		require.InDelta(r, 1, total, 0.05)
	})
}

func TestADomainIsFullFromItsLastAppendUntilRoomIsMade(t *testing.T) {
	inRiverbed(t, "STORED BYTES 1000", func(r *riverbed) {
		l := r.start(r.Context())
		fullAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			return errors.Is(l.CheckRoom(r.feed), api.QuotaExceeded)
		}
		r.feedBytes.Store(300)
		r.rowBytes.Store(300)
		require.False(r, fullAfter(5500*time.Millisecond))
		l.Appended(r.feed, 400)
		require.True(r, fullAfter(0))
		require.True(r, fullAfter(time.Second), "control has yet to hear of the append")

		r.feedBytes.Store(700)
		for range 5 {
			require.True(r, fullAfter(time.Second))
			require.EqualValues(r, 1000, l.Use(r.domain).StoredBytes, "the append counts once")
		}
		r.indexDown.Store(true)
		require.True(r, fullAfter(time.Minute))
		r.busDown.Store(true)
		require.True(r, fullAfter(time.Minute))

		r.busDown.Store(false)
		r.feedBytes.Store(0)
		require.False(r, fullAfter(5*time.Second))
	})
}

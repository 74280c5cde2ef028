package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// Rates are given again for ratesLife, however many ask.
	ratesLife = time.Second
	// A reading older than maxReadingAge says too little of the present.
	maxReadingAge = 10 * time.Second
	// readingPause paces the wait for control to count again, which it does once a second.
	readingPause = 250 * time.Millisecond
	maxFeedRates = 20
)

// rateSampler keeps a gateway's last reading of the counters, to take rates against.
type rateSampler struct {
	// turn holds a token while one caller reads. Unlike a mutex, the wait for it can be cancelled.
	turn  chan struct{}
	last  reading
	rates api.Rates
}

func newRateSampler() *rateSampler { return &rateSampler{turn: make(chan struct{}, 1)} }

// reading is every Feed's counters at one time.
type reading struct {
	at      time.Time
	appends controlrpc.FeedTraffic
	reads   map[uuid.UUID]api.FeedCounters
	// gateways says whose reads are counted.
	gateways string
}

// comparableWith reports whether an earlier reading is recent, and counts from the same start.
func (r reading) comparableWith(earlier reading) bool {
	sameStart := r.appends.Since.Equal(earlier.appends.Since)
	return sameStart && !earlier.appends.At.IsZero() && r.at.Sub(earlier.at) <= maxReadingAge
}

// Rates measures the traffic since the last call or, if that is long ago, for a moment from now.
func (s Service) Rates(ctx context.Context) (api.Rates, error) {
	ctx, cancel := context.WithTimeout(ctx, bus.ControlPatience)
	defer cancel()
	g := s.Demand.rates
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return api.Rates{}, bus.ControlSilent(api.TryAgain)
	}
	if g.rates.Feeds != nil && time.Since(g.last.at) < ratesLife {
		return g.rates, nil
	}
	for {
		now, err := s.read(ctx)
		switch {
		case err != nil:
			return api.Rates{}, err
		case !now.comparableWith(g.last):
			g.rates = api.Rates{}
			g.last = now
		case now.appends.At.After(g.last.appends.At):
			g.rates = ratesBetween(g.last, now, s.Catalog.State())
			g.last = now
			return g.rates, nil
		}
		if !process.Sleep(ctx, readingPause) {
			return api.Rates{}, bus.ControlSilent(api.TryAgain)
		}
	}
}

func (s Service) read(ctx context.Context) (r reading, err error) {
	r.appends, err = bus.AskControl(ctx, s.Bus, controlrpc.Demand, controlrpc.DemandRequest{})
	if err != nil {
		return r, err
	}
	r.at = time.Now()
	r.reads, r.gateways, err = s.Demand.Feeds.Sum(ctx, s)
	return r, err
}

func ratesBetween(before, after reading, state catalog.State) api.Rates {
	appendPeriod := after.appends.At.Sub(before.appends.At)
	readPeriod := after.at.Sub(before.at)
	rates := api.Rates{Feeds: []api.FeedRate{}}
	for feed := range state.Feeds.All() {
		was, is := before.appends.Appended[feed.ID], after.appends.Appended[feed.ID]
		rate := api.Rate{
			AppendedRecords: perSecond(was.Records, is.Records, appendPeriod),
			AppendedBytes:   perSecond(was.Bytes, is.Bytes, appendPeriod),
		}
		// A gateway that was left out of one reading would put all its life's reads into the other.
		if before.gateways == after.gateways {
			was, is := before.reads[feed.ID], after.reads[feed.ID]
			rate.RecordsRead = perSecond(was.RecordsRead, is.RecordsRead, readPeriod)
			rate.ReadBytes = perSecond(was.ReadBytes, is.ReadBytes, readPeriod)
		}
		if rate.AppendedRecords+rate.RecordsRead > 0 {
			rates.Feeds = append(rates.Feeds, api.FeedRate{Feed: feed.Name, Rate: rate})
			rates.Rate = rates.Plus(rate)
		}
	}
	slices.SortStableFunc(rates.Feeds, func(a, b api.FeedRate) int {
		return cmp.Compare(b.AppendedRecords+b.RecordsRead, a.AppendedRecords+a.RecordsRead)
	})
	rates.Feeds = rates.Feeds[:min(len(rates.Feeds), maxFeedRates)]
	return rates
}

// perSecond is zero for a counter that has started afresh.
func perSecond(was, is uint64, over time.Duration) float64 {
	return float64(max(is, was)-was) / over.Seconds()
}

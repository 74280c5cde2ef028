package metrics

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const key = "a key that only this test knows"

func scrape(e *Endpoint, authorization string) (int, string) {
	request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
	response := httptest.NewRecorder()
	request.Header.Set("Authorization", authorization)
	e.ServeHTTP(response, request)
	return response.Code, response.Body.String()
}

func open(t testing.TB) (*Endpoint, Meter) {
	e, err := NewEndpoint("a", Access{Open: true})
	require.NoError(t, err)
	return e, e.Meter("storage")
}

func series(e *Endpoint, name string) (lines []string) {
	_, text := scrape(e, "")
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, name+"{") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestAScrapeNeedsTheKeyUnlessRoutesAreOpen(t *testing.T) {
	for _, c := range []struct {
		access Access
		sent   string
		status int
	}{
		{Access{}, "", http.StatusForbidden},
		{Access{}, "Bearer ", http.StatusForbidden},
		{Access{Key: key}, "", http.StatusUnauthorized},
		{Access{Key: key}, "Bearer " + key + "!", http.StatusUnauthorized},
		{Access{Key: key}, "Bearer " + key, http.StatusOK},
		{Access{Key: key, Open: true}, "", http.StatusOK},
	} {
		e, err := NewEndpoint("a", c.access)
		require.NoError(t, err)
		e.Meter("gateway")
		status, text := scrape(e, c.sent)
		require.Equal(t, c.status, status, "%+v", c)
		require.Equal(t, status == http.StatusOK, strings.Contains(text, "whitewater_build_info"), "%+v", c)
	}
	_, err := NewEndpoint("a", Access{Key: "short"})
	require.ErrorContains(t, err, "at least 24")
}

func TestTenThousandResourcesMakeTenSeriesAndTheWorstIsNamed(t *testing.T) {
	e, m := open(t)
	lag := Gauge("lag", "Lag")
	taken := Counter("taken_total", "Taken")
	var busiest Busiest
	var scrapes int
	m.Watch(t.Context(), func(_ context.Context, s Scrape) {
		var worst Top
		var totals []Sample
		for n := range 10_000 {
			// The worst are others at each scrape, and those of before must not linger.
			worst.Add(fmt.Sprint("f", n), float64((n+1000*scrapes)%10_000))
			totals = append(totals, Sample{fmt.Sprint("f", n), float64(n)})
		}
		totals[7].Value += float64(min(scrapes, 1))
		s.PutNamed(lag, "feed", worst)
		s.PutNamed(taken, "feed", busiest.Pick(totals))
		scrapes++
	}, lag, taken)

	for round := range 3 {
		lags := series(e, "lag")
		require.Len(t, lags, MaxNamed)
		require.Contains(t, lags, fmt.Sprintf(`lag{feed="f%d",node="a",service="storage"} 9999`, 9999-2000*round))
		totals := series(e, "taken_total")
		require.Len(t, totals, MaxNamed)
		const lastToRise = `taken_total{feed="f7",node="a",service="storage"} 8`
		require.Contains(t, totals, lastToRise, "it is small, but the last to have risen")
	}
}

func TestAWatchRunsOnlyInAScrapeAndEndsWithItsContext(t *testing.T) {
	e, m := open(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reads := Gauge("reads", "Reads")
	count := 0.0
	m.Watch(ctx, func(_ context.Context, s Scrape) {
		count++
		s.Put(reads, count)
	}, reads)
	require.Equal(t, []string{`reads{node="a",service="storage"} 1`}, series(e, "reads"))
	cancel()
	require.Empty(t, series(e, "reads"))
}

func TestATimerDoesNotAllocate(t *testing.T) {
	e, m := open(t)
	began := time.Now()
	timers := []Timer{m.Timer("wait_seconds", "Wait", "route", "/a"), Meter{}.Timer("wait_seconds", "Wait")}
	for _, timer := range timers {
		require.Zero(t, testing.AllocsPerRun(99, func() { timer.Since(began) }))
	}
	want := []string{`wait_seconds_count{node="a",route="/a",service="storage"} 100`}
	require.Equal(t, want, series(e, "wait_seconds_count"))
}

func BenchmarkTimer(b *testing.B) {
	_, m := open(b)
	timer := m.SyncTimer()
	began := time.Now()
	for b.Loop() {
		timer.Since(began)
	}
}

package main

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

const (
	peakHeap measure = "peak heap MiB"
	// heapSeries counts garbage that is not yet collected, as well as what is live.
	heapSeries = "go_memstats_heap_inuse_bytes"
	heapEvery  = time.Second
)

// heapDuring is the largest heap, in MiB, that any node reports while work runs and as it ends.
func (r riverbed) heapDuring(ctx context.Context, work func(context.Context) error) (peak float64, err error) {
	both, ctx := errgroup.WithContext(ctx)
	done := make(chan struct{})
	both.Go(func() error {
		defer close(done)
		return work(ctx)
	})
	both.Go(func() error {
		for ended := false; !ended; {
			select {
			case <-done:
				ended = true
			case <-time.After(heapEvery):
			}
			for n := range r.nodes.Nodes {
				bytes, err := scrape(ctx, r.metricsURL(n+1), heapSeries)
				if err != nil {
					return fmt.Errorf("asking node %d for its heap: %w", n+1, err)
				}
				peak = max(peak, bytes/(1<<20))
			}
		}
		return nil
	})
	err = both.Wait()
	return peak, err
}

// metricsURL is where `whitewater dev` serves node n's metrics.
func (r riverbed) metricsURL(n int) string {
	return fmt.Sprintf("http://127.0.0.1:%d/metrics", r.nodes.Port+10*n+7)
}

// scrape reads one series, which has no labels, from a Prometheus endpoint.
func scrape(ctx context.Context, url, series string) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	request.Close = true // the node may be restarted before the next scrape
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if value, found := strings.CutPrefix(lines.Text(), series+" "); found {
			return strconv.ParseFloat(value, 64)
		}
	}
	return 0, fmt.Errorf("%s answered %s without %s", url, response.Status, series)
}

// peakResidentMiB is the most memory that a running process has had.
func peakResidentMiB(p *proctest.Process) (float64, error) {
	var kib float64
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err == nil {
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(peak, &kib)
	}
	if err != nil {
		return 0, fmt.Errorf("reading a process's peak memory, which needs Linux: %w", err)
	}
	return kib / 1024, nil
}

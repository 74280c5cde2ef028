package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// sparkWidth samples make a sparkline.
	sparkWidth = 30
	// maxHeadlines of Findings stand above the tables.
	maxHeadlines = 3
)

// Sample is what `top` learns at one time.
type Sample struct {
	At     time.Time      `json:"at"`
	Status *api.Diagnosis `json:"status"`
	Rates  *api.Rates     `json:"rates"`
	// Error says why either of them is nil.
	Error string `json:"error,omitempty"`
}

// Top draws a run of Samples. The zero Top has none.
type Top struct {
	last                Sample
	writes, reads, lags []float64
}

// Add takes the newest Sample.
func (t *Top) Add(s Sample) {
	keep := func(history []float64, value float64) []float64 {
		return append(history[max(len(history)-sparkWidth+1, 0):], value)
	}
	t.last = s
	if s.Rates != nil {
		t.writes = keep(t.writes, s.Rates.AppendedRecords)
		t.reads = keep(t.reads, s.Rates.RecordsRead)
	}
	if s.Status != nil {
		t.lags = keep(t.lags, float64(s.Status.Lag))
	}
}

// Lines fill a screen of that size, at most. Feeds and consumers share what the rest leaves.
func (t *Top) Lines(width, height int) []string {
	lines := slices.Concat(t.heading(), []string{""}, t.totals())
	feeds, consumers := t.feeds(), t.consumers()
	room := max(height-len(lines)-2, 2)
	feeds = feeds[:min(len(feeds), max(room/2, room-len(consumers)))]
	lines = slices.Concat(lines, []string{""}, feeds, []string{""}, consumers)
	lines = lines[:min(len(lines), height)]
	for i, line := range lines {
		lines[i] = runewidth.Truncate(line, width, "…")
	}
	return lines
}

func (t *Top) heading() []string {
	s := t.last
	lines := []string{s.At.UTC().Format(time.TimeOnly) + "  "}
	if s.Status == nil {
		return []string{lines[0] + "NO ANSWER: " + Line(s.Error)}
	}
	lines[0] += verdict(*s.Status)
	for _, f := range s.Status.Findings[:min(len(s.Status.Findings), maxHeadlines)] {
		lines = append(lines, "  "+headline(f))
	}
	if s.Rates == nil {
		lines = append(lines, "  No rates: "+Line(s.Error))
	}
	return lines
}

func (t *Top) totals() []string {
	var lines [][]string
	if r := t.last.Rates; r != nil {
		lines = append(lines,
			[]string{"Written", figure(r.AppendedRecords) + " records/s", byteRate(r.AppendedBytes), spark(t.writes)},
			[]string{"Read", figure(r.RecordsRead) + " records/s", byteRate(r.ReadBytes), spark(t.reads)})
	}
	if d := t.last.Status; d != nil {
		lines = append(lines, []string{"Lag", figure(float64(d.Lag)) + " records", "", spark(t.lags)})
	}
	for _, line := range lines { // so that the sparklines stay put as the figures change
		line[1] = runewidth.FillRight(line[1], len("1,000,000 records/s"))
		line[2] = runewidth.FillRight(line[2], len("1023 MiB/s"))
	}
	return aligned(lines)
}

func (t *Top) feeds() []string {
	switch r := t.last.Rates; {
	case r == nil:
		return nil
	case len(r.Feeds) == 0:
		return []string{"No Feed is being written or read."}
	}
	lines := [][]string{{"FEED", "WRITTEN/S", "BYTES", "READ/S", "BYTES"}}
	for _, f := range t.last.Rates.Feeds {
		lines = append(lines, []string{
			Line(f.Feed),
			figure(f.AppendedRecords), byteRate(f.AppendedBytes),
			figure(f.RecordsRead), byteRate(f.ReadBytes),
		})
	}
	return aligned(lines)
}

func (t *Top) consumers() []string {
	if t.last.Status == nil || len(t.last.Status.Consumers) == 0 {
		return nil
	}
	lines := [][]string{{"CONSUMER", "KIND", "LAG", "OLDEST", "STATE"}}
	for _, c := range t.last.Status.Consumers {
		waited := "-"
		if c.WaitedMillis > 0 {
			waited = (time.Duration(c.WaitedMillis) * time.Millisecond).Round(time.Second).String()
		}
		lag := figure(float64(c.Lag))
		lines = append(lines, []string{Line(c.Name), Line(string(c.Kind)), lag, waited, Line(c.State)})
	}
	return aligned(lines)
}

func aligned(lines [][]string) []string {
	return strings.FieldsFunc(align(lines), func(r rune) bool { return r == '\n' })
}

func figure(n float64) string {
	if n > 0 && n < 10 && n != math.Trunc(n) {
		return fmt.Sprintf("%.1f", n)
	}
	return humanize.Comma(int64(math.Round(n)))
}

func byteRate(n float64) string { return humanize.IBytes(uint64(n)) + "/s" }

// spark scales values from zero to the greatest.
func spark(values []float64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	most := max(slices.Max(values), 1)
	line := make([]rune, len(values))
	for i, value := range values {
		line[i] = bars[int(math.Round(value/most*float64(len(bars)-1)))]
	}
	return string(line)
}

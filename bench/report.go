package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
)

// row is one line of the report: a figure of ours, and perhaps another to divide it by.
type row struct {
	title      string
	ours, base figure
	// target is for the ratio or, without a base, for the figure itself.
	target target
}

// target is the range in which a result should lie. The zero target asks for nothing.
type target struct{ low, high float64 }

func atLeast(low float64) target { return target{low, math.Inf(1)} }
func atMost(high float64) target { return target{0, high} }

func (t target) String() string {
	switch {
	case t == target{}:
		return ""
	case math.IsInf(t.high, 1):
		return fmt.Sprint("≥ ", t.low)
	case t.low == 0:
		return fmt.Sprint("≤ ", t.high)
	}
	return fmt.Sprint(t.low, " to ", t.high)
}

func (t target) verdict(result float64) string {
	switch {
	case t == target{} || math.IsNaN(result):
		return ""
	case t.low <= result && result <= t.high:
		return "met"
	}
	return "MISSED"
}

// median is NaN, and so is any ratio with it, if nothing was measured.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (s samples) print(w io.Writer, chosen []benchmark) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "\t\tWhitewater\tagainst\tratio\ttarget\t")
	for _, b := range chosen {
		name := b.name
		for _, r := range b.rows {
			ours := median(s[r.ours])
			base := median(s[r.base])
			result := ours
			if r.base.trial != nil {
				result /= base
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
				name, r.title, format(ours), format(base), format(ours/base), r.target, r.target.verdict(result))
			name = ""
		}
	}
	return table.Flush()
}

func printList(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, b := range usual {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", b.name, b.about)
	}
	_, _ = fmt.Fprintln(table, "\t\n\tOnly when named:")
	for _, b := range onRequest {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", b.name, b.about)
	}
	return table.Flush()
}

func format(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case value < 100:
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.0f", value)
}

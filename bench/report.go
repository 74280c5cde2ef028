package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// report gathers each system's figures, in the order first seen.
type report struct {
	systems, measures []string
	figures           map[[2]string][]float64
}

func (r *report) add(system, measure string, figure float64) {
	if r.figures == nil {
		r.figures = map[[2]string][]float64{}
	}
	if !slices.Contains(r.systems, system) {
		r.systems = append(r.systems, system)
	}
	if !slices.Contains(r.measures, measure) {
		r.measures = append(r.measures, measure)
	}
	key := [2]string{system, measure}
	r.figures[key] = append(r.figures[key], figure)
}

func (r *report) median(system, measure string) float64 {
	sorted := slices.Sorted(slices.Values(r.figures[[2]string{system, measure}]))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// print shows medians, and the first system's as a multiple of each other's.
func (r *report) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	header := "\t" + r.systems[0]
	for _, peer := range r.systems[1:] {
		header += "\t" + peer + "\tratio"
	}
	_, _ = fmt.Fprintln(table, header)
	for _, measure := range r.measures {
		ours := r.median(r.systems[0], measure)
		row := measure + "\t" + format(ours)
		for _, peer := range r.systems[1:] {
			theirs := r.median(peer, measure)
			row += fmt.Sprintf("\t%s\t%.2f", format(theirs), ours/theirs)
		}
		_, _ = fmt.Fprintln(table, row)
	}
	return table.Flush()
}

func format(figure float64) string {
	if figure < 100 {
		return fmt.Sprintf("%.2f", figure)
	}
	return fmt.Sprintf("%.0f", figure)
}

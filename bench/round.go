package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"time"
)

// A trial has the machine to itself, and notes one or more measures.
type trial struct {
	name string
	run  func(context.Context, trialEnv) error
	// peer marks what Whitewater is compared with.
	peer bool
	// once marks a trial that is too long to repeat in every round.
	once bool
}

// measure names one of a trial's results.
type measure string

// The measures that many trials have.
const (
	writeRate measure = "written/s"
	readRate  measure = "read/s"
	p50       measure = "p50 ms"
	p99       measure = "p99 ms"
)

// figure is one measure of one trial.
type figure struct {
	trial   *trial
	measure measure
}

// samples holds each figure's value from every round so far.
type samples map[figure][]float64

// round runs each trial at most once, however many rows ask for its figures.
type round struct {
	options
	number int
	all    samples
	ran    map[*trial]bool
}

func newRound(o options, number int, all samples) round {
	return round{options: o, number: number, all: all, ran: map[*trial]bool{}}
}

func (r round) measure(ctx context.Context, chosen []benchmark) error {
	for _, b := range chosen {
		for _, row := range b.rows {
			sides := []figure{row.ours, row.base}
			if r.against != "" && r.number%2 == 0 {
				slices.Reverse(sides) // so that neither build always follows the other
			}
			for _, f := range sides {
				if r.skips(f.trial) {
					continue
				}
				if _, err := r.value(ctx, f); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r round) skips(t *trial) bool {
	return t == nil || t.peer && r.oursOnly || t.once && r.number > 1
}

// value gives this round's figure, running its trial if need be.
func (r round) value(ctx context.Context, f figure) (float64, error) {
	if !r.ran[f.trial] {
		r.ran[f.trial] = true
		if err := r.run(ctx, f.trial); err != nil {
			return 0, fmt.Errorf("%s: %w", f.trial.name, err)
		}
	}
	if len(r.all[f]) != r.number {
		return 0, fmt.Errorf("%s did not note %q once", f.trial.name, f.measure)
	}
	return r.all[f][r.number-1], nil
}

func (r round) run(ctx context.Context, t *trial) error {
	dir, err := os.MkdirTemp(r.dir, "trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	log.Printf("%s  round %d of %d: %s", time.Now().Format(time.TimeOnly), r.number, r.rounds, t.name)
	noted := map[measure]float64{}
	if err := t.run(ctx, trialEnv{round: r, binary: r.binary, dataDir: dir, noted: noted}); err != nil {
		return err
	}
	for m, value := range noted {
		r.all[figure{t, m}] = append(r.all[figure{t, m}], value)
	}
	return nil
}

// trialEnv is what a trial works with. Its figures count only if it succeeds.
type trialEnv struct {
	round
	// binary is the build that this trial runs, and env what its processes are given.
	binary  string
	env     []string
	dataDir string
	noted   map[measure]float64
}

func (l trialEnv) note(m measure, value float64) {
	log.Printf("    %s: %s", m, format(value))
	l.noted[m] = value
}

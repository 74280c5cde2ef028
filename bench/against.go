package main

import "context"

// againstBuild turns workloads into comparisons of two builds. Each figure of ours is set against the same figure with
// the other binary's servers. The client is this checkout's on both sides.
func againstBuild(chosen []benchmark, binary string) (compared []benchmark) {
	twins := map[*trial]*trial{}
	for _, b := range chosen {
		var rows []row
		listed := map[figure]bool{}
		for _, r := range b.rows {
			if listed[r.ours] {
				continue
			}
			listed[r.ours] = true
			ours := r.ours.trial
			m := r.ours.measure
			if twins[ours] == nil {
				twins[ours] = ours.withBinary(binary)
			}
			rows = append(rows, versus(ours.name+", "+string(m), ours, twins[ours], m, none))
		}
		compared = append(compared, benchmark{name: b.name, about: b.about, rows: rows})
	}
	return compared
}

func (t *trial) withBinary(binary string) *trial {
	run := func(ctx context.Context, l trialEnv) error {
		l.binary = binary
		return t.run(ctx, l)
	}
	return &trial{name: t.name + ", the other build", run: run, once: t.once}
}

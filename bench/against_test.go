package main

import (
	"context"
	"slices"
	"testing"
)

func TestTwoBuildsTakeTurnsAtGoingFirst(t *testing.T) {
	var ran []string
	ours := &trial{name: "a trial", run: func(_ context.Context, l trialEnv) error {
		ran = append(ran, l.binary)
		l.note(writeRate, 1)
		return nil
	}}
	peer := &trial{name: "never run", peer: true}
	chosen := []benchmark{{rows: []row{versus("", ours, peer, writeRate, none), alone("", ours, writeRate, none)}}}

	compared := againstBuild(chosen, "old")
	if len(compared[0].rows) != 1 {
		t.Fatalf("one figure has %d rows", len(compared[0].rows))
	}
	o := options{binary: "new", against: "old", dir: t.TempDir(), rounds: 2}
	all := samples{}
	for number := 1; number <= o.rounds; number++ {
		if err := newRound(o, number, all).measure(t.Context(), compared); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"new", "old", "old", "new"}; !slices.Equal(ran, want) {
		t.Fatalf("the trials ran with %v, not %v", ran, want)
	}
}

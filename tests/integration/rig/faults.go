//go:build unix

package rig

import (
	"context"
	"errors"
	"log"
	"math/rand/v2"
	"os"
	"slices"
)

// Fault is one way to break a Riverbed.
type Fault struct {
	Name   string
	strike func(s strike) error
}

// strike is one use of a Fault.
type strike struct {
	*Riverbed
	ctx    context.Context
	random *rand.Rand
	victim *Host
	// hold lets the Fault last for a while.
	hold func()
}

// Inflict breaks a Host picked at random, calls hold, undoes the Fault, and waits
// until every service is ready again.
func (r *Riverbed) Inflict(ctx context.Context, f Fault, random *rand.Rand, hold func()) error {
	if err := f.strike(strike{r, ctx, random, r.Hosts[random.IntN(Voters)], hold}); err != nil {
		return err
	}
	if err := r.Start(ctx); err != nil {
		return err
	}
	// As an operator would, or a long run would fill the disks.
	var err error
	for _, path := range r.setAside() {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

func (r *Riverbed) setAside() (paths []string) {
	for _, h := range r.Hosts {
		paths = append(paths, h.SetAside()...)
	}
	return paths
}

// Faults lists those that this Riverbed can suffer.
func (r *Riverbed) Faults() []Fault {
	faults := []Fault{
		{"kill a node", func(s strike) error { return s.kill(s.victim.Processes()) }},
		{"kill storage", func(s strike) error { return s.kill(s.victim.Processes(Storage)) }},
		{"kill all of control", func(s strike) error { return s.kill(s.Processes(Control)) }},
		{"kill everything", func(s strike) error { s.Processes().Kill(); return nil }},
		{"kill storage and then another", strike.killTwice},
		{"stop a node", func(s strike) error { return s.victim.Processes().Stop() }},
		{"freeze a node", func(s strike) error { return s.freeze(s.victim.Processes()) }},
		{"freeze two of storage", func(s strike) error {
			return s.freeze(slices.Concat(s.victim.Processes(Storage), s.other().Processes(Storage)))
		}},
		{"wipe a node", strike.wipe},
		{"flip a bit in storage", func(s strike) error { return s.damage(Storage, FlipBit) }},
		{"cut a storage file short", func(s strike) error { return s.damage(Storage, CutShort) }},
		{"flip a bit in control", func(s strike) error { return s.damage(Control, FlipBit) }},
		{"cut a control file short", func(s strike) error { return s.damage(Control, CutShort) }},
	}
	if r.network != nil {
		faults = append(faults,
			Fault{"isolate a node", func(s strike) error { return s.undo(s.Isolate(s.victim), s.Heal) }},
			Fault{"cut one link one way", func(s strike) error { return s.undo(s.victim.Cut(s.other()), s.Heal) }})
	}
	if r.network != nil && r.SmallDisks {
		faults = append(faults, Fault{"fill a disk", func(s strike) error { return s.undo(s.victim.FillDisk(64<<20), s.victim.FreeDisk) }})
	}
	return faults
}

func (s strike) other() *Host { return s.Hosts[(s.victim.number+s.random.IntN(Voters-1))%Voters] }

func (s strike) undo(broke error, mend func() error) error {
	s.hold()
	return errors.Join(broke, mend())
}

func (s strike) kill(g Group) error {
	g.Kill()
	s.hold()
	return nil
}

func (s strike) freeze(g Group) error { return s.undo(g.Freeze(), g.Thaw) }

// killTwice takes a second replica while the first is still recovering.
func (s strike) killTwice() error {
	first := s.victim.Processes(Storage)
	return errors.Join(s.kill(first), first.Start(), s.kill(s.other().Processes(Storage)))
}

func (s strike) wipe() error {
	return errors.Join(s.kill(s.victim.Processes()), s.victim.Wipe(Control), s.victim.Wipe(Storage))
}

// damage harms a file, and waits until the service has had the chance to find it.
// Damage that lay in wait could join the next Fault's, and outvote the one good copy.
func (s strike) damage(service Service, harm Damage) error {
	g := s.victim.Processes(service)
	if s.random.IntN(2) == 0 {
		g.Kill() // which leaves a write-ahead log
	} else if err := g.Stop(); err != nil { // which leaves only tables
		return err
	}
	files, err := s.victim.Files(service)
	if err != nil {
		return err
	}
	file := files[s.random.IntN(len(files))]
	log.Print("damaging ", file)
	if err := errors.Join(harm(file, s.random), g.Start()); err != nil || service != Storage {
		return err
	}
	return g[0].Await(s.ctx, Scrubbed)
}

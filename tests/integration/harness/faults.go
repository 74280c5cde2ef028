//go:build unix

package harness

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
	inject func(in injection) error
}

// injection is one use of a Fault.
type injection struct {
	*Cluster
	ctx    context.Context
	random *rand.Rand
	victim *Host
	// hold lets the Fault last for a while.
	hold func()
}

// Inject breaks a Host picked at random, calls hold, undoes the Fault, and waits
// until every service is ready again.
func (c *Cluster) Inject(ctx context.Context, f Fault, random *rand.Rand, hold func()) error {
	if err := f.inject(injection{c, ctx, random, c.Hosts[random.IntN(Voters)], hold}); err != nil {
		return err
	}
	if err := c.Start(ctx); err != nil {
		return err
	}
	// As an operator would, or a long run would fill the disks.
	var err error
	for _, path := range c.setAsideDirs() {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

func (c *Cluster) setAsideDirs() (paths []string) {
	for _, h := range c.Hosts {
		paths = append(paths, h.SetAside()...)
	}
	return paths
}

// Faults lists those that this Cluster supports.
func (c *Cluster) Faults() []Fault {
	faults := []Fault{
		{"kill a node", func(in injection) error { return in.kill(in.victim.Processes()) }},
		{"kill storage", func(in injection) error { return in.kill(in.victim.Processes(Storage)) }},
		{"kill all of control", func(in injection) error { return in.kill(in.Processes(Control)) }},
		{"kill everything", func(in injection) error { in.Processes().Kill(); return nil }},
		{"kill storage and then another", injection.killTwice},
		{"stop a node", func(in injection) error { return in.victim.Processes().Stop() }},
		{"freeze a node", func(in injection) error { return in.freeze(in.victim.Processes()) }},
		{"freeze two of storage", func(in injection) error {
			return in.freeze(slices.Concat(in.victim.Processes(Storage), in.other().Processes(Storage)))
		}},
		{"wipe a node", injection.wipe},
		{"flip a bit in storage", func(in injection) error { return in.damage(Storage, FlipBit) }},
		{"cut a storage file short", func(in injection) error { return in.damage(Storage, Truncate) }},
		{"flip a bit in control", func(in injection) error { return in.damage(Control, FlipBit) }},
		{"cut a control file short", func(in injection) error { return in.damage(Control, Truncate) }},
	}
	if c.network != nil {
		faults = append(faults,
			Fault{"isolate a node", func(in injection) error { return in.undo(in.Isolate(in.victim), in.Heal) }},
			Fault{"cut one link one way", func(in injection) error {
				return in.undo(in.victim.Cut(in.other()), in.Heal)
			}})
	}
	if c.network != nil && c.SmallDisks {
		faults = append(faults, Fault{"fill a disk", func(in injection) error {
			return in.undo(in.victim.FillDisk(64<<20), in.victim.FreeDisk)
		}})
	}
	return faults
}

// other picks one of the first Hosts that is not the victim.
func (in injection) other() *Host {
	return in.Hosts[(in.victim.number+in.random.IntN(Voters-1))%Voters]
}

// undo lets an injected fault last, and then repairs it.
func (in injection) undo(injectErr error, repair func() error) error {
	in.hold()
	return errors.Join(injectErr, repair())
}

func (in injection) kill(g Group) error {
	g.Kill()
	in.hold()
	return nil
}

func (in injection) freeze(g Group) error { return in.undo(g.Freeze(), g.Thaw) }

// killTwice takes a second replica while the first is still recovering.
func (in injection) killTwice() error {
	first := in.victim.Processes(Storage)
	return errors.Join(in.kill(first), first.Start(), in.kill(in.other().Processes(Storage)))
}

func (in injection) wipe() error {
	return errors.Join(in.kill(in.victim.Processes()), in.victim.Wipe(Control), in.victim.Wipe(Storage))
}

// damage corrupts a file, and waits until the service has had the chance to find it.
// Undetected damage could add to the next Fault's, and outvote the one good copy.
func (in injection) damage(service Service, corrupt Damage) error {
	g := in.victim.Processes(service)
	if in.random.IntN(2) == 0 {
		g.Kill() // which leaves a write-ahead log
	} else if err := g.Stop(); err != nil { // which leaves only tables
		return err
	}
	files, err := in.victim.Files(service)
	if err != nil {
		return err
	}
	file := files[in.random.IntN(len(files))]
	log.Print("damaging ", file)
	if err := errors.Join(corrupt(file, in.random), g.Start()); err != nil || service != Storage {
		return err
	}
	return g[0].Await(in.ctx, LogScrubbed)
}

//go:build unix

package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

// DiskFaults lists those that test what a service makes of its own directory.
func (r *Riverbed) DiskFaults() []Fault {
	faults := []Fault{
		{"kill everything during start-up", harmless(strike.killWhileStarting)},
		{"rot under running storage", func(s strike) error { return s.rot(Storage) }},
		{"rot under running control", func(s strike) error { return s.rot(Control) }},
		{"restore an old copy of storage", func(s strike) error { return s.restoreOldCopy(Storage) }},
		{"restore an old copy of control", func(s strike) error { return s.restoreOldCopy(Control) }},
	}
	if r.network != nil && r.SmallDisks {
		faults = append(faults, Fault{"fill disks to the last block", harmless(strike.fillToLastBlock)})
	}
	return faults
}

// harmless is for a Fault that damages nothing, so that nothing may be set aside for it.
func harmless(inflict func(strike) error) func(strike) error {
	return func(s strike) error {
		before := s.setAside()
		if err := inflict(s); err != nil {
			return err
		}
		if err := s.Start(s.ctx); err != nil {
			return err
		}
		if after := s.setAside(); !slices.Equal(before, after) {
			return fmt.Errorf("healthy data was set aside in %v", after)
		}
		return nil
	}
}

// killWhileStarting kills each service as soon as it has begun to change its database's files, four times in a row.
func (s strike) killWhileStarting() error {
	s.Processes(Control, Storage).Kill()
	for _, h := range s.Hosts[:Voters] {
		for _, service := range []Service{Control, Storage} {
			for range 4 {
				if err := s.killWhileOpening(h, service); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s strike) killWhileOpening(h *Host, service Service) error {
	changed := func() time.Time {
		info, err := os.Stat(filepath.Join(h.Data(service), "data", "badger"))
		if err != nil {
			return time.Time{}
		}
		return info.ModTime()
	}
	g, before := h.Processes(service), changed()
	if err := g.Start(); err != nil {
		return err
	}
	defer g.Kill()
	for deadline := time.Now().Add(patience); changed().Equal(before); time.Sleep(time.Millisecond) {
		if !g[0].Running() || time.Now().After(deadline) {
			return fmt.Errorf("%s on %s has not opened its data: %s", service, h.Name, g[0].Log())
		}
	}
	return nil
}

// rot flips a bit under a running service. It ends with a restart, because some files are read only then, and damage
// that lay in wait could join the next Fault's.
func (s strike) rot(service Service) error {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	var failure error
	err := proctest.Until(ctx, func() error {
		files, err := s.victim.Files(service)
		if err == nil {
			file := files[s.random.IntN(len(files))]
			log.Print("rotting ", file)
			err = FlipBit(file, s.random)
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
			return err // the service has just deleted it
		}
		failure = err
		return nil
	})
	if err := errors.Join(err, failure); err != nil {
		return err
	}
	s.hold()
	g := s.victim.Processes(service)
	g.Kill()
	if err := g.Start(); err != nil || service != Storage {
		return err
	}
	return g[0].Await(s.ctx, Scrubbed)
}

// fillToLastBlock fills one Host's disks or those of all, and restarts the victim while they are full.
func (s strike) fillToLastBlock() (err error) {
	hosts := s.Hosts
	if s.random.IntN(2) == 0 {
		hosts = []*Host{s.victim}
	}
	for _, h := range hosts {
		defer func() { err = errors.Join(err, h.FreeDisk()) }()
		if err := h.FillToLastBlock(); err != nil {
			return err
		}
	}
	s.hold()
	if err := s.Processes().requireRunning(); err != nil {
		return err
	}
	restarted := s.victim.Processes(Control, Storage)
	restarted.Kill()
	if err := restarted.Start(); err != nil {
		return err
	}
	// Storage is ready only once it has caught up, for which it needs room.
	if err := s.victim.Process(Control).Await(s.ctx, Ready); err != nil {
		return err
	}
	return s.Processes().requireRunning()
}

func (g Group) requireRunning() error {
	return g.each(func(p *Process) error {
		if p.Running() {
			return nil
		}
		return fmt.Errorf("%s has ended: %.4000s", filepath.Base(p.LogPath), p.Log())
	})
}

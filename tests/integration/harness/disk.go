//go:build unix

package harness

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

// DiskFaults lists those that test how a service copes with its data directory.
func (c *Cluster) DiskFaults() []Fault {
	faults := []Fault{
		{"kill everything during start-up", withoutDataLoss(injection.killWhileStarting)},
		{"flip a bit under running storage", func(in injection) error { return in.corruptWhileRunning(Storage) }},
		{"flip a bit under running control", func(in injection) error { return in.corruptWhileRunning(Control) }},
		{"restore an old copy of storage", func(in injection) error { return in.restoreOldCopy(Storage) }},
		{"restore an old copy of control", func(in injection) error { return in.restoreOldCopy(Control) }},
	}
	if c.network != nil && c.SmallDisks {
		faults = append(faults, Fault{"fill disks to the last block", withoutDataLoss(injection.fillDisks)})
	}
	return faults
}

// withoutDataLoss is for a Fault that damages nothing, so that nothing may be set aside for it.
func withoutDataLoss(inject func(injection) error) func(injection) error {
	return func(in injection) error {
		before := in.setAsideDirs()
		if err := inject(in); err != nil {
			return err
		}
		if err := in.Start(in.ctx); err != nil {
			return err
		}
		if after := in.setAsideDirs(); !slices.Equal(before, after) {
			return fmt.Errorf("healthy data was set aside in %v", after)
		}
		return nil
	}
}

// killWhileStarting kills each service as soon as it has begun to change its database's files, four times in a row.
func (in injection) killWhileStarting() error {
	in.Processes(Control, Storage).Kill()
	for _, h := range in.Hosts[:Voters] {
		for _, service := range []Service{Control, Storage} {
			for range 4 {
				if err := in.killWhileOpening(h, service); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (in injection) killWhileOpening(h *Host, service Service) error {
	changed := func() time.Time {
		info, err := os.Stat(filepath.Join(h.Data(service), "data", "badger"))
		if err != nil {
			return time.Time{}
		}
		return info.ModTime()
	}
	g := h.Processes(service)
	before := changed()
	if err := g.Start(); err != nil {
		return err
	}
	defer g.Kill()
	for deadline := time.Now().Add(recoveryTimeout); changed().Equal(before); time.Sleep(time.Millisecond) {
		if !g[0].Running() || time.Now().After(deadline) {
			return fmt.Errorf("%s on %s has not opened its data: %s", service, h.Name, g[0].Log())
		}
	}
	return nil
}

// corruptWhileRunning flips a bit under a running service. It ends with a restart, because some files are read only
// then, and undetected damage could add to the next Fault's.
func (in injection) corruptWhileRunning(service Service) error {
	ctx, cancel := context.WithTimeout(in.ctx, recoveryTimeout)
	defer cancel()
	var failure error
	err := proctest.Until(ctx, func() error {
		files, err := in.victim.Files(service)
		if err == nil {
			file := files[in.random.IntN(len(files))]
			log.Print("corrupting ", file)
			err = FlipBit(file, in.random)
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
	in.hold()
	g := in.victim.Processes(service)
	g.Kill()
	if err := g.Start(); err != nil || service != Storage {
		return err
	}
	return g[0].Await(in.ctx, LogScrubbed)
}

// fillDisks fills one Host's disks or those of all, and restarts the victim while they are full.
func (in injection) fillDisks() (err error) {
	hosts := in.Hosts
	if in.random.IntN(2) == 0 {
		hosts = []*Host{in.victim}
	}
	for _, h := range hosts {
		defer func() { err = errors.Join(err, h.FreeDisk()) }()
		if err := h.FillDisksCompletely(); err != nil {
			return err
		}
	}
	in.hold()
	if err := in.Processes().requireRunning(); err != nil {
		return err
	}
	restarted := in.victim.Processes(Control, Storage)
	restarted.Kill()
	if err := restarted.Start(); err != nil {
		return err
	}
	// Storage is ready only once it has caught up, for which it needs room.
	if err := in.victim.Process(Control).Await(in.ctx, LogReady); err != nil {
		return err
	}
	return in.Processes().requireRunning()
}

func (g Group) requireRunning() error {
	return g.each(func(p *Process) error {
		if p.Running() {
			return nil
		}
		return fmt.Errorf("%s has ended: %.4000s", filepath.Base(p.LogPath), p.Log())
	})
}

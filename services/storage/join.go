package storage

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
)

// versionInterval is how often a store that is being written to tells control how far it has come.
const versionInterval = 10 * time.Second

var errRetired = errors.New("the node is retired")

// join keeps the node registered, and says when it is ready. It ends with disk.ErrDamaged once the store
// has to become a new member.
func (s *service) join(ctx context.Context) error {
	var announcing sync.WaitGroup
	defer announcing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	announce := sync.OnceFunc(func() {
		announcing.Go(func() {
			if s.host.AwaitCaughtUp(ctx) == nil {
				s.Announce()
			}
		})
	})
	warnRetired := sync.OnceFunc(func() {
		s.Log.Warn("this storage node is retired and takes no replicas; " +
			"to use it again, run REGISTER STORAGE NODE or start it with an empty directory")
	})
	for {
		err := s.register(ctx)
		if err == nil {
			announce()
			err = s.report(ctx)
		}
		switch {
		case errors.Is(err, errRetired):
			warnRetired()
		case errors.Is(err, disk.ErrDamaged):
			return err
		case err != nil && ctx.Err() == nil:
			s.Log.Warn("cannot register with control yet", "error", err)
		}
		if !process.Sleep(ctx, catalogcache.Interval) {
			return nil
		}
	}
}

func (s *service) register(ctx context.Context) error {
	if s.catalog.State().Knows(s.self) {
		return nil
	}
	if own, _ := s.catalog.State().Nodes.Get(s.self.Store); own.Retired {
		return errRetired
	}
	if _, err := bus.AskControl(ctx, s.bus, controlrpc.Register, s.self); err != nil {
		return err
	}
	state, err := s.catalog.Fresh(ctx)
	own, _ := state.Nodes.Get(s.self.Store)
	switch {
	case own.Retired:
		return errRetired
	case own.Barred:
		return fmt.Errorf("%w: it was replaced, and a Feed has since been recovered without it", disk.ErrDamaged)
	}
	return err
}

// report tells control how far the store has come, or else what is wrong with it. The host has by now compared the
// catalog's row with the store's history, so a new version never hides that the store went back.
func (s *service) report(ctx context.Context) error {
	own, _ := s.catalog.State().Nodes.Get(s.self.Store)
	divergence, err := s.host.Divergence(ctx)
	if err != nil {
		return err
	}
	update := s.self
	version := s.host.Version()
	restarted := version.Run != own.Seen.Run
	versionDue := restarted || version != own.Seen && time.Since(s.reportedAt) >= versionInterval
	if versionDue && !divergence.OldCopy {
		update.Version = version
	}
	if len(divergence.Forked) > s.reportedForks {
		update.Forked = divergence.Forked
	}
	if update.Version.Run != 0 || update.Forked != nil {
		if _, err := bus.AskControl(ctx, s.bus, controlrpc.Register, update); err != nil {
			return err
		}
		if update.Version.Run != 0 && restarted {
			s.Log.Info("control has this run of the store", "run", version.Run)
		}
		s.reportedAt = time.Now()
		s.reportedForks = len(divergence.Forked)
	}
	switch {
	case !divergence.Replaceable:
		return nil
	case divergence.OldCopy:
		return fmt.Errorf("%w: it is an old copy, and others have seen the store further", disk.ErrDamaged)
	}
	return fmt.Errorf("%w: Feeds %v have gone on without some of its entries", disk.ErrDamaged, divergence.Forked)
}

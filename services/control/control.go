// Package control is the service that keeps the catalog and decides placement. Its
// voters replicate both with Raft, and each embeds one server of the bus.
//
// No record passes through it, and no append or read waits on it.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/control/internal/broker"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
	"github.com/whitewater-go/whitewater/services/control/internal/placement"
	"github.com/whitewater-go/whitewater/services/control/internal/reconcile"
)

// DefaultSnapshotEntries is a Config's default.
const DefaultSnapshotEntries = 4096

// Config says how to run a control voter. Name must be among the Voters.
type Config struct {
	process.Config
	Dir string
	// ListenHost is the interface to listen on. It defaults to the voter's own host.
	ListenHost string
	// RangesPerFeed is how many ranges a new Feed has. It defaults to one.
	RangesPerFeed int
	// SnapshotEntries is how many log entries pass between snapshots.
	SnapshotEntries uint64
	// Policy says when ranges split, merge and move. The zero Policy is DefaultPolicy.
	Policy Policy
}

// Policy says when ranges change.
type Policy = placement.Policy

// DefaultPolicy suits a real Riverbed.
func DefaultPolicy() Policy { return placement.DefaultPolicy() }

// Run serves until ctx ends. Damaged data is set aside, and the voter then
// rejoins as a new member.
func Run(ctx context.Context, cfg Config) error {
	cfg.Config = cfg.As("control")
	at := slices.IndexFunc(cfg.Voters, func(v process.Voter) bool { return v.Name == cfg.Name })
	unnamed := slices.ContainsFunc(cfg.Voters, func(v process.Voter) bool { return v.Name == "" })
	if at < 0 || unnamed || len(cfg.Voters) < membership.MinVoters {
		return fmt.Errorf("control needs a list of at least %d voters, each as name=host:port, "+
			"that includes its own name, %s", membership.MinVoters, cfg.Name)
	}
	listen := cfg.Voters[at]
	listen.Host = cmp.Or(cfg.ListenHost, listen.Host)
	return cfg.RunStateful(ctx, process.Stateful{
		Dir:       cfg.Dir,
		Listen:    listen.RaftAddr(),
		BeforeBus: func() (stop func(), err error) { return broker.Start(cfg.Config, listen) },
		Run:       func(held process.Resources) error { return runVoter(ctx, cfg, held) },
	})
}

func runVoter(ctx context.Context, cfg Config, held process.Resources) error {
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	group, err := consensus.Open(consensus.Config{
		Config: cfg.Config, Dir: held.Dir, Listener: held.Listener, Failed: fail,
		SnapshotEntries: cmp.Or(cfg.SnapshotEntries, DefaultSnapshotEntries),
	})
	if err != nil {
		return err
	}
	voter := reconcile.Voter{
		Config:        cfg.Config,
		Group:         group,
		Bus:           held.Bus,
		RangesPerFeed: cmp.Or(cfg.RangesPerFeed, 1),
		Policy:        cmp.Or(cfg.Policy, DefaultPolicy()),
		Space:         held.Dir.Space,
	}
	voter.Watch(running)
	cfg.Metrics.WatchDisk(running, held.Dir.Space, membership.MinFreeBytes)
	err = voter.Run(running)
	if err == nil && ctx.Err() == nil {
		err = context.Cause(running)
	}
	return errors.Join(err, group.Close())
}

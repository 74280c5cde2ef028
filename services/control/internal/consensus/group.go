// Package consensus replicates control's state machine with hashicorp/raft.
package consensus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

const (
	electionTimeout = 600 * time.Millisecond
	// callTimeout bounds one exchange with a peer, and the wait for room in Raft's queue.
	callTimeout = 2 * time.Second
	// diskCheckInterval is how often a voter looks whether its disk is stuck.
	diskCheckInterval = 250 * time.Millisecond
)

// Config says how to run one voter.
type Config struct {
	process.Config
	Dir             *disk.Dir
	Listener        net.Listener
	SnapshotEntries uint64
	// Failed is told when the voter cannot go on safely.
	Failed func(error)
}

// Group is one voter's end of the Raft group. It is safe for concurrent use.
type Group struct {
	id        membership.ServerID
	raft      *raft.Raft
	fsm       *fsm
	streams   *streams
	transport *transport
	store     *store
	log       *slog.Logger

	// heldData says whether the directory had ever held data when the voter started.
	heldData bool
	dir      *disk.Dir

	stopUpkeep context.CancelFunc
	upkeep     sync.WaitGroup
}

// files are a voter's open and checked stores.
type files struct {
	store     *store
	snapshots snapshots
}

func openFiles(cfg Config) (f files, err error) {
	err = cfg.Dir.Open(func(fresh bool) (err error) {
		f, err = openChecked(cfg, fresh)
		return err
	})
	return f, err
}

func openChecked(cfg Config, fresh bool) (files, error) {
	db, err := kv.Open(kv.OnDisk(cfg.Dir), fresh)
	if err != nil {
		return files{}, err
	}
	f, err := checkFiles(cfg, db)
	if err != nil {
		_ = db.Close()
	}
	return f, err
}

func checkFiles(cfg Config, db *kv.DB) (f files, err error) {
	if err := db.Verify(); err != nil {
		return f, err
	}
	f.store, err = openStore(db, cfg.Tracer, cfg.Failed)
	if err != nil {
		return f, fmt.Errorf("reading the catalog's log: %w", err)
	}
	kept, err := raft.NewFileSnapshotStoreWithLogger(cfg.Dir.Path(""), 1, raftLogger(cfg.Log))
	if err != nil {
		return f, fmt.Errorf("opening the catalog's snapshots: %w", err)
	}
	f.snapshots = snapshots{SnapshotStore: kept, store: f.store, dir: cfg.Dir.Path(snapshotsDir)}
	return f, f.snapshots.check()
}

// Open starts the voter from its directory, setting damaged data aside first.
func Open(cfg Config) (*Group, error) {
	f, err := openFiles(cfg)
	if err != nil {
		return nil, err
	}
	g := &Group{id: membership.NewServerID(cfg.Name, cfg.Dir.ID), fsm: newFSM(cfg.Failed), store: f.store, log: cfg.Log}
	g.dir = cfg.Dir
	g.heldData, err = cfg.Dir.HasHeldData()
	if err != nil {
		return nil, errors.Join(err, f.store.db.Close())
	}
	g.streams = newStreams(cfg.Listener, g.id, cfg.Config, f.store)
	g.transport = &transport{NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: g.streams, MaxPool: 2, Timeout: callTimeout, Logger: raftLogger(cfg.Log),
	})}
	g.raft, err = raft.NewRaft(raftConfig(cfg, g.id), g.fsm, f.store, f.store, f.snapshots, g.transport)
	if err != nil {
		err = fmt.Errorf("starting the catalog's Raft group: %w", err)
		return nil, errors.Join(err, g.transport.Close(), f.store.db.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	g.stopUpkeep = stop
	g.upkeep.Go(func() { g.announceWrites(ctx) })
	g.upkeep.Go(func() { g.store.reclaimLoop(ctx, cfg.Log) })
	return g, nil
}

func raftConfig(cfg Config, id membership.ServerID) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = raft.ServerID(id)
	c.Logger = raftLogger(cfg.Log)
	c.HeartbeatTimeout = electionTimeout
	c.ElectionTimeout = electionTimeout
	c.LeaderLeaseTimeout = electionTimeout
	// Only the leader answers, so followers need no prompt news of commits.
	c.CommitTimeout = 500 * time.Millisecond
	c.SnapshotThreshold = cfg.SnapshotEntries
	c.TrailingLogs = cfg.SnapshotEntries
	c.SnapshotInterval = time.Second
	return c
}

// raftLogger shows Raft's lines only when debugging: it calls every failed dial an error.
func raftLogger(log *slog.Logger) hclog.Logger {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	standard := slog.NewLogLogger(log.With("part", "raft").Handler(), slog.LevelDebug)
	return hclog.FromStandardLogger(standard, &hclog.LoggerOptions{Level: hclog.Info})
}

// Close hands leadership over if this voter has it, and stops.
func (g *Group) Close() error {
	if g.raft.State() == raft.Leader {
		_ = g.raft.LeadershipTransfer().Error() // failing that, the others elect one
	}
	g.stopUpkeep()
	err := g.raft.Shutdown().Error()
	g.upkeep.Wait()
	return errors.Join(err, g.store.saveMarks(), g.store.db.Close())
}

// ID names this voter in the group.
func (g *Group) ID() membership.ServerID { return g.id }

// Catalog is this voter's copy, which may be behind. See Term.Read.
func (g *Group) Catalog() catalog.State { return *g.fsm.published.Load() }

// Scaling is this voter's copy of the scaling State, which may be behind too.
func (g *Group) Scaling() scaling.State { return *g.fsm.scaling.Load() }

// Lead calls lead for each term in which this voter leads, with a context that
// ends when the term does, or when the voter's disk gets stuck. It returns when ctx ends.
func (g *Group) Lead(ctx context.Context, lead func(context.Context, Term)) {
	var leading sync.WaitGroup
	resign := func() {}
	check := time.NewTicker(diskCheckInterval)
	defer check.Stop()
	for elected, stuck := false, false; ; {
		// The channel keeps only the latest news, so two "true"s may be two terms.
		select {
		case <-ctx.Done():
		case elected = <-g.raft.LeaderCh():
		case <-check.C:
			if g.store.stuck() == stuck {
				continue
			}
			stuck = !stuck
			g.logDiskState(stuck)
		}
		// Raft cannot step down while it waits for the disk. Were the voter to go on
		// answering the bus, its refusals would come ahead of the new leader's answers.
		resign()
		leading.Wait()
		if ctx.Err() != nil {
			return
		}
		if elected && !stuck {
			term, cancel := context.WithCancel(ctx)
			resign = cancel
			leading.Go(func() { g.leadTerm(term, lead) })
		}
	}
}

func (g *Group) logDiskState(stuck bool) {
	if stuck {
		g.log.Error("the disk is stuck; this voter neither leads nor votes until it answers", "waited", stuckAfter)
	} else {
		g.log.Info("the disk answers again")
	}
}

func (g *Group) leadTerm(ctx context.Context, lead func(context.Context, Term)) {
	term := Term{Group: g, number: g.raft.CurrentTerm(), leader: uuid.New()}
	for {
		// An empty entry begins the term's line, and is applied after all earlier ones.
		if _, err := term.Propose(command.Entry{}); err == nil {
			break
		}
		if !process.Sleep(ctx, 50*time.Millisecond) {
			return
		}
	}
	lead(ctx, term)
}

// Term is a time as leader, in which all earlier entries have been applied.
type Term struct {
	*Group
	number uint64
	// leader marks the term's entries. See command.Lineage.
	leader uuid.UUID
}

// Number is Raft's number of the term.
func (t Term) Number() uint64 { return t.number }

var errDeposed = &rpc.RedirectError{Reason: "the control voter is no longer the leader"}

// Propose commits an entry and returns what it did.
func (t Term) Propose(entry command.Entry) (Applied, error) { return t.ProposeUnder("", entry) }

// ProposeUnder is Propose for an entry whose syncs belong to a span.
func (t Term) ProposeUnder(span api.Traceparent, entry command.Entry) (Applied, error) {
	entry.Format = command.Format
	entry.Leader = t.leader
	data, err := json.Marshal(entry)
	if err != nil {
		return Applied{}, fmt.Errorf("encoding a catalog entry: %w", err)
	}
	future := t.raft.ApplyLog(raft.Log{Data: data, Extensions: []byte(span)}, callTimeout)
	switch err := future.Error(); {
	case errors.Is(err, raft.ErrNotLeader):
		return Applied{}, errDeposed
	case err == nil:
		if applied, ok := future.Response().(Applied); ok {
			return applied, nil
		}
	}
	return Applied{}, bus.ControlSilent(api.Unknown)
}

// Read returns a catalog that holds every change committed before the call.
func (t Term) Read() (catalog.State, error) {
	state := t.Catalog()
	if !t.confirm() {
		return state, errDeposed
	}
	return state, nil
}

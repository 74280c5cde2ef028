package reconcile

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
	"github.com/whitewater-go/whitewater/services/control/internal/placement"
)

// fakeTerm commits each entry at once to the real state machine. A method that it lacks panics.
type fakeTerm struct {
	term
	servers []membership.Server
	// leaderID marks the entries. Release 1 left it zero.
	leaderID uuid.UUID
	deposed  bool

	mu      sync.Mutex
	machine command.Machine
	index   uint64
	// calls lists what has been done to the group, apart from its log.
	calls []string
}

var errDeposed = &rpc.RedirectError{Reason: "deposed"}

func (f *fakeTerm) ID() membership.ServerID      { return f.servers[0].ID }
func (f *fakeTerm) Number() uint64               { return 1 }
func (f *fakeTerm) Servers() []membership.Server { return f.servers }
func (f *fakeTerm) Report() membership.Report    { return membership.Report{ID: f.ID()} }
func (f *fakeTerm) Catalog() catalog.State       { return f.current().Catalog }
func (f *fakeTerm) Scaling() scaling.State       { return f.current().Scaling }

func (f *fakeTerm) Committed() uint64     { return f.index }
func (f *fakeTerm) StopCampaigning()      { f.calls = append(f.calls, "stop campaigning") }
func (f *fakeTerm) DiscardData()          { f.calls = append(f.calls, "discard data") }
func (f *fakeTerm) Agree(p command.Point) { f.calls = append(f.calls, fmt.Sprint("agree ", p.Index)) }
func (f *fakeTerm) Locate(_, _ string)    {}

func (f *fakeTerm) Change(action membership.Action, server membership.ServerID) error {
	f.calls = append(f.calls, fmt.Sprint(action, " ", server))
	return nil
}

func (f *fakeTerm) TransferLeadership(to membership.ServerID) error {
	f.calls = append(f.calls, fmt.Sprint("transfer to ", to))
	return nil
}

func (f *fakeTerm) current() command.Machine {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.machine
}

func (f *fakeTerm) Read() (catalog.State, error) {
	if f.deposed {
		return f.Catalog(), errDeposed
	}
	return f.Catalog(), nil
}

func (f *fakeTerm) Holds(p command.Point) (bool, error) { return f.current().Lineage.Holds(p), nil }

func (f *fakeTerm) ProposeUnder(_ api.Traceparent, entry command.Entry) (consensus.Applied, error) {
	return f.Propose(entry)
}

func (f *fakeTerm) Propose(entry command.Entry) (consensus.Applied, error) {
	if f.deposed {
		return consensus.Applied{}, errDeposed
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.index++
	entry.Leader = f.leaderID
	applied := consensus.Applied{Before: f.machine.Catalog.Change}
	applied.Outcome = f.machine.ApplyAt(f.index, entry)
	applied.After = f.machine.Catalog
	return applied, nil
}

// fakeBus calls a subject's handler on the caller's goroutine.
type fakeBus struct {
	mu       sync.Mutex
	handlers map[string]func(context.Context, []byte) []byte
}

func (b *fakeBus) Serve(_ context.Context, subject string, handle func(context.Context, []byte) []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handlers[subject] = handle
	return nil
}

func (b *fakeBus) Request(ctx context.Context, subject string, request []byte) ([]byte, error) {
	b.mu.Lock()
	handle := b.handlers[subject]
	b.mu.Unlock()
	if handle == nil {
		return nil, &rpc.UnreachableError{Addr: subject, Err: rpc.ErrNobodyListens}
	}
	return handle(ctx, request), nil
}

func (b *fakeBus) Publish(string, []byte) error { return nil }

// fakeStorage records the calls that change something. A method that it lacks panics.
type fakeStorage struct {
	storage
	// err, if set, fails each call.
	err     error
	horizon feeds.Horizon
	holding api.Holding
	loads   []storagerpc.RangeLoad

	mu          sync.Mutex
	fences      []catalog.Fence
	splits      []storagerpc.Split
	expired     []order.Stamp
	fullReports []bool
}

func (s *fakeStorage) Fence(_ context.Context, fence catalog.Fence) error {
	s.fences = append(s.fences, fence)
	return s.err
}

func (s *fakeStorage) Horizon(context.Context, uuid.UUID) (feeds.Horizon, error) {
	return s.horizon, s.err
}

func (s *fakeStorage) HorizonAt(context.Context, uuid.UUID, order.Stamp) (feeds.Horizon, error) {
	return s.horizon, s.err
}

func (s *fakeStorage) Read(context.Context, feeds.Horizon, feeds.Query) iter.Seq2[batch.Stamped, error] {
	return func(func(batch.Stamped, error) bool) {}
}

func (s *fakeStorage) Holding(context.Context, catalog.StoreID) (api.Holding, error) {
	return s.holding, s.err
}

func (s *fakeStorage) Excess(context.Context, uuid.UUID, uint64) (order.Stamp, error) {
	return s.horizon.Through, s.err
}

func (s *fakeStorage) Expire(_ context.Context, _ uuid.UUID, through order.Stamp) error {
	s.expired = append(s.expired, through)
	return s.err
}

func (s *fakeStorage) Split(_ context.Context, _ catalog.Range, split storagerpc.Split) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.splits = append(s.splits, split)
	return s.err
}

func (s *fakeStorage) Loads(_ context.Context, _ catalog.StoreID, r storagerpc.LoadRequest) (storagerpc.Loads, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fullReports = append(s.fullReports, r.All)
	return storagerpc.Loads{Ranges: s.loads}, s.err
}

// fixture is voter a, leading a, b and c in a Riverbed that has just been founded.
type fixture struct {
	leader
	t     *testing.T
	raft  *fakeTerm
	nodes *fakeStorage
}

func newFixture(t *testing.T) fixture {
	raft := &fakeTerm{leaderID: uuid.New()}
	for _, id := range []membership.ServerID{"a/1", "b/1", "c/1"} {
		raft.servers = append(raft.servers, membership.Server{ID: id, Votes: true})
	}
	raft.machine.Catalog.Riverbed = uuid.New()
	nodes := &fakeStorage{}
	voter := &Voter{
		Config:          process.Config{Name: "a", Log: slog.New(slog.DiscardHandler)},
		Group:           raft,
		Bus:             &fakeBus{handlers: map[string]func(context.Context, []byte) []byte{}},
		RangesPerFeed:   1,
		Policy:          placement.DefaultPolicy(),
		Space:           func() (free, total uint64, err error) { return 1 << 30, 1 << 30, nil },
		storage:         nodes,
		voterHeartbeats: map[string]voterHeartbeat{},
	}
	return fixture{leader: leader{Voter: voter, term: raft}, t: t, raft: raft, nodes: nodes}
}

// newShop also has three storage nodes, s1 to s3, and the Feed shop.orders.
func newShop(t *testing.T) fixture {
	f := newFixture(t)
	for _, name := range []string{"s1", "s2", "s3"} {
		f.startStorage(name)
	}
	f.must("CREATE DOMAIN shop", "CREATE FEED shop.orders")
	return f
}

// start makes a member known, with a mirror that takes each change. It returns the last Change taken.
func (f fixture) start(member controlrpc.Member) *atomic.Uint64 {
	f.t.Helper()
	var taken atomic.Uint64
	take := func(_ context.Context, update controlrpc.Update) (rpc.Nothing, error) {
		taken.Store(uint64(update.Delta.Through))
		return rpc.Nothing{}, nil
	}
	require.NoError(f.t, controlrpc.Advance.For(member.Instance.String()).Serve(f.t.Context(), f.Bus, take))
	require.NoError(f.t, f.recordMember(member))
	return &taken
}

func (f fixture) startStorage(name string) {
	f.t.Helper()
	member := newMember(controlrpc.Storage, name)
	member.Store = uuid.New()
	f.start(member)
	_, err := f.register(f.t.Context(), catalog.Registration{Store: member.Store, Name: name, Addr: name})
	require.NoError(f.t, err)
}

// stop has each member on a node say that it is leaving.
func (f fixture) stop(node string) {
	f.t.Helper()
	for _, seen := range f.present() {
		if seen.Node == node {
			seen.Leaving = true
			require.NoError(f.t, f.recordMember(seen.Member))
		}
	}
}

// startVoters has voters send a heartbeat, and answer for themselves.
func (f fixture) startVoters(reports ...membership.Report) {
	f.t.Helper()
	for _, report := range reports {
		answer := func(context.Context, rpc.Nothing) (membership.Report, error) { return report, nil }
		require.NoError(f.t, voterReport.For(report.ID.Name()).Serve(f.t.Context(), f.Bus, answer))
		_, err := f.recordVoter(f.t.Context(), report)
		require.NoError(f.t, err)
	}
}

func (f fixture) feed(name string) catalog.Feed {
	f.t.Helper()
	feed, err := f.raft.Catalog().Feed(name)
	require.NoError(f.t, err)
	return feed
}

// statement is one of WCL, from the Riverbed itself, under a new request id.
func (f fixture) statement(text string) controlrpc.Statement {
	f.t.Helper()
	commands, err := wcl.Parse(text)
	require.NoError(f.t, err)
	return controlrpc.Statement{RequestID: uuid.New(), Command: api.Tagged{Command: commands[0]}}
}

func (f fixture) try(text string) (controlrpc.Executed, error) {
	f.t.Helper()
	return f.execute(f.t.Context(), f.statement(text))
}

func (f fixture) must(statements ...string) {
	f.t.Helper()
	for _, statement := range statements {
		_, err := f.try(statement)
		require.NoError(f.t, err, statement)
	}
}

func newMember(service controlrpc.Service, node string) controlrpc.Member {
	return controlrpc.Member{Instance: uuid.New(), Service: service, Node: node, Format: controlrpc.Format}
}

package reconcile

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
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
}

var errDeposed = &rpc.RedirectError{Reason: "deposed"}

func (f *fakeTerm) ID() membership.ServerID      { return f.servers[0].ID }
func (f *fakeTerm) Number() uint64               { return 1 }
func (f *fakeTerm) Servers() []membership.Server { return f.servers }
func (f *fakeTerm) Report() membership.Report    { return membership.Report{ID: f.ID()} }
func (f *fakeTerm) Catalog() catalog.State       { return f.current().Catalog }
func (f *fakeTerm) Scaling() scaling.State       { return f.current().Scaling }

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

// fixture is voter a, leading a, b and c in a Riverbed that has just been founded.
type fixture struct {
	leader
	t    *testing.T
	raft *fakeTerm
}

func newFixture(t *testing.T) fixture {
	raft := &fakeTerm{
		leaderID: uuid.New(),
		servers:  []membership.Server{{ID: "a/1", Votes: true}, {ID: "b/1", Votes: true}, {ID: "c/1", Votes: true}},
	}
	voter := &Voter{
		Config:        process.Config{Name: "a", Log: slog.New(slog.DiscardHandler)},
		Group:         raft,
		Bus:           &fakeBus{handlers: map[string]func(context.Context, []byte) []byte{}},
		RangesPerFeed: 1,
		Space:         func() (free, total uint64, err error) { return 1 << 30, 1 << 30, nil },
	}
	raft.machine.Catalog.Riverbed = uuid.New()
	return fixture{leader: leader{Voter: voter, term: raft}, t: t, raft: raft}
}

// try executes one WCL statement as the Riverbed itself.
func (f fixture) try(statement string) (controlrpc.Executed, error) {
	f.t.Helper()
	commands, err := wcl.Parse(statement)
	require.NoError(f.t, err)
	return f.execute(f.t.Context(), controlrpc.Statement{
		RequestID: uuid.New(), Command: api.Tagged{Command: commands[0]},
	})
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

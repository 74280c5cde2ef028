package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/autoscaler/internal/platform"
)

// fakePeers is both the platform and the bus to control. It lists what is asked of either, in order.
type fakePeers struct {
	rpc.Bus
	handlers map[string]func(context.Context, []byte) []byte

	size      int
	inventory controlrpc.Inventory
	saveErr   error
	calls     []string
}

func (p *fakePeers) Serve(_ context.Context, subject string, handle func(context.Context, []byte) []byte) error {
	p.handlers[subject] = handle
	return nil
}

func (p *fakePeers) Request(ctx context.Context, subject string, request []byte) ([]byte, error) {
	return p.handlers[subject](ctx, request), nil
}

func (p *fakePeers) Fleet(context.Context, string) (platform.Fleet, error) {
	return platform.Fleet{Size: p.size, Last: fmt.Sprint("host-", p.size)}, nil
}

func (p *fakePeers) Resize(_ context.Context, _ string, _ platform.Fleet, to int) error {
	p.calls = append(p.calls, fmt.Sprint("resize to ", to))
	p.size = to
	return nil
}

func (p *fakePeers) Discard(_ context.Context, _, host string) error {
	p.calls = append(p.calls, "discard "+host)
	return nil
}

func (p *fakePeers) getInventory(context.Context, rpc.Nothing) (controlrpc.Inventory, error) {
	return p.inventory, nil
}

func (p *fakePeers) saveProgress(_ context.Context, update controlrpc.ProgressUpdate) (rpc.Nothing, error) {
	p.calls = append(p.calls, "save")
	if p.saveErr == nil {
		p.inventory.Progress = map[string]scaling.Progress{string(update.Service): update.Now}
	}
	return rpc.Nothing{}, p.saveErr
}

func (p *fakePeers) execute(_ context.Context, s controlrpc.Statement) (controlrpc.Executed, error) {
	p.calls = append(p.calls, fmt.Sprintf("%T", s.Command.Command))
	return controlrpc.Executed{}, nil
}

// newStorageScaler must keep exactly three nodes, and finds the given number running.
func newStorageScaler(t *testing.T, nodes int) (*scaler, *fakePeers) {
	peers := &fakePeers{handlers: map[string]func(context.Context, []byte) []byte{}, size: nodes}
	for n := range nodes {
		host := fmt.Sprint("host-", n+1)
		member := controlrpc.Member{Service: controlrpc.Storage, Node: host, Usage: controlrpc.Usage{Host: host}}
		instance := controlrpc.Instance{Member: member, Running: true, Registered: true}
		peers.inventory.Instances = append(peers.inventory.Instances, instance)
	}
	require.NoError(t, errors.Join(
		controlrpc.GetInventory.Serve(t.Context(), peers, peers.getInventory),
		controlrpc.SaveProgress.Serve(t.Context(), peers, peers.saveProgress),
		controlrpc.Execute.Serve(t.Context(), peers, peers.execute),
	))
	cfg := DefaultConfig()
	cfg.Log = slog.New(slog.DiscardHandler)
	cfg.Limits["storage"].Max = 3
	return &scaler{
		Config:   cfg,
		service:  controlrpc.Storage,
		rules:    cfg.rules("storage"),
		driver:   peers,
		bus:      peers,
		announce: func() {},
		gauges:   newGauges(t.Context(), cfg.Metrics, "storage"),
	}, peers
}

func TestEachStepOfARemovalIsSavedBeforeItIsTaken(t *testing.T) {
	s, peers := newStorageScaler(t, 4)
	requireSample := func(want ...string) {
		t.Helper()
		peers.calls = nil
		_, err := s.sample(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, peers.calls)
	}
	last := &peers.inventory.Instances[3]
	requireSample("save", "api.DrainStorageNode")
	last.Draining = true
	requireSample("save")
	last.SafeToRemove = true
	requireSample("save", "resize to 3")
	last.Running = false
	requireSample("save", "discard host-4", "api.RetireStorageNode")
}

func TestNothingIsDoneIfAnotherAutoscalerIsAtWork(t *testing.T) {
	s, peers := newStorageScaler(t, 2)
	peers.saveErr = api.Errorf(api.RequestConflict, "another autoscaler is at work")
	_, err := s.sample(t.Context())
	require.ErrorIs(t, err, api.RequestConflict)
	require.Equal(t, []string{"save"}, peers.calls)
}

func TestADryRunChangesNothing(t *testing.T) {
	s, peers := newStorageScaler(t, 2)
	s.DryRun = true
	_, err := s.sample(t.Context())
	require.NoError(t, err)
	require.Equal(t, "the minimum is 3", s.lastLogged.Reason)
	require.Empty(t, peers.calls)
}

package process

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
)

func TestAServiceThatFindsDamageRunsAgainOnANewStore(t *testing.T) {
	identity, err := mesh.FromSecret(strings.Repeat("s", 24))
	require.NoError(t, err)
	// The bus is a port that never answers, since a service starts without waiting for it.
	silent, err := Listen("127.0.0.1:0", "a test")
	require.NoError(t, err)
	defer silent.Close()
	host, busPort, err := SplitAddr(silent.Addr().String())
	require.NoError(t, err)
	cfg := Config{
		Name:     "a",
		Identity: identity,
		Voters:   []Voter{{Name: "a", Host: host, Port: busPort - 1}},
		Log:      slog.New(slog.DiscardHandler),
		Health:   &Health{},
	}.As("storage")

	var steps []string
	var stores []uuid.UUID
	err = cfg.RunStateful(t.Context(), Stateful{
		Dir:    t.TempDir(),
		Listen: "127.0.0.1:0",
		BeforeBus: func() (stop func(), err error) {
			steps = append(steps, "start")
			return func() { steps = append(steps, "stop") }, nil
		},
		Run: func(held Resources) error {
			require.False(t, cfg.Health.ready.Load())
			require.NoError(t, held.Dir.Open(func(bool) error { return nil }))
			cfg.Announce()
			steps = append(steps, "run")
			stores = append(stores, held.Dir.ID)
			if len(stores) == 1 {
				return disk.ErrDamaged
			}
			return nil
		},
	})
	require.NoError(t, err)
	require.Equal(t, []string{"start", "run", "stop", "start", "run", "stop"}, steps)
	require.NotEqual(t, stores[0], stores[1])
}

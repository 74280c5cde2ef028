package rowstore

import (
	"log/slog"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

func open(t *testing.T, dir *disk.Dir) (s *Store, labels []Label) {
	t.Helper()
	require.NoError(t, dir.Open(func(fresh bool) (err error) {
		s, labels, err = Open(dir, fresh)
		return err
	}))
	return s, labels
}

func keysOf(t *testing.T, view View) (keys []string) {
	t.Helper()
	require.NoError(t, view.Scan(scalar.Span{}, func(key, _ []byte) (bool, error) {
		keys = append(keys, string(key))
		return true, nil
	}))
	return keys
}

func TestASweepTakesOnlyWhatNothingRefersTo(t *testing.T) {
	dir, err := disk.Lock(t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer dir.Unlock()
	const cleared, current = "r\x00\x00\x00\x00old", "r\x00\x00\x00\x01new"
	rows := maps.All(map[string][]byte{cleared: {}, current: {}})
	kept := Label{Slot: 1, Head: engine.Head{Era: 1}}
	removed := Label{Slot: 2}
	partial := Label{Slot: 3, Partial: true}
	s, _ := open(t, dir)
	for _, label := range []Label{kept, removed, partial} {
		require.NoError(t, s.Save(label, rows))
	}

	reader := s.View(removed.Slot)
	swept := make(chan error)
	require.NoError(t, s.Remove(removed.Slot))
	go func() { swept <- s.Sweep(t.Context()) }()
	require.Len(t, keysOf(t, reader), 2)
	reader.Close()
	require.NoError(t, <-swept)
	holds := func(slot Slot) []string {
		view := s.View(slot)
		defer view.Close()
		return keysOf(t, view)
	}
	require.Equal(t, []string{current}, holds(kept.Slot))
	require.Empty(t, holds(removed.Slot))
	require.Len(t, holds(partial.Slot), 2, "a snapshot that is arriving")

	require.NoError(t, s.Close())
	s, labels := open(t, dir)
	require.Equal(t, []Label{kept}, labels)
	require.NoError(t, s.Sweep(t.Context()))
	require.Empty(t, holds(partial.Slot))
	require.NoError(t, s.Close())
}

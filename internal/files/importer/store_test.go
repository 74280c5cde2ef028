package importer

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var errKilled = errors.New("killed")

// fakeStore judges a series as a StateStore does. Its caller is killed after each few mutations, before the answer.
type fakeStore struct {
	t               *testing.T
	puts            map[string]int
	refuses         func(key string) bool
	last            api.Mutate
	outcome         error
	calls, killEach int
}

func (f *fakeStore) target() *Store {
	return &Store{StateStore: api.StateStore{Source: api.StoreSource{Kind: api.SourceManual}}, Mutate: f.mutate}
}

func (f *fakeStore) mutate(_ context.Context, m api.Mutate) (api.Mutated, error) {
	switch {
	case m.Step < f.last.Step:
		return api.Mutated{LaterStep: f.last.Step}, nil
	case m.Step == f.last.Step:
		require.Equal(f.t, f.last.Ops, m.Ops)
		return api.Mutated{}, f.outcome
	}
	f.last, f.outcome = m, nil
	for _, op := range m.Ops {
		if f.refuses(string(op.Key)) {
			f.outcome = api.Errorf(api.UniqueCollision, "taken").WithOutcome(api.Refused)
		}
	}
	for _, op := range m.Ops {
		if f.outcome == nil {
			f.puts[string(op.Key)]++
		}
	}
	if f.calls++; f.killEach > 0 && f.calls%f.killEach == 0 {
		return api.Mutated{}, errKilled
	}
	return api.Mutated{}, f.outcome
}

func (f *fakeStore) run(content string, o Options) (Outcome, error) {
	im, err := prepare(f.t, content, f.target(), o)
	require.NoError(f.t, err)
	return im.Run(f.t.Context())
}

func TestAStoreGetsEachRowOnceThroughKills(t *testing.T) {
	const rows = 1300
	content := "id,n\n,bad\n"
	for id := range rows {
		content += fmt.Sprintf("%d,x\n", id)
	}
	for _, killEach := range []int{0, 2, 3, 7} {
		refuses := func(key string) bool { return key == "3" || key == "4" || key == "1200" }
		store := &fakeStore{t: t, puts: map[string]int{}, refuses: refuses, killEach: killEach}
		o := Options{KeyField: "id", Rejects: filepath.Join(t.TempDir(), "bad")}
		_, err := store.run(content, o)
		for errors.Is(err, errKilled) {
			_, err = store.run(content, o)
		}
		require.NoError(t, err)

		outcome, err := store.run(content, o)
		require.NoError(t, err)
		require.Equal(t, Outcome{Rows: rows + 1, Earlier: rows - 3, Rejected: 4}, outcome)
		require.Len(t, store.puts, rows-3)
		for key, times := range store.puts {
			require.Equal(t, 1, times, key)
		}
		var texts []string
		for _, r := range rejectsIn(t, o.Rejects) {
			texts = append(texts, r.Text)
		}
		require.Equal(t, ",bad 3,x 4,x 1200,x", strings.Join(texts, " "))
	}
}

func TestARowThatAStoreRefusedIsTriedAgainByTheNextRun(t *testing.T) {
	const content = "id,n\n1,x\n2,x\n3,x\n"
	store := &fakeStore{t: t, puts: map[string]int{}, refuses: func(key string) bool { return key == "2" }}
	_, err := store.run(content, Options{KeyField: "id"})
	require.ErrorContains(t, err, "line 3: ")

	store.refuses = func(string) bool { return false }
	outcome, err := store.run(content, Options{KeyField: "id"})
	require.NoError(t, err)
	require.Equal(t, Outcome{Rows: 3, Written: 2, Earlier: 1}, outcome)
}

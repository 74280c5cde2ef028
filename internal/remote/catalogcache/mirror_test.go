package catalogcache

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// memoryBus is an rpc.Bus that calls its handlers directly, and keeps what is published.
type memoryBus struct {
	mu        sync.Mutex
	handlers  map[string]func(context.Context, []byte) []byte
	published [][]byte
}

func (b *memoryBus) Request(ctx context.Context, subject string, request []byte) ([]byte, error) {
	b.mu.Lock()
	handle := b.handlers[subject]
	b.mu.Unlock()
	if handle == nil {
		return nil, &rpc.UnreachableError{Addr: subject, Err: rpc.ErrNobodyListens}
	}
	return handle(ctx, request), nil
}

func (b *memoryBus) Publish(_ string, message []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.published = append(b.published, message)
	return nil
}

func (b *memoryBus) Serve(_ context.Context, subject string, handle func(context.Context, []byte) []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handlers[subject] = handle
	return nil
}

// fixture is a running Mirror, and a control that answers it a row at a time.
type fixture struct {
	*Mirror
	t       *testing.T
	bus     *memoryBus
	control *catalogtest.Catalog
	// stop ends the Mirror's Run, and waits for it.
	stop func()

	noLeader atomic.Bool
	pages    atomic.Int64
	// slowPages holds each answer back for a while after it has been read from the catalog.
	slowPages atomic.Bool
	// shown gets the Change of each State that onChange is given.
	shown chan catalog.Change
}

func start(t *testing.T, script string) *fixture {
	f := &fixture{
		t:       t,
		bus:     &memoryBus{handlers: map[string]func(context.Context, []byte) []byte{}},
		control: catalogtest.New(t, script),
		shown:   make(chan catalog.Change, 100),
	}
	require.NoError(t, controlrpc.Sync.Serve(t.Context(), f.bus, f.answerSync))
	describe := func() controlrpc.Member { return controlrpc.Member{} }
	f.Mirror = New(f.bus, describe, func(_, after catalog.State) { f.shown <- after.Change })

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = f.Run(ctx) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(f.stop)
	synctest.Wait()
	return f
}

func (f *fixture) answerSync(_ context.Context, request controlrpc.SyncRequest) (catalog.Delta, error) {
	if f.noLeader.Load() {
		return catalog.Delta{}, &rpc.RedirectError{Reason: "there is no leader"}
	}
	f.pages.Add(1)
	page := f.control.State().Delta(request.Has.Change, 1)
	if f.slowPages.Load() {
		time.Sleep(Interval / 10)
	}
	return page, nil
}

// change runs a script on control, and returns the push that would announce it.
func (f *fixture) change(script string) controlrpc.Update {
	before := f.control.State().Change
	f.control.Run(script)
	return controlrpc.Update{After: before, Delta: f.control.State().Delta(before, 1000)}
}

func (f *fixture) push(update controlrpc.Update) {
	f.t.Helper()
	_, err := controlrpc.Advance.For(f.instance.String()).Call(f.t.Context(), f.bus, update)
	require.NoError(f.t, err)
}

func (f *fixture) requireCurrent() {
	f.t.Helper()
	require.Equal(f.t, f.control.State().Version, f.State().Version)
}

func TestAMirrorShowsNoPageUntilItHasThemAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop; CREATE FEED shop.a; CREATE FEED shop.b")
		require.True(t, f.Loaded())
		require.Greater(t, f.pages.Load(), int64(1))
		require.Len(t, f.shown, 1)
		require.Equal(t, f.control.State().Change, <-f.shown)
	})
}

func TestAPushIsTakenWithoutAskingControl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		changed := f.Changed()
		pages := f.pages.Load()
		f.push(f.change("CREATE FEED shop.a"))
		f.requireCurrent()
		require.Equal(t, pages, f.pages.Load())
		select {
		case <-changed:
		default:
			require.Fail(t, "nobody was told of the change")
		}
	})
}

func TestAPushOutOfOrderNeitherSkipsAChangeNorUndoesOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		first := f.change("CREATE FEED shop.a")
		f.push(f.change("CREATE FEED shop.b"))
		_, err := f.State().Feed("shop.a")
		require.NoError(t, err)

		f.push(first)
		f.requireCurrent()
	})
}

func TestALostPushIsMadeUpForWithinAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		f.change("CREATE FEED shop.a")
		time.Sleep(Interval)
		synctest.Wait()
		f.requireCurrent()
	})
}

func TestFreshDoesNotSettleForASyncThatBeganBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		f.slowPages.Store(true)
		time.Sleep(Interval)
		synctest.Wait() // an answer without the Feed is now on its way
		f.change("CREATE FEED shop.a")
		state, err := f.Fresh(t.Context())
		require.NoError(t, err)
		require.Equal(t, f.control.State().Version, state.Version)
	})
}

func TestANameIsRefusedOnlyAfterControlHasBeenAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		f.change("CREATE FEED shop.a")
		feed, err := f.Feed(t.Context(), "shop.a")
		require.NoError(t, err)
		require.Equal(t, "shop.a", feed.Name)
		_, err = f.Feed(t.Context(), "shop.b")
		require.ErrorIs(t, err, api.NotFound)
	})
}

func TestWithoutControlAMirrorServesWhatItHasAndDeniesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop; CREATE FEED shop.a")
		f.noLeader.Store(true)
		began := time.Now()
		_, err := f.Feed(t.Context(), "shop.b")
		require.ErrorIs(t, err, api.ControlUnavailable)
		require.ErrorIs(t, err, api.TryAgain)
		_, err = f.Feed(t.Context(), "shop.a")
		require.NoError(t, err)
		require.Equal(t, time.Since(began), f.Age())

		f.noLeader.Store(false)
		_, err = f.Fresh(t.Context())
		require.NoError(t, err)
		require.Zero(t, f.Age())
	})
}

func TestAMemberSendsHeartbeatsAndSaysWhenItLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		time.Sleep(2*Interval + Interval/2)
		f.stop()
		var leaving []bool
		for _, message := range f.bus.published {
			var member controlrpc.Member
			require.NoError(t, json.Unmarshal(message, &member))
			require.Equal(t, f.instance, member.Instance)
			leaving = append(leaving, member.Leaving)
		}
		require.Equal(t, []bool{false, false, true}, leaving)
	})
}

package catalogcache

import (
	"bytes"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// outpost is a gateway's Mirror. Its bus can be cut, and every node that it calls is the fixture's Mirror.
type outpost struct {
	*Mirror
	rpc.Server
	routes   map[string]func(context.Context, []byte, io.Writer)
	cut      atomic.Bool
	nodeDown atomic.Bool
	calls    atomic.Int64
}

func startOutpost(f *fixture) *outpost {
	o := &outpost{routes: map[string]func(context.Context, []byte, io.Writer){}}
	bus := &memoryBus{handlers: map[string]func(context.Context, []byte) []byte{}}
	answer := func(ctx context.Context, request controlrpc.SyncRequest) (catalog.Delta, error) {
		if o.cut.Load() {
			return catalog.Delta{}, &rpc.RedirectError{Reason: "cut off"}
		}
		return f.answerSync(ctx, request)
	}
	require.NoError(f.t, controlrpc.Sync.Serve(f.t.Context(), bus, answer))
	f.ServeRelay(o)
	o.Mirror = New(bus, func() controlrpc.Member { return controlrpc.Member{} }, nil)
	o.RelayThrough(o)
	var running sync.WaitGroup
	running.Go(func() { _ = o.Run(f.t.Context()) })
	f.t.Cleanup(running.Wait)
	synctest.Wait()
	return o
}

func (o *outpost) HandleCall(path string, handle func(context.Context, []byte, io.Writer)) {
	o.routes[path] = handle
}

func (o *outpost) Call(ctx context.Context, addr, path string, request []byte) ([]byte, error) {
	o.calls.Add(1)
	if o.nodeDown.Load() {
		return nil, &rpc.UnreachableError{Addr: addr, Err: io.EOF}
	}
	var response bytes.Buffer
	o.routes[path](ctx, request, &response)
	return response.Bytes(), nil
}

func TestAMirrorThatHasLostControlSyncsThroughANode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		o := startOutpost(f)
		time.Sleep(5 * Interval)
		require.Zero(t, o.calls.Load(), "no node is asked while control answers")

		o.cut.Store(true)
		f.change("CREATE FEED shop.a; CREATE FEED shop.b")
		time.Sleep(2 * Interval)
		require.Equal(t, f.control.State().Version, o.State().Version)
		require.Less(t, o.Age(), 2*Interval)

		f.change("CREATE FEED shop.c")
		_, err := o.Feed(t.Context(), "shop.c")
		require.NoError(t, err)
		_, err = o.Feed(t.Context(), "shop.d")
		require.ErrorIs(t, err, api.NotFound)
	})
}

func TestWithoutControlAMirrorTakesWhatANodeLastHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		o := startOutpost(f)
		began := time.Now()
		f.noLeader.Store(true)
		f.push(f.change("CREATE FEED shop.a"))

		_, err := o.Fresh(t.Context())
		require.ErrorIs(t, err, api.ControlUnavailable, "a node's copy confirms nothing")
		require.Equal(t, f.control.State().Version, o.State().Version)
		require.Equal(t, time.Since(began), o.Age())
	})
}

func TestAMirrorKeepsWhatItHasFromControlOverANodesOtherHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		o := startOutpost(f)
		f.noLeader.Store(true)
		o.nodeDown.Store(true)
		shared := o.State()

		// The gateway has a change that the node's history, under another leader, has gone on without.
		lost := catalog.Register(shared, catalog.Registration{Store: uuid.New(), Name: "lost"}, 0)
		lost.Line = uuid.New()
		o.install(lost)
		f.push(f.change("CREATE FEED shop.a; CREATE FEED shop.b; CREATE FEED shop.c"))

		o.nodeDown.Store(false)
		time.Sleep(5 * Interval)
		require.Equal(t, lost.Delta(0, 100), o.State().Delta(0, 100))

		o.installUnconfirmed(shared.Version, f.State())
		require.Equal(t, lost.Version, o.State().Version, "a copy that was asked for earlier comes too late")
	})
}

func TestANodeGivesItsCopyAcrossLinesOnlyFromWhereItHasBeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		o := startOutpost(f)
		f.noLeader.Store(true)
		further := o.State().Version
		further.Change++

		f.change("CREATE FEED shop.a; CREATE FEED shop.b")
		underNextLeader := f.control.State()
		underNextLeader.Line = uuid.New()
		f.install(underNextLeader)
		time.Sleep(5 * Interval)
		require.Equal(t, underNextLeader.Delta(0, 100), o.State().Delta(0, 100))

		update, err := f.changesAfter(t.Context(), further)
		require.NoError(t, err)
		require.Nil(t, update, "the first Line went on without this node")
	})
}

func TestANodeThatIsBehindOrOfAnotherRiverbedGivesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "CREATE DOMAIN shop")
		ahead, stranger := f.State().Version, catalog.Version{Riverbed: uuid.New()}
		ahead.Change++
		for _, has := range []catalog.Version{ahead, stranger} {
			update, err := f.changesAfter(t.Context(), has)
			require.NoError(t, err)
			require.Nil(t, update)
		}
	})
}

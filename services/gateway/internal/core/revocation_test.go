package core

import (
	"context"
	"iter"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
)

// idleFeeds is storage in which every Feed is empty. It calls whileWaiting in place of a
// wait for records, which must then have been cancelled.
type idleFeeds struct {
	consume.Router
	whileWaiting func(context.Context)
}

func (idleFeeds) Horizon(_ context.Context, feed uuid.UUID) (feeds.Horizon, error) {
	return feeds.SingleRangeHorizon(feed, storagerpc.Head{}), nil
}

func (idleFeeds) Read(context.Context, feeds.Horizon, feeds.Query) iter.Seq2[batch.Stamped, error] {
	return func(func(batch.Stamped, error) bool) {}
}

func (f idleFeeds) Await(ctx context.Context, h feeds.Horizon) (feeds.Horizon, error) {
	f.whileWaiting(ctx)
	return h, ctx.Err()
}

// racingStore is an index node that finds a change just as whileWaiting returns.
type racingStore struct {
	query.Router
	whileWaiting func(context.Context)
}

func (s racingStore) Changes(ctx context.Context, _ catalog.Rowset, _ api.ReadChanges) (api.ChangePage, error) {
	s.whileWaiting(ctx)
	return api.ChangePage{Changes: make([]api.Change, 1)}, nil
}

type noDemand struct{}

func (noDemand) ReadFeed(uuid.UUID, int, int) {}

// countingSink counts the frames that it is sent.
type countingSink struct{ frames int }

func (s *countingSink) Send(wire.Frame) error {
	s.frames++
	return nil
}

func (*countingSink) Flush() error { return nil }

func TestAWaitingOperationEndsWithItsRight(t *testing.T) {
	waits := map[string]func(*testing.T, *Request) error{
		"a long poll": func(t *testing.T, r *Request) error {
			page, err := r.Fetch(t.Context(), api.Fetch{Feed: "shop.orders", WaitMillis: api.MaxWaitMillis})
			require.Zero(t, page)
			return err
		},
		"a stream": func(t *testing.T, r *Request) error {
			return r.StreamOut(t.Context(), api.StreamRead{Feed: "shop.orders", Follow: true}, &countingSink{})
		},
		"a changelog": func(t *testing.T, r *Request) error {
			page, err := r.ReadChanges(t.Context(), api.ReadChanges{Store: "shop.stock"})
			require.Zero(t, page)
			return err
		},
	}
	for _, loss := range []string{"REVOKE API KEY app", "DENY READ ON NAMESPACE shop.* TO ROLE app"} {
		for name, wait := range waits {
			t.Run(name+"/"+loss, func(t *testing.T) {
				g := newTestGateway(t)
				loseRight := func(waiting context.Context) {
					g.change("GRANT WRITE ON NAMESPACE bank.* TO ROLE app")
					require.NoError(t, waiting.Err())
					g.change(loss)
					require.Error(t, waiting.Err())
				}
				g.consume.Router = idleFeeds{whileWaiting: loseRight}
				g.consume.Demand = noDemand{}
				g.query.Router = racingStore{whileWaiting: loseRight}

				request := g.begin(g.key("app", "GRANT READ ON NAMESPACE shop.*"))
				defer request.End()
				require.ErrorIs(t, wait(t, request), api.Unauthorized)
			})
		}
	}
}

func TestAStreamSendsNothingOnceItsFeedIsRenamedOutOfReach(t *testing.T) {
	g := newTestGateway(t)
	request := g.begin(g.key("app", "GRANT READ ON NAMESPACE shop.*"))
	defer request.End()
	h, err := request.holdFeed(t.Context(), "shop.orders")
	require.NoError(t, err)
	defer h.release()
	var client countingSink
	sink := heldSink{&client, h}

	g.change("RENAME FEED shop.orders TO shop.sales")
	require.NoError(t, sink.Send(wire.Frame{}))
	g.change("DROP SUBSCRIPTION shop.billing; CREATE DOMAIN attic; RENAME FEED shop.sales TO attic.sales")
	require.ErrorIs(t, sink.Send(wire.Frame{}), api.Unauthorized)
	require.Equal(t, 1, client.frames)
}

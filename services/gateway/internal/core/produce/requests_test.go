package produce

import (
	"context"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
)

// ranges takes every append.
type ranges struct {
	Router
	taken []storagerpc.Append
}

func (r *ranges) Append(_ context.Context, _ uuid.UUID, a storagerpc.Append) ([]stream.Receipt, error) {
	r.taken = append(r.taken, a)
	return []stream.Receipt{{Span: order.AllWindows(), First: 1}}, nil
}

// cutOff is a mirror that has lost control.
type cutOff struct{ *catalogtest.Catalog }

func (c cutOff) Fresh(context.Context) (catalog.State, error) {
	return c.State(), bus.ControlSilent(api.TryAgain)
}

func withoutControl(t *testing.T) (Service, *ranges) {
	c := catalogtest.New(t, `CREATE DOMAIN shop; CREATE FEED shop.orders;
		CREATE WRITER till TO shop.orders; OPEN WRITER SESSION till`)
	storage := &ranges{}
	return Service{
		Catalog: cutOff{c}, Router: storage, Schemas: &schema.Checker{},
		Budget: memory.NewBudget("the gateway", "requests", 1<<30), Demand: &observe.Demand{}, Hot: &HotKeys{},
	}, storage
}

func TestABatchSaysTryAgainOnlyIfNoneOfItWasWritten(t *testing.T) {
	s, storage := withoutControl(t)
	by := func(writer string) api.WriterAppend {
		content := api.Content{Key: []byte("k")}
		return api.WriterAppend{RequestID: uuid.New(), Writer: writer, SessionEpoch: 1, Content: content}
	}

	_, err := s.AppendByWriters(t.Context(), auth.System(), []api.WriterAppend{by("nobody"), by("till")})
	require.ErrorIs(t, err, api.TryAgain)
	require.Empty(t, storage.taken)

	_, err = s.AppendByWriters(t.Context(), auth.System(), []api.WriterAppend{by("till"), by("till"), by("nobody")})
	require.ErrorIs(t, err, api.Unknown)
	require.ErrorContains(t, err, "the first 2 of the records were written")
}

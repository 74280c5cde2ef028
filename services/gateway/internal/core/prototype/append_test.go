package prototype

import (
	"context"
	"iter"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
)

// oneRecord is the storage of a Feed that has just that.
type oneRecord struct {
	consume.Router
	record batch.Stamped
}

func (r oneRecord) Horizon(_ context.Context, feed uuid.UUID) (feeds.Horizon, error) {
	return feeds.SingleRangeHorizon(feed, storagerpc.Head{Index: 1, Last: r.record.First}), nil
}

func (r oneRecord) Read(context.Context, feeds.Horizon, feeds.Query) iter.Seq2[batch.Stamped, error] {
	return func(yield func(batch.Stamped, error) bool) { yield(r.record, nil) }
}

func (oneRecord) ReadFeed(uuid.UUID, int, int) {}

func TestARetryIsRecognisedWhateverTheRateOfReads(t *testing.T) {
	c := catalogtest.New(t, "CREATE DOMAIN "+api.PrototypeDomain+"; CREATE FEED "+FeedName("/orders")+
		"; SET QUOTA ON DOMAIN "+api.PrototypeDomain+" READ BYTES 100")
	content := api.Content{Key: []byte("k"), Payload: make([]byte, 5000)}
	retry := api.StreamAppend{Stream: "/orders", ProducerID: uuid.New(), Sequence: 4, Content: content}
	var b batch.Builder
	b.Add(batch.Record{Content: content}, 0)
	storage := oneRecord{record: batch.Stamped{First: 10, Producer: retry.ProducerID, Base: 4, Batch: b.Finish()}}
	s := Service{Consume: consume.Service{
		Catalog: c, Router: storage, Demand: storage, Quotas: quota.NewLimiter(c.State), Stopping: t.Context(),
	}}
	for range 2 {
		appended, err := s.recogniseRetry(t.Context(), retry, api.Errorf(api.SequenceReused, "reused"))
		require.NoError(t, err)
		require.True(t, appended.Deduplicated)
	}
}

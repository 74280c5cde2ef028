package produce

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
)

// underQuota has the Writer till in a Domain with the given limits, and the Writer clerk in one without any.
func underQuota(t *testing.T, limits string) (Service, *ranges) {
	s, storage := withoutControl(t)
	s.Catalog.(cutOff).Run(`CREATE DOMAIN bank; CREATE FEED bank.loans;
		CREATE WRITER clerk TO bank.loans; OPEN WRITER SESSION clerk; SET QUOTA ON DOMAIN shop ` + limits)
	s.Quotas = quota.NewLimiter(s.Catalog.State)
	return s, storage
}

var largeContent = api.Content{Key: []byte("k"), Payload: make([]byte, 5000)}

func appendLarge(t *testing.T, s Service, who auth.Identity, writers ...string) error {
	var records []api.WriterAppend
	for _, writer := range writers {
		records = append(records,
			api.WriterAppend{RequestID: uuid.New(), Writer: writer, SessionEpoch: 1, Content: largeContent})
	}
	_, err := s.AppendByWriters(t.Context(), who, records)
	return err
}

func TestAQuotaRefusesAllOfARequestOrNone(t *testing.T) {
	for limits, code := range map[string]api.Code{
		"WRITE BYTES 1000": api.RateLimited, "STORED BYTES 1000": api.QuotaExceeded,
	} {
		synctest.Test(t, func(t *testing.T) {
			s, storage := underQuota(t, limits)
			require.NoError(t, appendLarge(t, s, auth.System(), "till", "clerk", "till"))
			require.Len(t, storage.taken, 3)

			require.ErrorIs(t, appendLarge(t, s, auth.System(), "clerk", "till"), code)
			raw := api.FeedAppend{RequestID: uuid.New(), Feed: "shop.orders", Content: largeContent}
			_, err := s.AppendToFeed(t.Context(), raw)
			require.ErrorIs(t, err, code)
			require.Len(t, storage.taken, 3)
			require.NoError(t, appendLarge(t, s, auth.System(), "clerk"))
		})
	}
}

func TestARefusedRequestCostsNoQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := underQuota(t, "WRITE BYTES 1000")
		stranger := auth.ForKey(s.Catalog.(cutOff).Key("stranger").Key)
		require.Error(t, appendLarge(t, s, stranger, "till"))
		require.NoError(t, appendLarge(t, s, auth.System(), "till"))
		require.NotErrorIs(t, appendLarge(t, s, stranger, "till"), api.RateLimited, "it tells of the Domain")

		wait := retry.WaitAskedBy(appendLarge(t, s, auth.System(), "till"))
		require.ErrorIs(t, appendLarge(t, s, auth.System(), "till"), api.RateLimited)
		time.Sleep(wait)
		require.NoError(t, appendLarge(t, s, auth.System(), "till"))
	})
}

func TestAFrameForWhichThereIsNoMemoryCostsNoQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const frameBytes = 1 << 20
		s, _ := underQuota(t, "WRITE BYTES 1000")
		feed, _ := s.Catalog.State().Feeds.Named("shop.orders")
		budget := memory.NewBudget("the gateway", "requests", 4*frameBytes)
		other := budget.Lease(uuid.New())
		require.NoError(t, other.TryTake(3*frameBytes))
		var sent bytes.Buffer
		_, err := wire.NewFrame(0, make([]byte, frameBytes)).WriteTo(&sent)
		require.NoError(t, err)
		frames := wire.NewReader(&sent, 2*frameBytes)
		in := intake{
			feed: feed.ID, quotas: s.Quotas, lease: budget.Lease(uuid.New()),
			window: semaphore.NewWeighted(windowBytes),
		}
		require.ErrorIs(t, in.take(t.Context(), frames), api.Overloaded)
		require.NoError(t, s.admit(feed.ID))

		other.Release()
		require.ErrorIs(t, in.take(t.Context(), frames), api.InvalidRequest)
		require.ErrorIs(t, s.admit(feed.ID), api.RateLimited, "a frame that is read counts")
	})
}

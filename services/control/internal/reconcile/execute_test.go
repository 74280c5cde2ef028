package reconcile

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var errStorageDown = errors.New("storage is down")

func TestAStatementReturnsOnlyOnceEachMirrorHasItOrIsGivenUp(t *testing.T) {
	f := newFixture(t)
	taken := f.start(newMember(controlrpc.Gateway, "answers"))
	require.NoError(t, f.recordMember(newMember(controlrpc.Gateway, "silent")))

	f.must("CREATE DOMAIN shop")
	require.EqualValues(t, f.raft.Catalog().Change, taken.Load())
	require.Len(t, f.present(), 1, "the next change must not wait for the silent one")
	require.Equal(t, "answers", f.present()[0].Node)
}

func TestARetryRepeatsAFenceThatStorageHasNotConfirmed(t *testing.T) {
	f := newShop(t)
	f.must("CREATE WRITER till TO shop.orders", "OPEN WRITER SESSION till")
	reopen := f.statement("OPEN WRITER SESSION till")
	f.nodes.err = errStorageDown
	_, err := f.execute(t.Context(), reopen)
	require.ErrorIs(t, err, api.ControlUnavailable)
	require.ErrorContains(t, err, "the change is in the catalog")

	f.nodes.err = nil
	_, err = f.execute(t.Context(), reopen)
	require.NoError(t, err)
	till, _ := f.raft.Catalog().Writers.Named("till")
	require.EqualValues(t, 2, till.Epoch, "the retry opens no third session")
	fence := catalog.Fence{Feed: till.Parent, Writer: till.ID, Floor: 2}
	require.Equal(t, []catalog.Fence{fence, fence}, f.nodes.fences)
}

func TestAFeedIsSealedOnlyOnceStorageSaysWhereItEnds(t *testing.T) {
	f := newShop(t)
	f.nodes.err = errStorageDown
	_, err := f.try("SEAL FEED shop.orders")
	require.ErrorIs(t, err, api.ControlUnavailable)
	require.Equal(t, catalog.Sealing, f.feed("shop.orders").Phase)

	// All of its records have expired, so the last Cursor cannot come from one.
	f.nodes.err = nil
	f.nodes.horizon.Expired = 70
	f.must("SEAL FEED shop.orders")
	sealed := f.feed("shop.orders")
	require.Equal(t, catalog.Sealed, sealed.Phase)
	require.Equal(t, order.EndOf(70).Cursor(sealed.ID), sealed.Last)

	f.nodes.err = errStorageDown
	f.must("SEAL FEED shop.orders")
}

func TestARenameOutOfASubscribedDomainFencesBeforeItSetsTheCutoff(t *testing.T) {
	f := newShop(t)
	f.must("CREATE DOMAIN attic", "CREATE SUBSCRIPTION shop.all FROM DOMAIN shop")
	attachment := f.raft.Catalog().AttachmentID(f.feed("shop.orders"))
	rename := f.statement("RENAME FEED shop.orders TO attic.orders")
	f.nodes.err = errStorageDown
	_, err := f.execute(t.Context(), rename)
	require.ErrorIs(t, err, api.ControlUnavailable)
	require.Len(t, f.raft.Catalog().PendingCutoffs(), 1)
	require.Equal(t, attachment, f.nodes.fences[0].Writer)

	f.nodes.err = nil
	f.nodes.horizon.Through = 500
	_, err = f.execute(t.Context(), rename)
	require.NoError(t, err)
	state := f.raft.Catalog()
	require.Empty(t, state.PendingCutoffs())
	sub, _ := state.Subscriptions.Named("shop.all")
	require.EqualValues(t, 500, state.SourcesOf(sub)[0].Until)
}

func TestAStatementThatTheGatewayDeniedIsOnlyAudited(t *testing.T) {
	f := newFixture(t)
	denied := f.statement("CREATE DOMAIN shop")
	denied.Denied = catalog.ErrInvalidKey
	_, err := f.execute(t.Context(), denied)
	require.EqualError(t, err, catalog.ErrInvalidKey.Error())
	require.Zero(t, f.raft.Catalog().Domains.Len())

	events, err := f.audit(t.Context(), controlrpc.AuditRequest{Before: 100, Limit: 100})
	require.NoError(t, err)
	require.Len(t, events, 1)
	require.Equal(t, api.AuditRefused, events[0].Outcome.Status)
}

func TestANewFeedAvoidsASilentNode(t *testing.T) {
	f := newShop(t)
	f.startStorage("s4")
	f.stop("s2")
	silent, _ := f.raft.Catalog().Nodes.Named("s2")
	f.RangesPerFeed = 16
	f.must("CREATE FEED shop.returns")
	ranges := f.raft.Catalog().RangesOf(f.feed("shop.returns").ID)
	require.Len(t, ranges, 16)
	for _, row := range ranges {
		require.NotContains(t, row.Stores, silent.ID)
	}
}

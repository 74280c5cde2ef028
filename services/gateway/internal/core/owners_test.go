package core

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestNoOperationUsesWhatBelongsToAnotherRole(t *testing.T) {
	g := newTestGateway(t)
	rival := g.key("rival", "GRANT MANAGE ON NAMESPACE shop.*")
	g.change(`CREATE ROLE owner; SET OWNER OF READER audit TO ROLE owner; SET OWNER OF WRITER till TO ROLE owner;
		SET OWNER OF SUBSCRIPTION shop.billing TO ROLE owner`)
	calls := examples(uuid.Nil)
	for name := range strings.FieldsSeq(`Append AppendBatch OpenReader FetchReader AckReader CloseReader Join
		ClaimLease RenewLease ReleaseLease TransferLease FetchLease AckLease SubscriptionState SeekSubscription`) {
		t.Run(name, func(t *testing.T) {
			request := g.begin(rival)
			defer request.End()
			requireRefused(t, request, name, calls[name])
		})
	}
}

func TestAHiddenStoreOrFeedIsRefusedAsAMissingOneIs(t *testing.T) {
	g := newTestGateway(t)
	g.change("CREATE DOMAIN bank; CREATE FEED bank.there; DEFINE STATESTORE bank.there")
	r := g.begin(g.key("app", "GRANT MANAGE ON NAMESPACE shop.*"))
	defer r.End()
	id := uuid.New()
	member := api.MemberRequest{Subscription: "shop.billing", RequestID: id, MemberID: id}
	held := api.Held{MemberRequest: member, WorkID: id, LeaseEpoch: 1}
	refusals := func(name string) []error {
		_, lookup := r.LookupRow(t.Context(), api.Lookup{StoreRead: api.StoreRead{Store: name}})
		_, mutate := r.MutateRows(t.Context(), api.Mutate{Store: name})
		_, fetch := r.FetchLease(t.Context(), api.MemberFetch{Held: held, Feed: name})
		_, ack := r.AckLease(t.Context(), api.MemberAck{Held: held, Feed: name})
		seek := api.SubscriptionSeek{Subscription: "shop.billing", RequestID: id, Feed: name}
		_, sought := r.SeekSubscription(t.Context(), seek)
		return []error{lookup, mutate, fetch, ack, sought}
	}
	absent := refusals("bank.void")
	for i, there := range refusals("bank.there") {
		require.ErrorIs(t, there, api.Unauthorized)
		require.EqualError(t, absent[i], strings.ReplaceAll(there.Error(), "bank.there", "bank.void"))
	}

	_, err := r.LookupRow(t.Context(), api.Lookup{StoreRead: api.StoreRead{Store: api.SchemaRegistry}})
	require.ErrorContains(t, err, "does not exist", "SDKs must learn that there is no registry")
}

func TestAWaitEndsWhenADeniedFeedComesToFeedIt(t *testing.T) {
	g := newTestGateway(t)
	g.change("CREATE FEED shop.cards")
	r := g.begin(g.key("app", "GRANT READ ON NAMESPACE shop.*", "DENY READ ON NAMESPACE shop.cards"))
	defer r.End()
	h, err := r.holdFeed(t.Context(), "shop.orders")
	require.NoError(t, err)
	defer h.release()
	g.change("CREATE PIPE shop.copy FROM FEED shop.cards TO FEED shop.orders")
	require.ErrorIs(t, h.revoked(), api.Unauthorized)
}

func TestAReaderRenamedOntoAUsedNameHasNoSession(t *testing.T) {
	g := newPlantedGateway(t)
	g.change("CREATE FEED a.f; CREATE READER old FROM a.f; DROP READER old; CREATE READER next FROM a.f")
	r := g.begin(g.authenticate(bootstrapSecret))
	defer r.End()
	open := func(name string) uint64 {
		opened, err := r.OpenReader(t.Context(), api.ReaderOpen{RequestID: uuid.New(), Reader: name, Capacity: 1})
		require.NoError(t, err)
		return opened.SessionEpoch
	}
	fetch := func(epoch uint64) error {
		session := api.InSession{RequestID: uuid.New(), Reader: "old", SessionEpoch: epoch}
		_, err := r.FetchReader(t.Context(), api.ReaderFetch{InSession: session})
		return err
	}
	epoch := open("next")
	g.change("RENAME READER next TO old")
	require.ErrorIs(t, fetch(epoch), api.StaleEpoch)
	require.NoError(t, fetch(open("old")))
}

package core

import (
	"context"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
)

const (
	bootstrapSecret = "the-bootstrap-key-of-this-test"
	testMemoryBytes = 1 << 20

	// shop has one resource of every kind that an operation can name.
	shop = `CREATE DOMAIN shop; CREATE FEED shop.orders; CREATE WRITER till TO shop.orders; OPEN WRITER SESSION till;
		CREATE READER audit FROM shop.orders; CREATE SUBSCRIPTION shop.billing FROM shop.orders;
		DEFINE STATESTORE shop.stock`
)

// testGateway is a Core with a catalog, and no other service behind it. An operation that
// gets past its checks panics, unless the test has given it a Router.
type testGateway struct {
	*Core
	t       *testing.T
	control *catalogtest.Catalog
	stop    context.CancelFunc
}

// currentMirror is never behind control.
type currentMirror struct{ *catalogtest.Catalog }

func (currentMirror) Age() time.Duration { return 0 }

func (currentMirror) Run(context.Context) error { return nil }

// auditOnly is a control that is told of nothing but denials.
type auditOnly struct{ admin.Peers }

func (auditOnly) Execute(_ context.Context, s controlrpc.Statement) (controlrpc.Executed, error) {
	if s.Denied == nil {
		panic("a statement reached control")
	}
	return controlrpc.Executed{}, nil
}

func (auditOnly) Record(_ context.Context, attempt catalog.Attempt) error {
	if attempt.Outcome.Status != api.AuditRefused {
		panic("a change was begun")
	}
	return nil
}

func newTestGateway(t *testing.T) *testGateway {
	bootstrap, err := auth.NewBootstrap(bootstrapSecret)
	require.NoError(t, err)
	control := catalogtest.New(t, shop)
	stopping, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)

	c := &Core{
		cfg:     Config{AllowGuests: true, MaxCatalogAge: time.Hour, Stopping: stopping},
		catalog: currentMirror{control},
		guard:   auth.Guard{Bootstrap: bootstrap, Catalog: control},
		budget:  memory.NewBudget("the gateway", "requests", testMemoryBytes),
		admin:   admin.Service{Catalog: control, Peers: auditOnly{}},
	}
	c.observe.Demand = &observe.Demand{}
	c.consume.Catalog, c.consume.Stopping = control, stopping
	c.produce.Catalog = control
	c.query.Catalog = control
	c.holds.Review(catalog.State{}, control.State())
	return &testGateway{Core: c, t: t, control: control, stop: stop}
}

// change runs WCL, and tells the Core as its mirror would.
func (g *testGateway) change(script string) {
	before := g.control.State()
	g.control.Run(script)
	g.holds.Review(before, g.control.State())
}

// key issues a key that has just the given rights. Its secret is its name.
func (g *testGateway) key(name string, rights ...string) Principal {
	before := g.control.State()
	g.control.Key(name, rights...)
	g.holds.Review(before, g.control.State())
	return g.authenticate(name)
}

func (g *testGateway) authenticate(secret string) Principal {
	principal, err := g.Authenticate(g.t.Context(), secret)
	require.NoError(g.t, err)
	return principal
}

func (g *testGateway) begin(p Principal) *Request {
	request, err := g.Begin(p)
	require.NoError(g.t, err)
	return request
}

func TestOnlyAWorkingKeyAuthenticates(t *testing.T) {
	g := newTestGateway(t)
	require.NoError(t, g.CheckAdmin(t.Context(), g.authenticate(bootstrapSecret)))
	require.ErrorIs(t, g.CheckAdmin(t.Context(), g.key("app")), api.Unauthorized)

	g.change("REVOKE API KEY app")
	g.change("ISSUE API KEY blank ROLE app DIGEST " + api.KeyDigest(""))
	for _, secret := range []string{"app", "unknown", ""} {
		principal, err := g.Authenticate(t.Context(), secret)
		require.ErrorIs(t, err, api.Unauthorized, secret)
		require.Zero(t, principal, secret)
	}
}

func TestThereIsNoGuestUnlessGuestsAreAllowed(t *testing.T) {
	g := newTestGateway(t)
	g.cfg.AllowGuests = false
	guest, allowed := g.Guest()
	require.False(t, allowed)
	require.Zero(t, guest)
}

func TestASuggestionNamesOnlyWhatTheKeyMaySee(t *testing.T) {
	g := newTestGateway(t)
	_, err := g.control.State().Feed("shop.order")
	suggest := func(p Principal) string { return g.Suggest(p, api.AsError(err)).Remedy }

	require.Contains(t, suggest(g.key("app", "GRANT READ ON NAMESPACE shop.*")), "did you mean shop.orders?")
	require.NotContains(t, suggest(g.key("stranger")), "shop.orders")
	require.NotContains(t, suggest(Principal{}), "shop.orders")
}

func TestAKeysRequestsHoldItsShareOfMemoryUntilTheyEnd(t *testing.T) {
	g := newTestGateway(t)
	greedy := g.key("greedy")
	var begun []*Request
	request, err := g.Begin(greedy)
	for ; err == nil; request, err = g.Begin(greedy) {
		begun = append(begun, request)
	}
	require.ErrorIs(t, err, api.Overloaded)
	begun = append(begun, g.begin(g.key("modest")))
	require.EqualValues(t, len(begun), g.observe.Demand.InFlight.Load())

	for _, request := range begun {
		request.End()
	}
	require.Zero(t, g.budget.Pressure())
	require.Zero(t, g.observe.Demand.InFlight.Load())
}

func TestInputThatCouldNeverBeDecodedIsRefusedForGood(t *testing.T) {
	g := newTestGateway(t)
	request := g.begin(g.authenticate(bootstrapSecret))
	defer request.End()
	require.ErrorIs(t, request.ReserveDecoding(t.Context(), 0, 10_000_000), api.TooLarge)

	const largestBody = 96 << 20
	require.NoError(t, request.ReserveInput(t.Context(), largestBody))
	require.NoError(t, request.ReserveDecoding(t.Context(), largestBody, api.MaxMetadataEntries))
}

func TestAWriteReservesTheMemoryThatItsFrontDoorDidNot(t *testing.T) {
	g := newTestGateway(t)
	principal := g.authenticate(bootstrapSecret)
	other := g.begin(principal)
	defer other.End()
	require.NoError(t, other.ReserveInput(t.Context(), testMemoryBytes/4))
	request := g.begin(principal)
	defer request.End()

	content := api.Content{Key: []byte("k"), Payload: make([]byte, testMemoryBytes/2)}
	_, byWriter := request.Append(t.Context(), api.WriterAppend{Writer: "till", Content: content})
	_, toFeed := request.AppendToFeed(t.Context(), api.FeedAppend{Feed: "shop.orders", Content: content})
	_, toPrototype := request.AppendToPrototype(t.Context(), api.StreamAppend{Stream: "/shop", Content: content})
	_, toStore := request.MutateRows(t.Context(), api.Mutate{
		Store: "shop.stock", MutationID: uuid.New(), Op: &api.RowOp{Payload: content.Payload},
	})
	for _, err := range []error{byWriter, toFeed, toPrototype, toStore} {
		require.ErrorIs(t, err, api.Overloaded)
	}
}

func TestInputIsNotReservedTwice(t *testing.T) {
	g := newTestGateway(t)
	request := g.begin(g.authenticate(bootstrapSecret))
	defer request.End()
	held := func() int { return int(g.budget.Pressure()*testMemoryBytes) - requestBytes }

	require.NoError(t, request.ReserveInput(t.Context(), 1000))
	require.NoError(t, request.ReserveDecoding(t.Context(), 1000, 0))
	require.NoError(t, request.useInput(600))
	require.Equal(t, inputCopies*1000, held())
	require.NoError(t, request.useInput(600))
	require.Equal(t, inputCopies*1200, held())
}

func TestAGatewayThatCannotServeBeginsNoRequest(t *testing.T) {
	g := newTestGateway(t)
	principal := g.authenticate(bootstrapSecret)
	refusal := func() error {
		_, err := g.Begin(principal)
		return err
	}

	g.cfg.MaxCatalogAge = -time.Second
	require.ErrorIs(t, refusal(), api.ControlUnavailable)
	g.waitingFor("storage is silent")
	require.ErrorContains(t, refusal(), "the gateway is starting: storage is silent")
	g.stop()
	require.ErrorIs(t, refusal(), admit.ErrStopping)
}

func TestAKeyThatMayOnlyWriteCannotReadARowByAddingToIt(t *testing.T) {
	g := newTestGateway(t)
	mutate := func(p Principal, request api.Mutate) error {
		r := g.begin(p)
		defer r.End()
		request.Store = "shop.stock"
		_, err := r.MutateRows(t.Context(), request)
		return err
	}
	const write, read = "GRANT WRITE ON NAMESPACE shop.*", "GRANT READ ON NAMESPACE shop.*"
	blind, sighted := g.key("blind", write), g.key("sighted", write, read)
	add, patch := api.RowOp{Kind: api.AddToRow, Amount: "0"}, api.RowOp{Kind: api.PatchRow}
	require.ErrorIs(t, mutate(blind, api.Mutate{Op: &add}), api.Unauthorized)
	require.ErrorIs(t, mutate(blind, api.Mutate{Ops: []api.RowOp{patch, add}}), api.Unauthorized)
	// These get as far as the check of the request itself.
	require.ErrorContains(t, mutate(blind, api.Mutate{Op: &patch}), "mutation_id")
	require.ErrorContains(t, mutate(sighted, api.Mutate{Op: &add}), "mutation_id")
}

package core

import (
	"context"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
)

// claimPeers is a control that applies statements, and counts them.
type claimPeers struct {
	admin.Peers
	gateway *plantedGateway
	asked   int
	down    bool
	// meanwhile, if set, happens while the next statement is on its way.
	meanwhile func()
}

func (p *claimPeers) Execute(_ context.Context, s controlrpc.Statement) (controlrpc.Executed, error) {
	p.asked++
	if p.down {
		return controlrpc.Executed{}, api.Errorf(api.ControlUnavailable, "control is down")
	}
	if overtake := p.meanwhile; overtake != nil {
		p.meanwhile = nil
		overtake()
	}
	_, err := p.gateway.control.Apply(s.Caller, s.Command.Command)
	return controlrpc.Executed{}, err
}

func (*claimPeers) Record(context.Context, catalog.Attempt) error { return nil }

func newClaimPeers(t *testing.T) (peers *claimPeers, app, rival *Request) {
	g := newPlantedGateway(t)
	g.change("CREATE FEED a.f; CREATE READER r FROM a.f; CREATE SUBSCRIPTION a.s FROM a.f")
	peers = &claimPeers{Peers: g.admin.Peers, gateway: g}
	g.admin.Peers = peers
	root := g.begin(g.authenticate(bootstrapSecret))
	defer root.End()
	require.NoError(t, beginnings(t.Context())["join"](root), "the seek route needs a Subscription that has started")
	const manage = "GRANT MANAGE ON NAMESPACE a.*"
	app, rival = g.begin(g.key("app", manage)), g.begin(g.key("rival", manage))
	t.Cleanup(app.End)
	t.Cleanup(rival.End)
	return peers, app, rival
}

// beginnings are the calls that begin a use of Reader r or Subscription a.s.
func beginnings(ctx context.Context) map[string]func(*Request) error {
	script := func(statement string) func(*Request) error {
		return func(r *Request) error {
			_, err := r.RunScript(ctx, api.Script{Script: statement})
			return err
		}
	}
	return map[string]func(*Request) error{
		"open": func(r *Request) error {
			_, err := r.OpenReader(ctx, api.ReaderOpen{RequestID: uuid.New(), Reader: "r", Capacity: 1})
			return err
		},
		"join": func(r *Request) error {
			_, err := r.Join(ctx, api.MemberRequest{Subscription: "a.s", RequestID: uuid.New(), MemberID: uuid.New()})
			return err
		},
		"seek route": func(r *Request) error {
			seek := api.SubscriptionSeek{Subscription: "a.s", RequestID: uuid.New(), Position: api.StartBeginning}
			_, err := r.SeekSubscription(ctx, seek)
			return err
		},
		"SEEK READER":       script("SEEK READER r TO BEGINNING"),
		"SEEK SUBSCRIPTION": script("SEEK SUBSCRIPTION a.s TO BEGINNING"),
	}
}

func TestOnlyTheFirstBeginningAsksControlAndItShutsOtherRolesOut(t *testing.T) {
	for name, begin := range beginnings(t.Context()) {
		t.Run(name, func(t *testing.T) {
			control, app, rival := newClaimPeers(t)
			require.NoError(t, begin(app))
			require.NoError(t, begin(app))
			require.Equal(t, 1, control.asked)
			require.ErrorContains(t, begin(rival), "belongs to another Role")
		})
	}
}

func TestOfTwoRolesThatRaceOneWins(t *testing.T) {
	for name, begin := range beginnings(t.Context()) {
		t.Run(name, func(t *testing.T) {
			control, app, rival := newClaimPeers(t)
			control.meanwhile = func() { require.NoError(t, begin(rival)) }
			require.ErrorContains(t, begin(app), "belongs to another Role")
			require.NoError(t, begin(rival))
		})
	}
}

func TestWithoutControlAUseGoesAheadAndALaterBeginningClaims(t *testing.T) {
	control, app, rival := newClaimPeers(t)
	control.down = true
	opened, err := app.OpenReader(t.Context(), api.ReaderOpen{RequestID: uuid.New(), Reader: "r", Capacity: 1})
	require.NoError(t, err)
	session := api.InSession{RequestID: uuid.New(), Reader: "r", SessionEpoch: opened.SessionEpoch}
	_, err = app.FetchReader(t.Context(), api.ReaderFetch{InSession: session})
	require.NoError(t, err)
	require.Equal(t, 1, control.asked, "a fetch waits on no control")

	control.down = false
	open := beginnings(t.Context())["open"]
	require.NoError(t, open(app))
	require.ErrorIs(t, open(rival), api.Unauthorized)
}

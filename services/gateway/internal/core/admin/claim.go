package admin

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// claimPatience is how long the beginning of a use waits for control, before it goes on without a claim.
const claimPatience = 2 * time.Second

// Claim makes the caller's Role the owner of a Reader or a Subscription that it begins to use, if that awaits its first
// user. Only then does it ask control. It fails if another Role came first. If control cannot say, the use goes ahead,
// and a later beginning claims.
func (s Service) Claim(ctx context.Context, caller catalog.Caller, kind api.Kind, name string) error {
	access, err := s.Catalog.State().Access(caller, time.Now().UnixNano())
	if err != nil {
		return err
	}
	claim := api.SetOwner{Kind: kind, Name: name, FirstUse: true}
	if !access.WouldClaim(kind, name) {
		return access.Permit(claim) // a rival may have won since the caller was checked
	}
	asking, cancel := context.WithTimeout(ctx, claimPatience)
	defer cancel()
	statement := controlrpc.Statement{RequestID: uuid.New(), Command: api.Tagged{Command: claim}, Caller: caller}
	if _, err := s.Peers.Execute(asking, statement); errors.Is(err, api.Unauthorized) {
		return err
	}
	return context.Cause(ctx) // news of a rival's claim ends a held context, maybe before control answers
}

// claimMoved is Claim for what a statement moves, if the statement is one that its caller may send.
func (s Service) claimMoved(ctx context.Context, state catalog.State, statement controlrpc.Statement) error {
	kind, name := api.KindSubscription, ""
	switch c := statement.Command.Command.(type) {
	case api.SeekReader:
		kind, name = api.KindReader, c.Reader
	case api.SeekSubscription:
		name = c.Name
	case api.ReleaseQuarantine:
		name = c.Subscription
	}
	if name == "" || !passes(state, statement) {
		return nil
	}
	return s.Claim(ctx, statement.Caller, kind, name)
}

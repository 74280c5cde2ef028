package admin

import (
	"context"
	"errors"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Audited makes a change that does not pass through control's log. It has control record the attempt first, and
// makes no change if that fails, so none goes unrecorded. Then it adds the outcome, if that is known.
func Audited[Result any](
	ctx context.Context, s Service, attempt catalog.Attempt, change func() (Result, error),
) (Result, error) {
	attempt.Outcome = api.AuditOutcome{Status: api.AuditStarted}
	if err := s.Peers.Record(ctx, attempt); err != nil {
		var nothing Result
		return nothing, api.AsError(err).WithContext("the change cannot be audited, so it was not made").
			WithOutcome(api.TryAgain)
	}
	result, err := change()
	if err == nil || errors.Is(err, api.Refused) || errors.Is(err, api.TryAgain) {
		s.recordOutcome(ctx, attempt, err)
	}
	return result, err
}

// AuditRefusal records that an attempt was refused before it began, unless it had no valid key or was
// refused only for now. It returns the refusal.
func (s Service) AuditRefusal(ctx context.Context, attempt catalog.Attempt, refusal error) error {
	if errors.Is(refusal, api.Refused) && !errors.Is(refusal, catalog.ErrInvalidKey) {
		s.recordOutcome(ctx, attempt, refusal)
	}
	return refusal
}

func (s Service) recordOutcome(ctx context.Context, attempt catalog.Attempt, refusal error) {
	attempt.Outcome = catalog.OutcomeOf(api.AsError(refusal))
	// The outcome stands even if it cannot be recorded, and is recorded even if the caller has gone.
	_ = s.Peers.Record(context.WithoutCancel(ctx), attempt)
}

func attemptOf(statement controlrpc.Statement) catalog.Attempt {
	return catalog.AttemptAt(statement.Command, statement.Caller, statement.RequestID)
}

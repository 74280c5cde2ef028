package bus

import (
	"context"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// ControlPatience is how long a call waits for a leader with a majority.
	ControlPatience = 5 * time.Second
	// controlAttempt is when a silent leader is asked again. It doubles each
	// time, so that a slow command is not cut short for ever.
	controlAttempt = time.Second
	controlPause   = 25 * time.Millisecond
)

// controlRetries never slows down, so that a new leader is found as soon as there is one.
var controlRetries = retry.Policy{MinPause: controlPause, MaxPause: controlPause}

// AskControl calls the control leader, repeating the call through an election.
func AskControl[Request, Response any](
	ctx context.Context, bus rpc.Bus, subject rpc.Subject[Request, Response], request Request,
) (response Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, ControlPatience)
	defer cancel()
	timeout := controlAttempt
	attempt := func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		response, err = subject.Call(ctx, bus, request)
		return err
	}
	reason := ControlSilent(api.TryAgain)
	loop := controlRetries.Start()
	gaveUp, err := loop.Run(ctx, attempt, func(err error) retry.Action {
		silence, silent := errors.AsType[*rpc.UnreachableError](err)
		_, redirected := errors.AsType[*rpc.RedirectError](err)
		switch {
		case silent && silence.Sent:
			reason = ControlSilent(api.Unknown)
			timeout *= 2
		case errors.Is(err, api.ControlUnavailable):
			reason = err
		case !silent && !redirected:
			return retry.Stop
		}
		return retry.AfterPause
	})
	if gaveUp {
		err = reason
	}
	if loop.InDoubt() {
		err = retry.AfterChange(err)
	}
	return response, err
}

// ControlSilent is the error for a call that outlasted ControlPatience.
func ControlSilent(outcome api.Outcome) error {
	return api.Errorf(api.ControlUnavailable, "Control Plane is unavailable: no leader with a majority answered").
		WithRemedy("check that a majority of the control voters are running, then send the same request again").
		WithOutcome(outcome)
}

package bus

import (
	"context"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/internal/process"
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

// AskControl calls the control leader, repeating the call through an election.
func AskControl[Request, Response any](ctx context.Context, bus rpc.Bus, subject rpc.Subject[Request, Response], request Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, ControlPatience)
	defer cancel()
	giveUp := ControlSilent(api.TryAgain)
	for wait := controlAttempt; ; {
		attempt, cancel := context.WithTimeout(ctx, wait)
		response, err := subject.Call(attempt, bus, request)
		cancel()
		silence, silent := errors.AsType[*rpc.UnreachableError](err)
		_, redirected := errors.AsType[*rpc.RedirectError](err)
		switch {
		case silent && silence.Sent:
			giveUp, wait = ControlSilent(api.Unknown), 2*wait
		case errors.Is(err, api.ControlUnavailable):
			giveUp = err
		case !silent && !redirected:
			return response, err
		}
		if !process.Sleep(ctx, controlPause) {
			return response, giveUp
		}
	}
}

// ControlSilent is the error for a call that outlasted ControlPatience.
func ControlSilent(outcome api.Outcome) error {
	return api.Errorf(api.ControlUnavailable, "Control Plane is unavailable: no leader with a majority answered").
		WithRemedy("check that a majority of the control voters are running, then send the same request again").
		WithOutcome(outcome)
}

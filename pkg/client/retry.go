package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The pause between attempts doubles from minPause to maxPause.
const (
	minPause = 5 * time.Millisecond
	maxPause = 200 * time.Millisecond
)

// startRetries begins the attempts at one thing. A negative retryFor allows only one.
func startRetries(retryFor time.Duration) retry.Loop { return retryPolicy(retryFor).Start() }

// startPatientRetries is startRetries for a flow of records or rows, which a quota slows down but must not end.
func startPatientRetries(retryFor time.Duration) retry.Loop {
	policy := retryPolicy(retryFor)
	policy.Patient = true
	return policy.Start()
}

func retryPolicy(retryFor time.Duration) retry.Policy {
	return retry.Policy{MinPause: minPause, MaxPause: maxPause, FirstRetryAtOnce: true, Timeout: retryFor}
}

// repeat makes attempts until one succeeds or is refused, or the loop gives up. The outcome of its error covers all
// the attempts. writes says that an attempt may change something.
func repeat(ctx context.Context, loop *retry.Loop, writes bool, attempt func() error) error {
	gaveUp, err := loop.Run(ctx, attempt, stopIfRefused)
	if err == nil {
		return nil
	}
	failure := api.AsError(err)
	inDoubt := writes && loop.InDoubt()
	switch {
	case inDoubt && (gaveUp || overlooksEarlierAttempts(failure.Code)):
		failure = failure.WithOutcome(api.Unknown)
	case gaveUp:
		failure = failure.WithOutcome(api.TryAgain)
	}
	if gaveUp && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ctx.Err(), failure)
	}
	return failure
}

func stopIfRefused(err error) retry.Action {
	if api.AsError(err).Outcome == api.Refused {
		return retry.Stop
	}
	return retry.AfterPause
}

// overlooksEarlierAttempts reports whether a refusal is made without checking if the request has already been written.
func overlooksEarlierAttempts(code api.Code) bool {
	return code == api.NotFound || code == api.Unauthorized || code == api.Unavailable || code == api.QuotaExceeded
}

// noAnswer is the failure of an attempt that a gateway did not see through.
func (c *Client) noAnswer(ctx context.Context, g *gateway, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if ctx.Err() == nil {
		c.gateways.markFailed(g, untrusted)
	} else {
		err = context.Cause(ctx)
	}
	if errors.Is(err, errSilent) {
		c.pace.forget()
	}
	failure := api.Errorf(api.Unavailable, "no answer from %s: %v", g.url, err).
		WithRemedy("check the endpoints, and that the Riverbed is running (`whitewater dev` starts one)")
	if untrusted {
		if c.gateways.noneTrusted() {
			failure.Outcome = api.Refused
		}
		return failure.WithRemedy(
			"trust the gateway's certificate authority (WHITEWATER_CA_FILE), or correct the endpoint's name")
	}
	switch op, ok := errors.AsType[*net.OpError](err); {
	case ok && op.Op == "dial":
		return failure
	case ok && op.Op == proxyConnect:
		return failure.WithRemedy("check the proxy that HTTPS_PROXY names, or list the gateway's host in NO_PROXY")
	}
	return failure.WithOutcome(api.Unknown)
}

package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// The pause between attempts doubles from minPause to maxPause.
const (
	minPause = 5 * time.Millisecond
	maxPause = 200 * time.Millisecond
)

// retrier paces the attempts at one thing, and remembers what they may have done.
type retrier struct {
	patience time.Duration
	// writes says that an attempt may change something.
	writes bool

	since   time.Time
	pause   time.Duration
	inDoubt bool
}

func newRetrier(patience time.Duration, writes bool) *retrier {
	return &retrier{patience: patience, writes: writes, since: time.Now()}
}

// progressed starts the patience afresh.
func (r *retrier) progressed() { r.since, r.pause, r.inDoubt = time.Now(), 0, false }

// excuse keeps time that was well spent from counting against the patience.
func (r *retrier) excuse(d time.Duration) { r.since = r.since.Add(d) }

// after waits until the next attempt is due, or returns the error to give up with.
func (r *retrier) after(ctx context.Context, err error) error {
	failure := api.AsError(err)
	r.inDoubt = r.writes && (r.inDoubt || failure.Outcome == api.Unknown)
	if failure.Outcome == api.Refused {
		// These are said without looking for an earlier attempt.
		if r.inDoubt && (failure.Code == api.NotFound || failure.Code == api.Unauthorized || failure.Code == api.Unavailable) {
			return failure.WithOutcome(api.Unknown)
		}
		return failure
	}
	if failure = failure.WithOutcome(api.TryAgain); r.inDoubt {
		failure.Outcome = api.Unknown
	}
	if time.Since(r.since) >= r.patience && ctx.Err() == nil {
		return failure
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ctx.Err(), failure)
	case <-time.After(r.pause/2 + rand.N(r.pause/2+1)):
		r.pause = min(max(2*r.pause, minPause), maxPause)
		return nil
	}
}

// noAnswer is the failure of an attempt that a gateway did not see through.
func (c *Client) noAnswer(ctx context.Context, g *gateway, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if ctx.Err() == nil {
		c.gateways.shun(g, untrusted)
	} else {
		err = context.Cause(ctx)
	}
	failure := api.Errorf(api.Unavailable, "no answer from %s: %v", g.url, err).
		WithRemedy("check the endpoints, and that the Riverbed is running (`whitewater dev` starts one)")
	if untrusted {
		if c.gateways.noneTrusted() {
			failure.Outcome = api.Refused
		}
		return failure.WithRemedy("trust the gateway's certificate authority (WHITEWATER_CA_FILE), or correct the endpoint's name")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return failure
	}
	return failure.WithOutcome(api.Unknown)
}

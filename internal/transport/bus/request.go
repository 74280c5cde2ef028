package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxHandlers bounds the requests that one subscription works on at once. Further ones are refused as overload.
const maxHandlers = 1024

// Conn is a service's connection to the bus, and an rpc.Bus.
type Conn struct{ nats *nats.Conn }

// Request makes one attempt. A reply that is too large for one message comes in pages.
func (c *Conn) Request(ctx context.Context, subject string, body []byte) ([]byte, error) {
	message := &nats.Msg{Subject: subject, Data: body}
	if parent := tracing.Of(ctx); parent != "" {
		message.Header = nats.Header{tracing.Header: {string(parent)}}
	}
	answer, err := c.nats.RequestMsgWithContext(ctx, message)
	switch {
	case errors.Is(err, nats.ErrMaxPayload):
		cause := "the request for %s has %d bytes, and the bus carries at most %d"
		return nil, api.Errorf(api.TooLarge, cause, subject, len(body), c.nats.MaxPayload()).
			WithRemedy("send less at once")
	case errors.Is(err, nats.ErrNoResponders):
		return nil, &rpc.UnreachableError{Addr: subject, Err: rpc.ErrNobodyListens}
	case err != nil:
		disconnected := errors.Is(err, nats.ErrReconnectBufExceeded) || errors.Is(err, nats.ErrHeadersNotSupported)
		return nil, &rpc.UnreachableError{Addr: subject, Sent: !disconnected, Err: err}
	}
	whole, err := fetchPages(ctx, c.nats, answer)
	if err != nil {
		return nil, &rpc.UnreachableError{Addr: subject, Sent: true, Err: err}
	}
	return whole, nil
}

// Publish tells whoever listens, and wants no answer.
func (c *Conn) Publish(subject string, message []byte) error { return c.nats.Publish(subject, message) }

// Serve answers requests, each on its own goroutine, until ctx ends.
func (c *Conn) Serve(ctx context.Context, subject string, handle func(context.Context, []byte) []byte) error {
	working := make(chan struct{}, maxHandlers)
	subscription, err := c.nats.Subscribe(subject, func(message *nats.Msg) {
		// A reply that cannot be sent is a timeout to the caller, who asks again.
		select {
		case working <- struct{}{}:
			go func() {
				defer func() { <-working }()
				ctx := tracing.Under(ctx, api.Traceparent(message.Header.Get(tracing.Header)))
				respond(c.nats, message, handle(ctx, message.Data))
			}()
		default:
			refuse(message, api.Errorf(api.Overloaded, "%d requests are already waiting on %s", maxHandlers, subject).
				WithRemedy("send the request again shortly"))
		}
	})
	if err != nil {
		return fmt.Errorf("subscribing to %s: %w", subject, err)
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return nil
}

// Close gives what has been published a moment to leave, since a service's last word is that it is stopping.
func (c *Conn) Close() {
	_ = c.nats.FlushTimeout(100 * time.Millisecond)
	c.nats.Close()
}

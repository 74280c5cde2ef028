package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxBusHandlers bounds the requests that one subscription works on at once.
// Further ones are refused as overload.
const maxBusHandlers = 1024

// Subject is a JSON call over the bus. A reply that is too large for one message comes in pages.
type Subject[Request, Response any] string

// For addresses one instance of those that serve the subject.
func (s Subject[Request, Response]) For(instance string) Subject[Request, Response] {
	return s + Subject[Request, Response]("."+instance)
}

// Call makes one attempt. The handler's context is under the span of ctx.
func (s Subject[Request, Response]) Call(ctx context.Context, bus *nats.Conn, request Request) (response Response, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return response, fmt.Errorf("encoding a request for %s: %w", s, err)
	}
	message := &nats.Msg{Subject: string(s), Data: body}
	if parent := tracing.Of(ctx); parent != "" {
		message.Header = nats.Header{tracing.Header: {string(parent)}}
	}
	answer, err := bus.RequestMsgWithContext(ctx, message)
	if errors.Is(err, nats.ErrMaxPayload) {
		cause := "the request for %s has %d bytes, and the bus carries at most %d"
		return response, api.Errorf(api.TooLarge, cause, s, len(body), bus.MaxPayload()).WithRemedy("send less at once")
	}
	if err != nil {
		unsent := errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded) || errors.Is(err, nats.ErrHeadersNotSupported)
		return response, &UnreachableError{Addr: string(s), Sent: !unsent, Err: err}
	}
	whole, err := fetchPages(ctx, bus, answer)
	if err != nil {
		return response, &UnreachableError{Addr: string(s), Sent: true, Err: err}
	}
	return decodeReply[Response](whole)
}

// Publish tells whoever listens, and wants no answer.
func (s Subject[Request, Response]) Publish(bus *nats.Conn, request Request) error {
	body, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("encoding a message for %s: %w", s, err)
	}
	return bus.Publish(string(s), body)
}

// Serve answers calls, each on its own goroutine, until ctx ends.
func (s Subject[Request, Response]) Serve(ctx context.Context, bus *nats.Conn, handle Handler[Request, Response]) error {
	working := make(chan struct{}, maxBusHandlers)
	subscription, err := bus.Subscribe(string(s), func(message *nats.Msg) {
		// A reply that cannot be sent is a timeout to the caller, who asks again.
		select {
		case working <- struct{}{}:
			go func() {
				defer func() { <-working }()
				ctx := tracing.Under(ctx, api.Traceparent(message.Header.Get(tracing.Header)))
				respond(bus, message, handle.answer(ctx, message.Data))
			}()
		default:
			busy := api.Errorf(api.Overloaded, "%d requests are already waiting on %s", maxBusHandlers, s).WithRemedy("send the request again shortly")
			refuse(message, busy)
		}
	})
	if err != nil {
		return fmt.Errorf("subscribing to %s: %w", s, err)
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return nil
}

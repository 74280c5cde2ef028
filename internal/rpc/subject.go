package rpc

import (
	"context"
	"encoding/json"
	"fmt"
)

// Subject is a JSON call to whoever listens on the bus.
type Subject[Request, Response any] string

// Bus carries a Subject's calls, at most once. Package bus has the real one.
type Bus interface {
	// Request makes one attempt. The handler's context is under the span of ctx.
	Request(ctx context.Context, subject string, request []byte) (response []byte, err error)
	Publish(subject string, message []byte) error
	// Serve answers requests, each on its own goroutine, until ctx ends.
	Serve(ctx context.Context, subject string, handle func(context.Context, []byte) []byte) error
}

// For addresses one instance of those that serve the subject.
func (s Subject[Request, Response]) For(instance string) Subject[Request, Response] {
	return s + Subject[Request, Response]("."+instance)
}

// Call makes one attempt.
func (s Subject[Request, Response]) Call(ctx context.Context, bus Bus, request Request) (response Response, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return response, fmt.Errorf("encoding a request for %s: %w", s, err)
	}
	body, err = bus.Request(ctx, string(s), body)
	if err != nil {
		return response, err
	}
	return decodeReply[Response](body)
}

// Publish tells whoever listens, and wants no answer.
func (s Subject[Request, Response]) Publish(bus Bus, request Request) error {
	body, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("encoding a message for %s: %w", s, err)
	}
	return bus.Publish(string(s), body)
}

// Serve answers calls until ctx ends.
func (s Subject[Request, Response]) Serve(ctx context.Context, bus Bus, handle Handler[Request, Response]) error {
	return bus.Serve(ctx, string(s), handle.answer)
}

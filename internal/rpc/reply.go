package rpc

import (
	"context"
	"encoding/json"
	"fmt"
)

// reply answers every JSON call.
type reply[Response any] struct {
	Value   Response `json:"value"`
	Failure *failure `json:"failure,omitempty"`
}

// Handler answers one kind of JSON call.
type Handler[Request, Response any] func(ctx context.Context, request Request) (Response, error)

func (handle Handler[Request, Response]) answer(ctx context.Context, body []byte) []byte {
	var request Request
	var answer reply[Response]
	err := json.Unmarshal(body, &request)
	if err == nil {
		answer.Value, err = handle(ctx, request)
	}
	answer.Failure = failureOf(err)
	encoded, err := json.Marshal(answer)
	if err != nil {
		return Refusal(err)
	}
	return encoded
}

func decodeReply[Response any](body []byte) (Response, error) {
	var answer reply[Response]
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer.Value, fmt.Errorf("decoding a peer's reply: %w", err)
	}
	return answer.Value, answer.Failure.err()
}

// Refusal is the reply of a transport that answers in a handler's place.
func Refusal(err error) []byte {
	body, _ := json.Marshal(struct {
		Failure *failure `json:"failure"`
	}{failureOf(err)}) // strings and ids always encode
	return body
}

// Nothing is the request or response of a call that needs none.
type Nothing struct{}

// Package rpc gives the calls between services typed names, and carries their failures. The packages below it hold
// each service's calls and messages. It moves no bytes itself: a Route goes over transport/mesh, and a Subject over
// transport/bus.
package rpc

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// RedirectError says that a call belongs elsewhere: with the range's owner, or
// with the control leader. Nothing was done.
type RedirectError struct {
	// Owner is the callee's best guess, or zero.
	Owner  catalog.StoreID `json:"owner,omitzero"`
	Reason string          `json:"reason"`
	// Ended, if set, says that the call belongs with the range's successors.
	Ended *catalog.Succession `json:"ended,omitempty"`
}

func (e *RedirectError) Error() string { return e.Reason }

// RoomError says that an answer is larger than the room which its caller has made for it. Nothing was done.
type RoomError struct {
	// Bytes is the room to ask again with.
	Bytes int `json:"bytes"`
	// After, in answer to a scan, is a stamp that all records yet to come follow.
	After order.Stamp `json:"after,omitempty"`
}

func (e *RoomError) Error() string { return fmt.Sprintf("the answer needs room for %d bytes", e.Bytes) }

// UnreachableError says that a call got no answer.
type UnreachableError struct {
	Addr string
	// Sent is false only if the call cannot have arrived.
	Sent bool
	Err  error
}

func (e *UnreachableError) Error() string { return fmt.Sprintf("no answer from %s: %v", e.Addr, e.Err) }

func (e *UnreachableError) Unwrap() error { return e.Err }

// MayHaveArrived tells package retry that the call may have taken effect.
func (e *UnreachableError) MayHaveArrived() bool { return e.Sent }

// ErrNobodyListens is the cause of an UnreachableError for a Subject that no running service answers.
var ErrNobodyListens = errors.New("no running service answers it")

// failure carries an error to another service with its type intact.
type failure struct {
	Redirect *RedirectError `json:"redirect,omitempty"`
	Room     *RoomError     `json:"room,omitempty"`
	Refusal  *api.Error     `json:"refusal,omitempty"`
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	if redirect, ok := errors.AsType[*RedirectError](err); ok {
		return &failure{Redirect: redirect}
	}
	if room, ok := errors.AsType[*RoomError](err); ok {
		return &failure{Room: room}
	}
	return &failure{Refusal: api.AsError(err)}
}

func (f *failure) err() error {
	switch {
	case f == nil:
		return nil
	case f.Redirect != nil:
		return f.Redirect
	case f.Room != nil:
		return f.Room
	case f.Refusal != nil:
		return f.Refusal
	}
	return errors.New("a peer reported a failure of an unknown kind")
}

// EncodeFailure is for calls that are not JSON as a whole.
func EncodeFailure(err error) []byte {
	body, _ := json.Marshal(failureOf(err)) // strings and ids always encode
	return body
}

// DecodeFailure gives back the error that EncodeFailure took.
func DecodeFailure(body []byte) error {
	var f failure
	if err := json.Unmarshal(body, &f); err != nil {
		return fmt.Errorf("decoding a peer's failure: %w", err)
	}
	return f.err()
}

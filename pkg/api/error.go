package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Outcome says which of three things happened to a failed request.
type Outcome string

const (
	// Refused means that nothing happened, and that the same request would be
	// refused again.
	Refused Outcome = "refused"
	// TryAgain means that nothing happened, and that the same request may
	// succeed later.
	TryAgain Outcome = "try_again"
	// Unknown means that the request may have taken effect. Sending it again
	// with the same request id is safe, and settles the question.
	Unknown Outcome = "unknown"
)

// Error makes an Outcome a target for errors.Is: errors.Is(err, api.Unknown).
func (o Outcome) Error() string { return string(o) }

// Error is every failure that a Riverbed reports. Programs branch on Code and
// Outcome, most easily with errors.Is; people read Cause and Remedy.
type Error struct {
	Code    Code
	Outcome Outcome
	Cause   string
	Remedy  string
	// Missing names what a NotFound did not find, if it was sought by name.
	Missing Reference
	// Earliest is where to go on from after a CursorExpired.
	Earliest Cursor
	// RetryAfter, if set, is how long to wait before sending the request again.
	RetryAfter time.Duration
}

// Reference names a resource.
type Reference struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Errorf makes an Error with the code's usual Outcome and the given cause.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Outcome: code.Outcome(), Cause: fmt.Sprintf(format, args...)}
}

// WithRemedy returns a copy that says what to do about the cause.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	with := *e
	with.Remedy = fmt.Sprintf(format, args...)
	return &with
}

// WithContext returns a copy whose cause begins with where it arose.
func (e *Error) WithContext(format string, args ...any) *Error {
	with := *e
	with.Cause = fmt.Sprintf(format, args...) + ": " + e.Cause
	return &with
}

// WithOutcome returns a copy with another Outcome.
func (e *Error) WithOutcome(outcome Outcome) *Error {
	with := *e
	with.Outcome = outcome
	return &with
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Cause
	}
	return e.Cause + "; " + e.Remedy
}

// Is reports whether target is this error's Code or Outcome.
func (e *Error) Is(target error) bool { return target == error(e.Code) || target == error(e.Outcome) }

// AsError finds the Error in err's chain. Anything else becomes an Internal
// one, and nil stays nil.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return Errorf(Internal, "%v", err).WithRemedy("send the same request again, and read the server's log if it recurs")
}

// ErrorBody is an Error on the wire.
type ErrorBody struct {
	Text     string    `json:"error"`
	Code     Code      `json:"code"`
	Outcome  Outcome   `json:"outcome"`
	Cause    string    `json:"cause"`
	Remedy   string    `json:"remedy,omitempty"`
	Missing  Reference `json:"missing,omitzero"`
	Earliest Cursor    `json:"earliest_cursor,omitempty"`
	// RetryAfterMillis is rounded up.
	RetryAfterMillis int64 `json:"retry_after_ms,omitempty"`
}

// MarshalJSON writes the protocol's error envelope.
func (e *Error) MarshalJSON() ([]byte, error) {
	wait := (e.RetryAfter + time.Millisecond - 1).Milliseconds()
	return json.Marshal(ErrorBody{e.Error(), e.Code, e.Outcome, e.Cause, e.Remedy, e.Missing, e.Earliest, wait})
}

// UnmarshalJSON reads the protocol's error envelope, of which only "error" is
// always present.
func (e *Error) UnmarshalJSON(data []byte) error {
	var body ErrorBody
	if err := json.Unmarshal(data, &body); err != nil {
		return err
	}
	*e = Error{
		Code: body.Code, Outcome: body.Outcome, Cause: body.Cause, Remedy: body.Remedy,
		Missing: body.Missing, Earliest: body.Earliest,
		RetryAfter: time.Duration(body.RetryAfterMillis) * time.Millisecond,
	}
	if e.Cause == "" {
		e.Cause = body.Text
	}
	return nil
}

package api

import "errors"

// AfterChange is for a failure that came when part of a request may have taken effect. TryAgain would
// say that none has, so it becomes Unknown. Any other error, and nil, stays as it is.
func AfterChange(err error) error {
	if errors.Is(err, TryAgain) {
		return AsError(err).WithOutcome(Unknown)
	}
	return err
}

package retry

import (
	"errors"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// AfterChange is for a failure that came when part of a request may have taken effect. api.TryAgain would
// say that none has, so it becomes api.Unknown. Any other error, and nil, stays as it is.
func AfterChange(err error) error {
	if errors.Is(err, api.TryAgain) {
		return api.AsError(err).WithOutcome(api.Unknown)
	}
	return err
}

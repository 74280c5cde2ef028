package retry_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestALoopTakesTheWaitThatIsAskedFor(t *testing.T) {
	limited := api.Errorf(api.RateLimited, "slow down")
	limited.RetryAfter = 10 * time.Second
	for name, c := range map[string]struct {
		policy retry.Policy
		waits  int
		gaveUp bool
	}{
		"with time enough":       {retry.Policy{Timeout: time.Minute, FirstRetryAtOnce: true}, 2, false},
		"with time for one wait": {retry.Policy{Timeout: 15 * time.Second}, 1, true},
		"with time for none":     {retry.Policy{Timeout: time.Second}, 0, true},
		"with patience":          {retry.Policy{Timeout: time.Second, Patient: true}, 2, false},
		"with a single attempt":  {retry.Policy{Timeout: -1, Patient: true}, 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			loop := c.policy.Start()
			gaveUp, _ := loop.Run(t.Context(), failing(limited, limited), always(retry.AtOnce))
			require.Equal(t, c.gaveUp, gaveUp, name)
			require.Equal(t, time.Duration(c.waits)*limited.RetryAfter, time.Since(began).Truncate(time.Second), name)
		})
	}
}

package bus

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// failing fails each request with the next of its errors.
type failing struct {
	rpc.Bus
	errors []error
}

func (b *failing) Request(context.Context, string, []byte) ([]byte, error) {
	err := b.errors[0]
	b.errors = b.errors[1:]
	return nil, err
}

func TestARefusalAfterAnAttemptInDoubtDoesNotSayThatNothingHappened(t *testing.T) {
	const change rpc.Subject[int, int] = "change"
	for sent, want := range map[bool]api.Outcome{false: api.TryAgain, true: api.Unknown} {
		control := &failing{errors: []error{&rpc.UnreachableError{Sent: sent}, api.Errorf(api.DiskFull, "no room")}}
		_, err := AskControl(t.Context(), control, change, 1)
		require.ErrorIs(t, err, api.DiskFull)
		require.Equal(t, want, api.AsError(err).Outcome)
	}
}

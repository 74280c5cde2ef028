package connlimit

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheSharesFollowTheFileLimit(t *testing.T) {
	var before syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before))
	t.Cleanup(func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before)) })
	alone, oneOfThree := Clients(1), Clients(3)

	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 960, Max: before.Max}))
	require.Equal(t, []int{480, 160, 120, 60, 30}, []int{alone(), oneOfThree(), Bus(), Handshakes(), Probes()})
}

package process

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAReleasedPortIsFreeThoughAChildHasItsSocket(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	inherited, err := listener.File()
	require.NoError(t, err)
	defer inherited.Close()
	addr := listener.Addr().String()
	require.ErrorContains(t, CheckFree(addr, "storage"), "is already in use, and is needed for storage")

	require.NoError(t, release(listener))
	require.NoError(t, CheckFree(addr, "storage"))
}

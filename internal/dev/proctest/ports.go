package proctest

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"

	"github.com/whitewater-go/whitewater/internal/process"
)

// BlockPorts is the size of a block of ports.
const BlockPorts = 100

// Blocks lie below the ports that systems give to outgoing connections.
const firstBlock, blocks = 100, 220

// ReserveBlock finds a block of loopback ports that nothing listens on. It holds
// the block's fourth port, which a Riverbed does not use, until the Closer is
// closed, so that no other process picks the same block.
func ReserveBlock() (first int, hold io.Closer, err error) {
	for _, block := range rand.Perm(blocks) {
		first = (firstBlock + block) * BlockPorts
		hold, err = net.Listen("tcp", loopback(first+3))
		if err != nil {
			continue
		}
		if free(first, first+3) && free(first+4, first+BlockPorts) {
			return first, hold, nil
		}
		_ = hold.Close()
	}
	return 0, nil, errors.New("no block of loopback ports is free")
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func free(from, to int) bool {
	for port := from; port < to; port++ {
		if process.CheckFree(loopback(port), "a test") != nil {
			return false
		}
	}
	return true
}

//go:build !linux

package node

import "net"

func release(listener *net.TCPListener) error { return listener.Close() }

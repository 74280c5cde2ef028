//go:build !linux

package process

import "net"

func release(listener *net.TCPListener) error { return listener.Close() }

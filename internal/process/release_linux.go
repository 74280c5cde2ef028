package process

import (
	"errors"
	"net"
	"syscall"
)

// release frees a port at once. Close alone would not, if another goroutine is starting
// a process: the child has a copy of every socket until it has begun its own program.
func release(listener *net.TCPListener) error {
	socket, err := listener.SyscallConn()
	if err == nil {
		err = socket.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RD) })
	}
	return errors.Join(err, listener.Close())
}

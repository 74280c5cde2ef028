package process

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// Listen takes a port, or says what it was wanted for and what to do.
func Listen(addr, purpose string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use, and is needed for %s; "+
			"stop what is listening there, or choose another port", addr, purpose)
	case err != nil:
		return nil, fmt.Errorf("listening for %s: %w", purpose, err)
	}
	return listener, nil
}

// CheckFree fails as Listen would, but leaves the port free.
func CheckFree(addr, purpose string) error {
	listener, err := Listen(addr, purpose)
	if err != nil {
		return err
	}
	return release(listener.(*net.TCPListener))
}

// Dialable turns an address to listen on into one to dial, by putting the
// machine's name in place of "every interface".
func Dialable(listen string) string {
	host, port, err := net.SplitHostPort(listen)
	if err != nil || !isEveryInterface(host) {
		return listen
	}
	name, err := os.Hostname()
	if err != nil {
		return listen
	}
	return net.JoinHostPort(name, port)
}

func isEveryInterface(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

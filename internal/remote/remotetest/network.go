// Package remotetest carries calls between a router and the nodes that a test plays, in memory.
package remotetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/whitewater-go/whitewater/internal/rpc"
)

// Fault is what the Network does to the calls for one address.
type Fault int

const (
	// None delivers the call and its answer.
	None Fault = iota
	// Down refuses the connection, so the call does not arrive.
	Down
	// LosesAnswers delivers the call, and drops its answer.
	LosesAnswers
)

// Network is an rpc.Caller, and an rpc.Server whose handlers answer for every address. The zero Network has none.
// It is safe for concurrent use.
type Network struct {
	mu       sync.Mutex
	handlers map[string]rpc.Responder
	faults   map[string]Fault
	called   []string
}

type addrKey struct{}

// Addr tells a handler which address was called.
func Addr(ctx context.Context) string {
	addr, _ := ctx.Value(addrKey{}).(string)
	return addr
}

// HandleCall implements rpc.Server. It replaces any earlier handler of the path.
func (n *Network) HandleCall(path string, handle rpc.Responder) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.handlers == nil {
		n.handlers = map[string]rpc.Responder{}
	}
	n.handlers[path] = handle
}

// HandleDownload implements rpc.Server.
func (n *Network) HandleDownload(path string, handle rpc.Responder) { n.HandleCall(path, handle) }

// Set decides what becomes of later calls to the addresses.
func (n *Network) Set(fault Fault, addrs ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.faults == nil {
		n.faults = map[string]Fault{}
	}
	for _, addr := range addrs {
		n.faults[addr] = fault
	}
}

// TakeCalled lists the addresses that have been called, in order, since it was last asked.
func (n *Network) TakeCalled() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	called := n.called
	n.called = nil
	return called
}

// Call implements rpc.Caller.
func (n *Network) Call(ctx context.Context, addr, path string, request []byte) ([]byte, error) {
	n.mu.Lock()
	n.called = append(n.called, addr)
	handle := n.handlers[path]
	fault := n.faults[addr]
	n.mu.Unlock()

	if fault == Down || handle == nil {
		return nil, &rpc.UnreachableError{Addr: addr, Err: errors.New("connection refused")}
	}
	var response bytes.Buffer
	handle(context.WithValue(ctx, addrKey{}, addr), request, &response)
	if fault == LosesAnswers {
		return nil, &rpc.UnreachableError{Addr: addr, Sent: true, Err: errors.New("connection reset")}
	}
	return response.Bytes(), nil
}

// Download implements rpc.Downloader.
func (n *Network) Download(ctx context.Context, addr, path string, request []byte) (io.ReadCloser, error) {
	response, err := n.Call(ctx, addr, path, request)
	return io.NopCloser(bytes.NewReader(response)), err
}

//go:build unix

package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

// Lines that the services log.
const (
	LogReady    = "msg=ready"
	LogScrubbed = "checked everything stored"
	LogSetAside = "set damaged data aside"
)

// recoveryTimeout is far longer than any recovery should take.
const recoveryTimeout = 90 * time.Second

// Process is one service on one Host.
type Process struct {
	proctest.Process
	// logStart is where the present run's lines begin.
	logStart int
}

// Log is what the present or last run has logged.
func (p *Process) Log() []byte {
	text, _ := os.ReadFile(p.LogPath)
	return text[p.logStart:]
}

// Await waits for the present run to log a line, since it last set its data aside.
func (p *Process) Await(ctx context.Context, line string) error {
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	return proctest.Until(ctx, func() error {
		log := p.Log()
		if !p.Running() {
			cancel()
			return fmt.Errorf("%s has ended: %s", filepath.Base(p.LogPath), log[max(len(log)-2000, 0):])
		}
		if bytes.LastIndex(log, []byte(line)) <= bytes.LastIndex(log, []byte(LogSetAside)) {
			return fmt.Errorf("%s has no line with %q", filepath.Base(p.LogPath), line)
		}
		return nil
	})
}

// Group is processes that are acted on together.
type Group []*Process

func (g Group) each(do func(*Process) error) (err error) {
	for _, p := range g {
		err = errors.Join(err, do(p))
	}
	return err
}

// Start starts those that are not running.
func (g Group) Start() error {
	return g.each(func(p *Process) error {
		if p.Running() {
			return nil
		}
		p.logStart += len(p.Log())
		return p.Start()
	})
}

// AwaitReady waits until each has said that it is ready.
func (g Group) AwaitReady(ctx context.Context) error {
	return g.each(func(p *Process) error { return p.Await(ctx, LogReady) })
}

// Kill is kill -9.
func (g Group) Kill() {
	for _, p := range g {
		p.Kill()
	}
}

// Stop ends them gracefully, one after another.
func (g Group) Stop() error { return g.each((*Process).Stop) }

// Freeze suspends them, as a long pause of their machine would.
func (g Group) Freeze() error {
	return g.each(func(p *Process) error { return p.Signal(syscall.SIGSTOP) })
}

// Thaw undoes Freeze.
func (g Group) Thaw() error {
	return g.each(func(p *Process) error { return p.Signal(syscall.SIGCONT) })
}
